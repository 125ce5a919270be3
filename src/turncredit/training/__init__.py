"""Gradient steps: the GRPO update and the miniature's warm start."""
