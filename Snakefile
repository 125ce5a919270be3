# What happens to one arm is in workflow/rules/arm.smk. workflow/README.md explains how a job runs.


include: "workflow/rules/common.smk"


rule all:
    """The report, with every table and figure in it."""
    input:
        whole_study,


include: "workflow/rules/policy.smk"
include: "workflow/rules/arm.smk"
include: "workflow/rules/whole_run.smk"
include: "workflow/rules/measures.smk"
include: "workflow/rules/targets.smk"


onstart:
    this_run.start()


onsuccess:
    this_run.finish(succeeded=True)


onerror:
    this_run.finish(succeeded=False)
