# The benchmarks, and the base policy that an experiment's arms start from.


rule setup:
    """Fetch a benchmark, pinned by version and hash, or check the user's own."""
    input:
        stamp=stamp_of("setup"),
    output:
        directory("runs/{scale}/shared/benchmark/{benchmark}"),
    log:
        "logs/{scale}/shared/benchmark/{benchmark}.log",
    localrule: True
    params:
        code=code("setup", "setup", benchmark_modules),
        source=from_config(benchmark_source),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule model:
    """Fetch a pretrained model at its revision."""
    input:
        stamp=stamp_of("model"),
    output:
        directory("runs/{scale}/shared/model/{model}"),
    log:
        "logs/{scale}/shared/model/{model}.log",
    localrule: True
    params:
        code=code("model", "setup"),
        source=from_config(stage_settings.model_source),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule warm_start:
    """Train each seed's miniature, a tiny model, to imitate demonstrations with mistakes."""
    input:
        benchmark=benchmark,
        stamp=stamp_of("warm_start"),
    output:
        directory("runs/{scale}/{experiment}/warm_start"),
    log:
        "logs/{scale}/{experiment}/warm_start.log",
    priority: 4  # the longest job, and all of an experiment waits for it
    threads: needs.warm_start_threads
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("warm_start", "warm_start", stage_settings.task_modules),
        models=from_config(stage_settings.model_seeds),
        miniature=setting("miniature"),
        demonstrations=from_config(stage_settings.demonstrations),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule checkpoint:
    """Take each miniature from earlier in its warm start, as a weaker policy."""
    input:
        warm_start="runs/{scale}/{experiment}/warm_start",
        stamp=stamp_of("checkpoint"),
    output:
        directory("runs/{scale}/{experiment}/checkpoint"),
    log:
        "logs/{scale}/{experiment}/checkpoint.log",
    priority: 3
    localrule: True
    params:
        code=code("checkpoint", "warm_start"),
        step=setting("checkpoint_step"),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule fine_tune:
    """Fine-tune a pretrained model on gold calls, so that it can do the tasks at all."""
    input:
        benchmark=benchmark,
        model=pretrained_model,
        stamp=stamp_of("fine_tune"),
    output:
        directory("runs/{scale}/{experiment}/fine_tune"),
    log:
        "logs/{scale}/{experiment}/fine_tune.log",
    priority: 4
    threads: 2
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("fine_tune", "fine_tune", stage_settings.task_modules),
        fine_tuning=from_config(stage_settings.fine_tuning),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule screen:
    """Find the training tasks on which the base policy's reward varies."""
    input:
        benchmark=benchmark,
        policy=base_policy,
        user=simulated_user,
        stamp=stamp_of("screen"),
    output:
        directory("runs/{scale}/{experiment}/screen"),
    log:
        "logs/{scale}/{experiment}/screen.log",
    priority: 3
    resources:
        **MODEL_RESOURCES,
    params:
        code=code("screen", "sample", stage_settings.sampler_modules),
        seed=from_config(lambda experiment: experiment.tasks.seed),
        tasks=from_config(stage_settings.tasks, purpose="screen"),
        shape=from_config(lambda experiment: experiment.tasks.screen),
        sampling=setting("sampling"),
        engine=from_config(stage_settings.engine),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule benchmarks:
    """Fetch the benchmarks, and run nothing else."""
    input:
        every_benchmark,


rule preflight:
    """Say what the targets beside this one lack and will cost. Alone, it runs nothing."""
    input:
        whole_scale_if_alone,
