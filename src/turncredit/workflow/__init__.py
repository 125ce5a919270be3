"""What the Snakefile calls: the plan, its jobs and the published results."""
