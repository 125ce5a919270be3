"""τ²-bench, run on the benchmark's own code and data."""
