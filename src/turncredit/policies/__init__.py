"""Sampling episodes from a language model."""
