"""What runs after an edit, by the jobs that really ran, on copies of one finished run."""

import json
import shutil
from pathlib import Path

import pytest
from checkout import ARMS, TABLE, arm_and_summaries, artifacts_made, contents, needs_git, rules_run
from forgery import rewrite_episodes

ONE_ARM = ["arms=[uniform]"]
SHUFFLE = "src/turncredit/credit/controls/shuffle.py"
LOSS = "src/turncredit/training/loss.py"
RUNS = "runs/smoke/retail"


def scores_of(checkout, arms):
    return [row for row in checkout.table("task_scores_retail.csv") if row["arm"] in arms]


def test_edited_and_new_arms_run_alone_and_reverting_trains_nothing(smoke_run, rerun):
    original = contents(rerun.path / "results")
    rerun.edit(SHUFFLE, '"shuffle"', '"other"')
    rerun.edit("config/arms.yaml", "binary:", "mine: {reward: success, scheme: per_turn}\nbinary:")
    rerun.edit("config/arms.yaml", "reward: ternary", "lr_scale: 1.0e+30, reward: ternary")
    output = rerun.snakemake(TABLE)
    for line in (
        "  credit       retail/shuffled (3 seeds): credit/controls/shuffle.py was edited\n",
        "  train        retail/shuffled (3 seeds): follows credit\n",
        "  train        retail/mine (3 seeds): not made yet\n",
        "That is 25 artifacts.",
    ):
        assert line in output
    assert artifacts_made(output) == (
        arm_and_summaries("shuffled")
        | arm_and_summaries("mine")
        | arm_and_summaries("ternary", "train evaluate")
    )
    assert rules_run(output) == {"credit": 2, "train": 3, "evaluate": 3, "tables": 1}
    assert output.count("warning: train retail ternary: the update diverged") == 1
    assert (rerun.path / "results/training.csv").read_bytes() != original[Path("training.csv")]
    others = set(ARMS) - {"shuffled", "ternary"}
    assert scores_of(rerun, ["mine"])
    assert scores_of(rerun, others) == scores_of(smoke_run, others)
    (row,) = (row for row in rerun.table("table2_details.csv") if row["id"] == "ternary_vs_binary")
    assert (row["seeds"], row["verdict"]) == ("0", "inconclusive")
    assert "diverged on seeds 1 2 3" in row["reason"]
    for name in ("table1.csv", "task_scores_retail.csv"):
        assert {row["score"] for row in rerun.table(name) if row["arm"] == "ternary"} == {""}
    assert "audit passed" in rerun.turncredit("audit", TABLE, "--row", "ternary_vs_binary")

    # Without its history Snakemake sees no edit, and the table must follow all the same.
    shutil.rmtree(rerun.path / ".snakemake")
    rerun.edit(SHUFFLE, '"other"', '"shuffle"')
    shutil.copy(smoke_run.path / "config/arms.yaml", rerun.path / "config")
    output = rerun.snakemake(TABLE)
    assert ("Nothing has to be made" in output, artifacts_made(output)) == (True, {})
    assert contents(rerun.path / "results") == original


def test_the_dry_run_names_the_setting_that_changed_and_no_other_cause(rerun):
    rerun.edit("config/arms.yaml", "of: per_turn", "of: all_turns")
    before = contents(rerun.path / "results")
    lines = rerun.snakemake(TABLE, "--dry-run").partition("and why:\n")[2].splitlines()
    assert lines[:3] == [
        "  credit       retail/shuffled (3 seeds): rule.scheme: per_turn -> all_turns; "
        "rule.track: turn_rewards -> terminal",
        "  train        retail/shuffled (3 seeds): follows credit",
        "  evaluate     retail/shuffled (3 seeds): follows train",
    ]
    assert lines[4].startswith("That is 10 artifacts.")
    assert contents(rerun.path / "results") == before


