rule screen:
    """Find the training tasks on which the base policy's reward varies."""
    input:
        study.needs("screen"),
    output:
        study.manifest("screen"),
    log:
        study.log("screen"),
    resources:
        gpu=study.asks.gpus("screen"),
        cpus_per_task=study.asks.cluster_cores("screen"),
        mem_mb=study.asks.memory_mb("screen"),
        runtime=study.asks.minutes,
    shell:
        RUN_JOB


rule rollouts:
    """Sample one batch a seed from the base policy, for all arms to share."""
    input:
        study.needs("rollouts"),
    output:
        study.manifest("rollouts"),
    log:
        study.log("rollouts"),
    priority: 2  # every arm waits for it
    resources:
        gpu=study.asks.gpus("rollouts"),
        cpus_per_task=study.asks.cluster_cores("rollouts"),
        mem_mb=study.asks.memory_mb("rollouts"),
        runtime=study.asks.minutes,
    shell:
        RUN_JOB
