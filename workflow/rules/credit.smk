rule credit:
    """Turn the rollouts into one arm's turn advantages."""
    input:
        study.needs("credit"),
    output:
        study.manifest("credit"),
    log:
        study.log("credit"),
    priority: 2  # cheap, and it finds a faulty scheme before any training
    shell:
        RUN_JOB