def test_one_arm_is_built_by_its_path_and_a_param_of_its_rule_changes_it(smoke_run, rerun):
    adapter = f"{RUNS}/train/uniform/seed1/adapter_model.safetensors"
    rerun.edit(
        "workflow/rules/arm.smk",
        "grpo=from_config(stage_settings.update),",
        'grpo=lambda w: from_config(stage_settings.update)(w) | {"epochs": 1},',
    )
    output = rerun.snakemake(f"{RUNS}/train/uniform")
    assert "retail/uniform (3 seeds): update.epochs: 2 -> 1" in output
    assert artifacts_made(output) == {"train uniform": 3}
    assert (rerun.path / adapter).read_bytes() != (smoke_run.path / adapter).read_bytes()
    assert not (rerun.path / TABLE).exists()  # it rested on the earlier adapters


@pytest.mark.parametrize(
    ("param", "cause"),
    [("epochs=3,", "unexpected keyword argument 'epochs'"), ("", "missing 1 required")],
)
def test_a_param_that_nothing_would_read_is_refused(rerun, param, cause):
    precision = 'precision=setting("precision"),'
    rerun.edit("workflow/rules/arm.smk", precision, f"{precision} {param}" if param else "")
    output = rerun.snakemake(TABLE, "--dry-run", status=2)
    assert ("error: rule train: params: " in output, cause in output) == (True, True)


def test_a_users_rule_follows_an_arm_and_its_own_code(rerun):
    with (rerun.path / "Snakefile").open("a") as snakefile:
        snakefile.write(
            f'\nrule count:\n    input: "{RUNS}/scores.csv"\n    output: "count.txt"\n'
            '    shell: "wc -l < {input} > {output}"\n'
        )

    def count(*arms):
        rerun.snakemake("count.txt", settings=[f"arms=[{', '.join(arms)}]"])
        return int((rerun.path / "count.txt").read_text())

    assert count("uniform") == 1 + 2 * 3 * 10  # the header; the base and one arm; seeds; tasks
    header = (rerun.path / RUNS / "scores.csv").read_text().splitlines()[0]
    assert header == "arm,seed,task,success,support"
    assert count("uniform", "binary") == 1 + 3 * 3 * 10
    rerun.edit("Snakefile", "wc -l <", "grep -c binary")
    assert count("uniform", "binary") == 3 * 10


@pytest.mark.parametrize(
    ("scale", "settings", "planned"),
    [
        ("laptop", [], "rollouts     retail"),
        ("smoke", ["experiments={more: {extends: retail, lr_scale: 2}}"], "train        more/"),
    ],
)
def test_a_standing_table_is_not_taken_for_that_of_a_new_scale_or_experiment(
    rerun, scale, settings, planned
):
    assert planned in rerun.snakemake(TABLE, "-n", scale=scale, settings=settings)
    assert "Nothing to be done" in rerun.snakemake(TABLE, "-n")


def test_a_wrong_path_names_what_there_is(rerun):
    assert "did you mean 'uniform'" in rerun.snakemake(f"{RUNS}/train/unifrom", "-n", status=2)
    assert "It has retail" in rerun.snakemake("runs/smoke/retial/rollouts", "-n", status=2)


@pytest.mark.slow
def test_new_seeds_keep_the_old_ones(smoke_run, rerun):
    rerun.edit("config/scales/smoke.yaml", "[1, 2, 3]", "[1, 2, 3, 4, 5, 6, 7]")
    steps = ["rollouts base", "evaluate base"]
    steps += [f"{rule} uniform" for rule in ("credit", "train", "evaluate")]
    over_all_seeds = dict.fromkeys(("density rollouts", "first_errors retail", "tables tables"), 1)
    output = rerun.snakemake(TABLE, settings=ONE_ARM)
    assert artifacts_made(output) == dict.fromkeys(steps, 4) | over_all_seeds
    old = [row for row in scores_of(rerun, ["uniform"]) if int(row["seed"]) <= 3]
    assert old == scores_of(smoke_run, ["uniform"])


