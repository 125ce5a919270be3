# What is measured besides scores: V_d = k / C, a base policy's errors, and the toy.
#
# k is the number of an episode's turns that move its score, and C the length of its chain of calls.


rule density:
    """Measure k and C in an experiment's training episodes."""
    input:
        episodes="runs/{scale}/{experiment}/rollouts",
        stamp=stamp_of("density"),
    output:
        directory("runs/{scale}/{experiment}/density"),
    log:
        "logs/{scale}/{experiment}/density.log",
    localrule: True
    params:
        code=code("density", "measure"),
        k_counts_writes=from_config(lambda experiment: experiment.spec.k_counts_writes),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule references:
    """Replay the gold trajectory of each of a benchmark's own tasks."""
    input:
        benchmark=wheel,
        stamp=stamp_of("references"),
    output:
        directory("runs/{scale}/shared/references/{benchmark}"),
    log:
        "logs/{scale}/shared/references/{benchmark}.log",
    localrule: True
    params:
        code=code("references", "measure", lambda benchmark: [spec_of(benchmark).tasks]),
        tasks=from_config(lambda benchmark: {"benchmark": benchmark}),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule reference_density:
    """Measure k and C in those gold trajectories."""
    input:
        episodes="runs/{scale}/shared/references/{benchmark}",
        stamp=stamp_of("reference_density"),
    output:
        directory("runs/{scale}/shared/density/references/{benchmark}"),
    log:
        "logs/{scale}/shared/density/references/{benchmark}.log",
    localrule: True
    params:
        code=code("density", "measure"),
        k_counts_writes=from_config(lambda benchmark: spec_of(benchmark).k_counts_writes),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule logs:
    """Replay and measure the result files that config/ names under `logs`."""
    input:
        benchmarks=wheels_for_logs,
        stamp=stamp_of("logs"),
    output:
        directory("runs/{scale}/shared/density/logs/{name}"),
    log:
        "logs/{scale}/shared/density/logs/{name}.log",
    params:
        code=code("logs", "logs"),
        files=from_config(stage_settings.survey),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule public_logs:
    """Measure real models' public logs: from a folder, else downloaded, else as committed."""
    input:
        benchmarks=wheels_for_public_logs,
        stamp=stamp_of("public_logs"),
    output:
        directory("runs/{scale}/shared/density/public_logs/{benchmark}"),
    log:
        "logs/{scale}/shared/density/public_logs/{benchmark}.log",
    localrule: True
    params:
        code=code("public_logs", "public_logs"),
        files=from_config(stage_settings.public_logs),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule mistakes:
    """Class the first mistake in each failure of the miniatures, such as a skipped look-up."""
    input:
        evaluations="runs/{scale}/{experiment}/evaluate/base",
        benchmark=benchmark,
        batch=common_batch_on_vllm,
        stamp=stamp_of("mistakes"),
    output:
        directory("runs/{scale}/{experiment}/mistakes"),
    log:
        "logs/{scale}/{experiment}/mistakes.log",
    localrule: True
    params:
        code=code("first_errors", "measure", stage_settings.task_modules),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule first_errors:
    """Find where each failure of a pretrained base first left the gold trajectory."""
    input:
        evaluations="runs/{scale}/{experiment}/evaluate/base",
        benchmark=benchmark,
        stamp=stamp_of("first_errors"),
    output:
        directory("runs/{scale}/{experiment}/first_errors"),
    log:
        "logs/{scale}/{experiment}/first_errors.log",
    localrule: True
    params:
        code=code("first_errors", "measure", stage_settings.task_modules),
        tasks=from_config(stage_settings.task_source),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule synthetic:
    """Train the paper's toy policy under each credit rule, in one condition of a sweep."""
    input:
        stamp=stamp_of("synthetic"),
    output:
        directory("runs/{scale}/shared/synthetic/{kind}/{condition}"),
    log:
        "logs/{scale}/shared/synthetic/{kind}/{condition}.log",
    params:
        code=code("synthetic", "synthetic"),
        sweep=from_config(lambda study, kind, condition: study.synthetic[f"{kind}/{condition}"]),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)
