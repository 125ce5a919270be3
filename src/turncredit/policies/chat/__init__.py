"""Pretrained chat models: templates, tool-call formats, and the simulated user."""
