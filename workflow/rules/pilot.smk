rule pilot:
    """Check, on the pilot seeds, that the experiment can see an effect."""
    input:
        study.needs("pilot"),
    output:
        study.manifest("pilot"),
    log:
        study.log("pilot"),
    shell:
        RUN_JOB


rule publish_pilot:
    """Copy the pilot to results/."""
    input:
        study.result_inputs("pilot"),
    output:
        study.results("pilot"),
    log:
        study.log("publish", "pilot"),
    localrule: True
    params:
        artifact=study.artifact("pilot"),
    shell:
        PUBLISH
