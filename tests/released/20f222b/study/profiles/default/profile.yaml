# Keys in the paths decide what is stale. Snakemake's other triggers would only add idle jobs.
rerun-triggers: [mtime]
# A killed run resumes with the same command: artifacts are atomic, and the workflow holds a lock
# of its own that dies with it.
ignore-incomplete: true
nolock: true
# One failure need not idle the GPUs that other experiments could use.
keep-going: true
# Jobs are few and alike, so a solver would gain nothing.
scheduler: greedy
# One progress line stands in for these. `--verbose` brings back the rest of what Snakemake says.
quiet: [rules, host, reason]
