# What happens to one arm: rollouts → credit → train → evaluate → scores.
#
# An arm is one way of sharing an episode's reward among its turns (config/arms.yaml). All arms of an
# experiment start from the same base policy and train on the same episodes, so they differ only in
# their credit. Each output is a folder with a link for each seed, such as train/uniform/seed1.
# `annotate` comes before `credit` for a scheme with a critic. `scores` is for your own rules, since
# our tables read the evaluations themselves.
#
# Among the params, `shape` is a batch's tasks × episodes, `noise` names its random numbers, and
# `files` holds the hashes of a user's scheme file and of what it reads. The input `stamp` has a job
# run again if its output is missing; ../README.md says why.


rule rollouts:
    """Sample each seed's training episodes from the base policy. All arms share them."""
    input:
        benchmark=benchmark,
        policy=base_policy,
        user=simulated_user,
        screen=screen_if_set,
        stamp=stamp_of("rollouts"),
    output:
        directory("runs/{scale}/{experiment}/rollouts"),
    log:
        "logs/{scale}/{experiment}/rollouts.log",
    priority: 2  # every arm waits for it
    threads: needs.all_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("rollouts", "sample", stage_settings.sampler_modules),
        seeds=setting("seeds"),
        seed_offset=from_config(lambda comparison: comparison.seed_offset),  # usually 0
        tasks=from_config(stage_settings.tasks, purpose="training"),
        shape=setting("rollouts"),
        sampling=setting("sampling"),
        engine=from_config(stage_settings.engine),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule annotate:
    """Run the critic or the judge of an arm's scheme on the rollouts, if it has one."""
    input:
        benchmark=benchmark,
        policy=base_policy,
        rollouts="runs/{scale}/{experiment}/rollouts",
        stamp=stamp_of("annotate"),
    output:
        directory("runs/{scale}/{experiment}/annotate/{arm}"),
    log:
        "logs/{scale}/{experiment}/annotate/{arm}.log",
    priority: 2
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("annotate", "annotate", stage_settings.judge_modules),
        judge=from_config(stage_settings.judge),
        files=from_config(lambda arm: stage_settings.scheme_files(arm, "annotate")[0]),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule credit:
    """Turn the episodes' rewards into an advantage for each turn, by the arm's scheme."""
    input:
        rollouts="runs/{scale}/{experiment}/rollouts",
        annotations=annotations_if_needed,
        stamp=stamp_of("credit"),
    output:
        directory("runs/{scale}/{experiment}/credit/{arm}"),
    log:
        "logs/{scale}/{experiment}/credit/{arm}.log",
    priority: 2  # cheap, and it finds a faulty scheme before any training
    localrule: True
    params:
        code=code("credit", "credit", stage_settings.scheme_modules),
        rule=from_config(stage_settings.credit_rule),
        files=from_config(lambda arm: stage_settings.scheme_files(arm)[0]),
        max_tokens=from_config(stage_settings.longest_trained),  # longer episodes are left out
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule train:
    """Give a fresh LoRA adapter on the base policy one GRPO update, with those advantages."""
    input:
        policy=base_policy,
        rollouts="runs/{scale}/{experiment}/rollouts",
        credit="runs/{scale}/{experiment}/credit/{arm}",
        stamp=stamp_of("train"),
    output:
        directory("runs/{scale}/{experiment}/train/{arm}"),
    log:
        "logs/{scale}/{experiment}/train/{arm}.log",
    priority: 1  # before the evaluations, which then fill the cores to the end
    threads: needs.share_of_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("train", "train"),
        grpo=from_config(stage_settings.update),
        precision=setting("precision"),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule evaluate:
    """Sample episodes of held-out tasks with the arm's adapter. The arm `base` has none.

    By default, all arms get the same held-out tasks and the same random numbers. On vLLM, the
    episodes are only copied out of `common_batch`.
    """
    input:
        benchmark=benchmark,
        policy=base_policy,
        user=simulated_user,
        screen=screen_if_evaluated_on,
        adapter=adapter_unless_base,
        batch=common_batch_on_vllm,
        stamp=stamp_of("evaluate"),
    output:
        directory("runs/{scale}/{experiment}/evaluate/{arm}"),
    log:
        "logs/{scale}/{experiment}/evaluate/{arm}.log",
    localrule: all(e.engine == "vllm" for e in (STUDY.experiments | STUDY.beyond).values())
    threads: needs.share_of_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("evaluate", "sample", stage_settings.sampler_modules),
        seeds=setting("seeds"),
        tasks=from_config(held_out_tasks),
        shape=from_config(stage_settings.evaluation_shape),
        noise=from_config(noise_of_this_arm),
        sampling=setting("sampling"),
        engine=from_config(stage_settings.engine),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule scores:
    """List each arm's mean success and partial-credit score (support), by seed and task."""
    input:
        evaluations=every_evaluation,
        stamp=stamp_of("scores"),
    output:
        table="runs/{scale}/{experiment}/scores.csv",
    log:
        "logs/{scale}/{experiment}/scores.log",
    localrule: True
    params:
        digest=lambda wildcards: key_of(code_digests(["turncredit.results.listings"])),
    run:
        write_scores(input.evaluations, output.table)


rule common_batch:
    """On vLLM, evaluate the base and all arms in one batch.

    vLLM's rounding depends on what else is in a batch, so the same adapter scores differently in
    another one.
    """
    input:
        benchmark=benchmark,
        policy=base_policy,
        user=simulated_user,
        screen=screen_if_evaluated_on,
        adapters=every_adapter,
        stamp=stamp_of("common_batch"),
    output:
        directory("runs/{scale}/{experiment}/common_batch"),
    log:
        "logs/{scale}/{experiment}/common_batch.log",
    threads: needs.all_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("common_batch", "sample", stage_settings.sampler_modules),
        seeds=setting("seeds"),
        tasks=from_config(held_out_tasks),
        shape=from_config(stage_settings.evaluation_shape),
        noise=from_config(noise_of_every_arm),
        sampling=setting("sampling"),
        engine=from_config(stage_settings.engine),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule greedy:
    """Evaluate each model once more, always taking its likeliest token."""
    input:
        benchmark=benchmark,
        policy=base_policy,
        user=simulated_user,
        screen=screen_if_evaluated_on,
        adapter=adapter_unless_base,
        stamp=stamp_of("greedy"),
    output:
        directory("runs/{scale}/{experiment}/greedy/{arm}"),
    log:
        "logs/{scale}/{experiment}/greedy/{arm}.log",
    threads: needs.share_of_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("evaluate_greedily", "sample", stage_settings.sampler_modules),
        seeds=from_config(first_seed_of_each_model),
        tasks=from_config(held_out_tasks),
        shape=from_config(stage_settings.evaluation_shape),
        sampling=setting("sampling"),
        engine=from_config(stage_settings.engine),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule gradient:
    """For the target `fidelity`: compare an arm's mean gradient with the true gradient.

    The true one is estimated by plain REINFORCE, on a larger sample of other tasks.
    """
    input:
        policy=base_policy,
        rollouts="runs/{scale}/{experiment}/rollouts",
        credit="runs/{scale}/{experiment}/credit/{arm}",
        truth=true_gradient_unless_itself,
        stamp=stamp_of("gradient"),
    output:
        directory("runs/{scale}/{experiment}/gradient/{arm}"),
    log:
        "logs/{scale}/{experiment}/gradient/{arm}.log",
    threads: needs.share_of_processes
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("gradient", "gradient"),
        grpo=from_config(stage_settings.update),
        precision=setting("precision"),
        batch=from_config(lambda study: study.beyond["fidelity"].rollouts),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)
