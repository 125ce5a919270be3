"""Transformations that turn an arm into its control, loaded by name."""
