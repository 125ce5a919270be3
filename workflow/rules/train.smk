rule train:
    """Give one arm its GRPO update."""
    input:
        study.needs("train"),
    output:
        study.manifest("train"),
    log:
        study.log("train"),
    threads: study.threads("train")
    priority: 1  # before the evaluations, which then fill the cores to the end
    shell:
        RUN_JOB
