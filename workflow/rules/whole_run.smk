# A whole training run, for the target `curves`. One job repeats the steps of arm.smk for many
# updates, each on new episodes that the arm's own policy has sampled. Each update's batch has
# the size `batch`, or without that setting the size `rollouts` of the one-update experiment.


rule training_run:
    """Train one arm on-policy with one optimiser, and evaluate it at checkpoints."""
    input:
        benchmark=benchmark,
        policy=base_policy,
        user=simulated_user,
        screen=screen_if_set,
        stamp=stamp_of("training_run"),
    output:
        directory("runs/{scale}/{experiment}/training_run/{arm}"),
    log:
        "logs/{scale}/{experiment}/training_run/{arm}.log",
    wildcard_constraints:
        experiment="curves",
    priority: 1
    threads: needs.all_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("training_run", "training_run", stage_settings.run_modules),
        seeds=setting("seeds"),
        updates=setting("updates"),
        evaluate_every=setting("evaluate_every"),
        tasks=from_config(stage_settings.tasks, purpose="training"),
        held_out_tasks=from_config(held_out_tasks),
        shapes=from_config(batch_and_evaluation),
        noise=from_config(noise_of_this_arm),
        sampling=setting("sampling"),
        engine=from_config(stage_settings.engine),
        scheme=from_config(stage_settings.run_scheme),
        grpo=from_config(stage_settings.run_update),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule run_evaluation:
    """Take one evaluation out of a run, such as `update10`, so that it looks like any other."""
    input:
        benchmark=benchmark,
        run="runs/{scale}/{experiment}/training_run/{arm}",
        stamp=stamp_of("run_evaluation"),
    output:
        directory("runs/{scale}/{experiment}/run_evaluation/{arm}/{name}"),
    log:
        "logs/{scale}/{experiment}/run_evaluation/{arm}/{name}.log",
    localrule: True
    params:
        code=code("run_evaluation", "run_evaluation"),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)
