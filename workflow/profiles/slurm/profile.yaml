# snakemake --profile profiles/slurm results/table2.csv --config scale=paper
executor: slurm
jobs: 32
latency-wait: 60
# One failure need not idle the GPUs that other experiments could use.
keep-going: true
default-resources:
  # slurm_account: ...
  # slurm_partition: ...  # for the jobs that need no GPU. By default, the cluster's own default
  # gpu_partition: ...    # for those that need one. By default, the same
  # For the light jobs. Those that load a model declare their own, and their GPU.
  mem_mb: 4000
  runtime: 60
