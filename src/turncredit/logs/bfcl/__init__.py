"""Readers of BFCL's multi-turn result and score files, V3 and V4."""
