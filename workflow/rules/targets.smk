# The tables, figures and report. Each rule fills results/SCALE/, and the top of results/.


rule tables:
    """Compare the arms seed by seed, and write Table 2 with a verdict on each claim."""
    input:
        evaluations=each_arm("tables", "evaluate"),
        updates=each_arm("tables", "train"),
        greedy=greedy_evaluations,
        density=each_experiment("tables", "density", lambda e: e.evaluate_on != "training"),
        other_densities=densities_of_others,
        mistakes=each_experiment("tables", "mistakes", lambda experiment: experiment.mix),
        first_errors=errors_of_fine_tuned_base,
        stamp=stamp_of("tables"),
    output:
        directory(f"{SHARED}/tables"),
        results_of("tables"),
    log:
        f"logs/{STUDY.run.scale}/tables.log",
    localrule: True
    params:
        code=target_code("tables"),
        settings=from_config(target_settings.tables),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule supplement:
    """Write the tables that Table 2 does not wait for."""
    input:
        evaluations=each_arm("supplement", "evaluate"),
        updates=each_arm("supplement", "train"),
        greedy=greedy_evaluations,
        density=each_experiment("tables", "density", lambda e: e.evaluate_on != "training"),
        other_densities=densities_of_others,
        mistakes=each_experiment("tables", "mistakes", lambda experiment: experiment.mix),
        first_errors=errors_of_fine_tuned_base,
        sweeps=[f"{SHARED}/synthetic/{name}" for name in STUDY.synthetic],
        stamp=stamp_of("supplement"),
    output:
        directory(f"{SHARED}/supplement"),
        results_of("supplement"),
    log:
        f"logs/{STUDY.run.scale}/supplement.log",
    localrule: True
    params:
        code=target_code("supplement"),
        settings=from_config(target_settings.supplement),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule figures:
    """Draw the figures, and set the tables in LaTeX."""
    input:
        tables=[f"{SHARED}/tables", f"{SHARED}/supplement"],
        example_episodes=example("rollouts"),
        example_credit=[example(f"credit/{arm}") for arm in target_settings.figures(STUDY)["arms"]],
        stamp=stamp_of("figures"),
    output:
        directory(f"{SHARED}/figures"),
        results_of("figures"),
    log:
        f"logs/{STUDY.run.scale}/figures.log",
    localrule: True
    params:
        code=target_code("figures"),
        settings=from_config(target_settings.figures),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule published_contrasts:
    """Analyse the paper's own numbers again."""
    input:
        stamp=stamp_of("published_contrasts"),
    output:
        directory(f"{SHARED}/published_contrasts"),
        results_of("published_contrasts"),
    log:
        f"logs/{STUDY.run.scale}/published_contrasts.log",
    localrule: True
    params:
        code=target_code("published_contrasts"),
        settings=from_config(target_settings.published_contrasts),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule paper:
    """Compile the report. It takes in the optional targets that results/ holds."""
    input:
        tables=[f"{SHARED}/{name}" for name in ("tables", "supplement", "published_contrasts")],
        figures=f"{SHARED}/figures",
        optional=[f"{SHARED}/{name}" for name in published(OPTIONAL_TARGETS)],
        stamp=stamp_of("paper"),
    output:
        directory(f"{SHARED}/paper"),
        results_of("paper"),
    log:
        f"logs/{STUDY.run.scale}/paper.log",
    localrule: True
    params:
        code=target_code("paper"),
        settings=from_config(target_settings.paper),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule pilot:
    """Check, on the pilot's seeds, that each experiment could show an effect."""
    input:
        evaluations=each_arm("pilot", "evaluate"),
        updates=each_arm("pilot", "train"),
        stamp=stamp_of("pilot"),
    output:
        directory(f"{SHARED}/pilot"),
        results_of("pilot"),
    log:
        f"logs/{STUDY.run.scale}/pilot.log",
    localrule: True
    params:
        code=target_code("pilot"),
        settings=from_config(target_settings.pilot),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule error_sweep:
    """Compare the arms as the miniatures' mistakes move from the writes to the reads."""
    input:
        evaluations=each_arm("error_sweep", "evaluate"),
        updates=each_arm("error_sweep", "train"),
        mistakes=each_experiment("error_sweep", "mistakes"),
        stamp=stamp_of("error_sweep"),
    output:
        directory(f"{SHARED}/error_sweep"),
        results_of("error_sweep"),
    log:
        f"logs/{STUDY.run.scale}/error_sweep.log",
    localrule: True
    params:
        code=target_code("error_sweep"),
        settings=from_config(target_settings.error_sweep),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule fidelity:
    """Set each scheme's gradient beside the true one, and beside what its update gains."""
    input:
        evaluations=each_arm("fidelity", "evaluate", only="fidelity"),
        updates=each_arm("fidelity", "train", only="fidelity"),
        gradients=each_arm("fidelity", "gradient", only=SCORING),
        stamp=stamp_of("fidelity"),
    output:
        directory(f"{SHARED}/fidelity"),
        results_of("fidelity"),
    log:
        f"logs/{STUDY.run.scale}/fidelity.log",
    localrule: True
    params:
        code=target_code("fidelity"),
        settings=from_config(target_settings.fidelity),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule trial:
    """Test the user's schemes against their controls, on the seeds for development."""
    input:
        evaluations=each_arm("trial", "evaluate"),
        updates=each_arm("trial", "train"),
        credit=each_arm("trial", "credit"),
        stamp=stamp_of("trial"),
    output:
        directory(f"{SHARED}/trial"),
        results_of("trial"),
    log:
        f"logs/{STUDY.run.scale}/trial.log",
    localrule: True
    params:
        code=target_code("trial"),
        settings=from_config(target_settings.trial),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule confirmation:
    """Test the user's schemes again, on new seeds and tasks."""
    input:
        evaluations=each_arm("confirmation", "evaluate"),
        updates=each_arm("confirmation", "train"),
        credit=each_arm("confirmation", "credit"),
        stamp=stamp_of("confirmation"),
    output:
        directory(f"{SHARED}/confirmation"),
        results_of("confirmation"),
    log:
        f"logs/{STUDY.run.scale}/confirmation.log",
    localrule: True
    params:
        code=target_code("confirmation"),
        settings=from_config(target_settings.confirmation, target="confirmation"),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule leaderboard:
    """Rank the user's schemes among the field's, at equal step size."""
    input:
        evaluations=each_arm("leaderboard", "evaluate"),
        updates=each_arm("leaderboard", "train"),
        credit=each_arm("leaderboard", "credit"),
        stamp=stamp_of("leaderboard"),
    output:
        directory(f"{SHARED}/leaderboard"),
        results_of("leaderboard"),
    log:
        f"logs/{STUDY.run.scale}/leaderboard.log",
    localrule: True
    params:
        code=target_code("leaderboard"),
        settings=from_config(target_settings.leaderboard),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule curves:
    """Draw each arm's learning curve, and set the end of its run beside its one update."""
    input:
        evaluations=each_arm("curves", "evaluate"),
        updates=each_arm("curves", "train"),
        checkpoints=run_evaluations,  # listed last, so their update0 is reported as the base
        stamp=stamp_of("curves"),
    output:
        directory(f"{SHARED}/curves"),
        results_of("curves"),
    log:
        f"logs/{STUDY.run.scale}/curves.log",
    localrule: True
    params:
        code=target_code("curves"),
        settings=from_config(target_settings.curves),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule oracle_sweep:
    """Compare credit that is shown more and more of the gold calls with uniform credit."""
    input:
        evaluations=each_arm("oracle_sweep", "evaluate"),
        updates=each_arm("oracle_sweep", "train"),
        credit=each_arm("oracle_sweep", "credit"),
        stamp=stamp_of("oracle_sweep"),
    output:
        directory(f"{SHARED}/oracle_sweep"),
        results_of("oracle_sweep"),
    log:
        f"logs/{STUDY.run.scale}/oracle_sweep.log",
    localrule: True
    params:
        code=target_code("oracle_sweep"),
        settings=from_config(target_settings.oracle_sweep),
    run:
        run_job(rule, input, output, params, wildcards, threads, log)


rule snapshot:
    """Record data/ in data.dvc, and push it if DVC has a default remote."""
    input:
        tables=[f"{SHARED}/tables"],
    log:
        f"logs/{STUDY.run.scale}/snapshot.log",
    localrule: True
    run:
        take_snapshot(input.tables)


rule reference:
    """Take a snapshot, and make the targets that results/ holds those of results/reference/."""
    input:
        tables=[f"{SHARED}/tables"],
        others=[f"{SHARED}/{name}" for name in published(target_names()) if name != "tables"],
    log:
        f"logs/{STUDY.run.scale}/reference.log",
    localrule: True
    run:
        replace_reference(input)
