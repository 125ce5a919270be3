rule train:
    """Give one arm its GRPO update."""
    input:
        study.needs("train"),
    output:
        study.manifest("train"),
    log:
        study.log("train"),
    priority: 1  # before the evaluations, which then fill the cores to the end
    threads: study.asks.threads("train")
    resources:
        gpu=study.asks.gpus("train"),
        cpus_per_task=study.asks.cluster_cores("train"),
        mem_mb=study.asks.memory_mb("train"),
        runtime=study.asks.minutes,
    shell:
        RUN_JOB
