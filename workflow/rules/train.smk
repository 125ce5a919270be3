rule train:
    """Give one arm its GRPO update."""
    input:
        study.needs("train"),
    output:
        study.manifest("train"),
    log:
        study.log("train"),
    priority: 1  # before the evaluations, which then fill the cores to the end
    threads: study.threads("train")
    shell:
        RUN_JOB
