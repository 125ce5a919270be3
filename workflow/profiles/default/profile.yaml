# Keys in the paths decide what is stale. Snakemake's other triggers would only add idle jobs.
rerun-triggers: [mtime, input]
# Jobs are few and alike, so a solver would gain nothing.
scheduler: greedy
# Each job reports its own progress.
quiet: [rules, host, reason]
