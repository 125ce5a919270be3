"""A tiny causal LM that stands in for a pretrained agent."""
