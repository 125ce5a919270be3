# snakemake --profile profiles/slurm results/table2.csv --config scale=paper
executor: slurm
jobs: 32
latency-wait: 60
# For the light jobs. Those that load a model declare their own, and their GPU.
default-resources:
  mem_mb: 4000
  runtime: 60
  # slurm_account: ...
  # slurm_partition: ...
