rule setup:
    """Fetch a benchmark, pinned by version and hash."""
    input:
        study.needs("setup"),
    output:
        study.manifest("setup"),
    log:
        study.log("setup"),
    localrule: True
    shell:
        RUN_JOB


rule model:
    """Fetch a pretrained model at its revision."""
    input:
        study.needs("model"),
    output:
        study.manifest("model"),
    log:
        study.log("model"),
    localrule: True
    shell:
        RUN_JOB


rule benchmarks:
    """Fetch the benchmarks, and run nothing else."""
    input:
        study.benchmarks(),


rule preflight:
    """Say what the scale lacks and what it will cost, and run nothing."""
    input:
        study.preflight_alone,