def test_comments_layout_style_and_file_times_run_nothing(rerun):
    rerun.edit(LOSS, '"""', '# A note.\n"""A new docstring. ')
    rerun.edit(SHUFFLE, "(turn_advantages)", "(\n        turn_advantages,\n    )")
    rerun.edit("config/arms.yaml", "binary: {", "# A note.\nbinary:   {")
    for path in (rerun.path / "data").rglob("*"):
        path.touch()
    assert "Nothing to be done" in rerun.snakemake(TABLE)


@needs_git
@pytest.mark.slow
def test_switching_branch_and_back_runs_nothing(rerun):
    rerun.git("switch", "--create", "other")
    rerun.edit(LOSS, "1 + clip", "2 + clip")
    rerun.commit()
    forecast = rerun.snakemake(TABLE, "--dry-run")
    assert "retail/uniform (3 seeds): training/loss.py was edited" in forecast
    assert f"That is {2 * 3 * len(ARMS) + 1} artifacts" in forecast
    rerun.git("switch", "-")
    assert "Nothing to be done" in rerun.snakemake(TABLE)


@pytest.mark.slow
def test_a_failed_run_leaves_no_old_table_standing(rerun):
    rerun.edit(
        "src/turncredit/credit/schemes/all_turns.py", "len(episode.turns)", "2 * len(episode.turns)"
    )
    output = rerun.snakemake(TABLE, status=1)
    assert "finite advantages for seed" in output
    assert not artifacts_made(output)
    assert not list((rerun.path / "results").rglob("*.csv"))


def test_a_deleted_artifact_is_made_again_with_nothing_else(rerun):
    original = contents(rerun.path / "results")
    shutil.rmtree(rerun.path / rerun.artifact("credit/shuffled/seed2-*"))
    output = rerun.snakemake(TABLE)
    assert "retail/shuffled (1 seed): not made yet" in output
    assert artifacts_made(output) == {"credit shuffled": 1}
    assert contents(rerun.path / "results") == original


@pytest.mark.slow
def test_arms_trained_on_different_rollouts_under_one_key_are_refused(rerun):
    arms = ["arms=[binary, uniform]"]
    rollouts = rerun.artifact("rollouts/base/seed2-*")
    stale = [str(rerun.artifact(f"credit/{arm}/seed2-*")) for arm in ("binary", "uniform")]
    rerun.turncredit("discard", stale[1], "data/smoke/density", "--yes")
    rewrite_episodes(rerun.path / rollouts, lambda episodes: episodes[::-1])
    rerun.snakemake(TABLE, settings=ONE_ARM)

    output = rerun.snakemake(TABLE, settings=arms, status=2)
    assert f"error: {rollouts}: was rebuilt with different contents" in output
    assert f"\nturncredit discard {stale[0]}\n" in output
    rerun.turncredit("discard", stale[0], "--yes")
    assert "retail/binary (1 seed): " in rerun.forecast(arms=["binary", "uniform"])


@pytest.mark.slow
def test_sampling_resumes_from_its_finished_batches_even_after_a_prune(rerun):
    settings = ["seeds=[1]", "arms=[uniform]", "sampling={batch_episodes: 20}"]
    rerun.snakemake(f"{RUNS}/rollouts", settings=settings)
    folder = (rerun.path / RUNS / "rollouts/seed1").resolve()
    undisturbed = (folder / "episodes.parquet").read_bytes()
    shutil.rmtree(folder)

    # The job is made to fail as its second batch ends, by a fault that is in no key.
    fault = rerun.path / "src/sitecustomize.py"
    fault.write_text(
        "import uuid\n"
        "made, names = [], uuid.uuid4\n"
        "def uuid4():\n"
        "    import inspect\n"
        "    made.extend(f for f in inspect.stack()[1:2] if f.function.startswith('_save'))\n"
        "    assert len(made) < 2\n"
        "    return names()\n"
        "uuid.uuid4 = uuid4\n"
    )
    rerun.snakemake(f"{RUNS}/rollouts", settings=settings, status=1)
    fault.unlink()
    rerun.turncredit("prune", "smoke", "--yes")
    assert "resuming with 20 of 48" in rerun.snakemake(f"{RUNS}/rollouts", settings=settings).logs
    assert (folder / "episodes.parquet").read_bytes() == undisturbed
    assert not rerun.artifacts("rollouts/base/.partial-*")


