rule rollouts:
    """Sample one batch a seed from the base policy, for all arms to share."""
    input:
        study.needs("rollouts"),
    output:
        study.manifest("rollouts"),
    log:
        study.log("rollouts"),
    priority: 2  # every arm waits for it
    shell:
        RUN_JOB
