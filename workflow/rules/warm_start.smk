rule warm_start:
    """Train the miniature, or a pretrained model, on imperfect demonstrations."""
    input:
        study.needs("warm_start"),
    output:
        study.manifest("warm_start"),
    log:
        study.log("warm_start"),
    threads: 2
    resources:
        mem_mb=study.asks.memory_mb("warm_start"),
        runtime=study.asks.minutes,
    shell:
        RUN_JOB