def test_forcing_a_rule_makes_its_stored_artifacts_again(smoke_run, rerun):
    output = rerun.snakemake(TABLE, "-R", "density")
    assert "  density      retail: forced" in output
    assert artifacts_made(output) == {"density rollouts": 1}
    assert (rerun.path / TABLE).read_bytes() == (smoke_run.path / TABLE).read_bytes()


def test_touching_keeps_a_run_and_the_audit_says_what_made_it(rerun):
    def audit(status=0):
        return rerun.turncredit("audit", TABLE, "--row", "dense_vs_binary", status=status)

    before = contents(rerun.path / "results")
    rerun.edit(LOSS, "1 + clip", "clip + 1")
    assert "OUTDATED" in audit(status=1)
    rerun.snakemake(TABLE, "--touch")
    assert "Nothing to be done" in rerun.snakemake(TABLE)
    assert contents(rerun.path / "results") == before
    said = audit()
    assert ("--touch" in said, "training/loss.py was edited" in said) == (True, True)
    assert "no stale artifacts" in rerun.turncredit("prune", "smoke")


@pytest.mark.slow
def test_pruning_another_experiments_artifacts_keeps_a_touched_run(rerun):
    other = ["experiments={other: {extends: retail, lr_scale: 2}}"]
    rerun.snakemake("runs/smoke/other/train/uniform", settings=other)
    rerun.snakemake(f"{RUNS}/density", "-f")  # since the latest run's artifacts are kept
    rerun.edit(LOSS, "1 + clip", "clip + 1")
    rerun.snakemake(TABLE, "--touch")
    assert "Removed." in rerun.turncredit("prune", "smoke", "--yes")
    assert "Nothing to be done" in rerun.snakemake(TABLE)


def test_a_table_stays_when_another_experiment_drops_an_artifact_that_it_shares(rerun):
    before = contents(rerun.path / "results")
    for seeds in ("[1, 2]", "[1]"):
        twin = f"experiments={{twin: {{extends: retail, seeds: {seeds}}}}}"
        rerun.snakemake("runs/smoke/twin/rollouts", settings=[twin])
    assert contents(rerun.path / "results") == before


def test_a_profile_that_turns_the_triggers_off_is_refused(rerun):
    output = rerun.snakemake(TABLE, "--rerun-triggers", "mtime", status=2)
    assert "turncredit upgrade" in output


def test_code_edited_between_planning_and_loading_is_refused(rerun):
    shutil.rmtree(rerun.path / rerun.artifact("credit/shuffled/seed1-*"))
    # The process that jobs are forked from starts after the plan is made.
    (rerun.path / "src/sitecustomize.py").write_text(
        "import os, pathlib\n"
        "if 'TURNCREDIT_PRELOAD' in os.environ:\n"
        f"    pathlib.Path({SHUFFLE!r}).write_text('def control(values, episode): return values')\n"
    )
    assert "shuffle.py: edited while" in rerun.snakemake(TABLE, status=1)
    assert not rerun.artifacts("credit/shuffled/seed1-*")


@pytest.mark.slow
def test_two_experiments_that_want_one_key_make_it_once(rerun):
    settings = ["experiments={twin: {extends: retail}}", "update={epochs: 1}"]
    twins = [f"runs/smoke/{name}/train/uniform" for name in ("retail", "twin")]
    assert artifacts_made(rerun.snakemake(*twins, settings=settings)) == {"train uniform": 3}
    records = [json.loads((rerun.path / f / "seed1/record.json").read_text()) for f in twins]
    assert records[0] == records[1]
