"""Everything that changes weights: the GRPO update, and the training of base policies."""
