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
# Each job reports its own progress.
quiet: [rules, host, reason]
