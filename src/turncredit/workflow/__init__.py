"""The Python behind the Snakemake rules: their params, their jobs, and what a run prints."""
