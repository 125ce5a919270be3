# A `run` block stays in Snakemake's process, which forks the jobs from one that has imported torch.
force-use-threads: true
# A killed run goes on with the same command. Its outputs are only links, and the workflow holds a
# lock of its own that dies with it.
rerun-incomplete: true
nolock: true
# Jobs are few and alike, so a solver would gain nothing.
scheduler: greedy
# One line of progress stands in for these. `--verbose --quiet host` shows every job.
quiet: [rules, host, reason, progress]
