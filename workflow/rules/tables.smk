rule tables:
    """Run the statistics and write the tables."""
    input:
        study.needs("tables"),
    output:
        study.manifest("tables"),
    log:
        study.log("tables"),
    shell:
        RUN_JOB


rule publish_tables:
    """Copy the tables to results/."""
    input:
        study.result_inputs("tables"),
    output:
        study.results("tables"),
    log:
        study.log("publish", "tables"),
    localrule: True
    params:
        artifact=study.artifact("tables"),
    shell:
        PUBLISH
