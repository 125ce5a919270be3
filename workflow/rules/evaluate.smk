rule evaluate:
    """Sample the held-out episodes of the base policy or of one arm."""
    input:
        study.needs("evaluate"),
    output:
        study.manifest("evaluate"),
    log:
        study.log("evaluate"),
    threads: study.threads("evaluate")
    shell:
        RUN_JOB
