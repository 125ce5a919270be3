rule setup:
    """Fetch τ²-bench, pinned by version and hash."""
    output:
        study.plan.setup.manifest,
    log:
        study.log("setup", "tau2"),
    localrule: True
    shell:
        RUN_JOB
