"""BFCL V3 multi-turn: its real backends, tasks and checker."""
