"""Sampling from a vLLM server, with token ids in and out."""
