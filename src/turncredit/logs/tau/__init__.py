"""Readers of τ²-bench's and τ-bench's logs. Both are replayed on τ²-bench's domains."""
