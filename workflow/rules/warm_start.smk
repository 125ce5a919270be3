rule warm_start:
    """Train the miniature policy on imperfect demonstrations."""
    input:
        study.needs("warm_start"),
    output:
        study.manifest("warm_start"),
    log:
        study.log("warm_start"),
    threads: 2
    shell:
        RUN_JOB
