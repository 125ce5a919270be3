"""Paired comparisons of arms, with the seed as the unit of inference."""
