"""What runs after an edit, by the jobs that really ran, on copies of one finished run."""

import os
import shutil
import time
from pathlib import Path
from unittest.mock import ANY

import pytest
from checkout import (
    ARMS,
    TABLE,
    arm_and_summaries,
    artifacts_made,
    contents,
    edit,
    needs_git,
    rules_run,
)
from forgery import rewrite_episodes
from planning import plan_study

from turncredit.store.making import Store
from turncredit.workflow.forecast import forecast

ONE_ARM = ["arms=[uniform]"]
SHUFFLE = "src/turncredit/credit/controls/shuffle.py"
LOSS = "src/turncredit/training/loss.py"


def scores_of(checkout, arms):
    return [row for row in checkout.table("task_scores_retail.csv") if row["arm"] in arms]


def test_edited_and_new_arms_run_alone_and_reverting_trains_nothing(smoke_run, rerun):
    original = contents(rerun.path / "results")
    shutil.rmtree(rerun.path / ".snakemake")
    rerun.edit(SHUFFLE, '"shuffle"', '"other"')
    rerun.edit("config/arms.yaml", "binary:", "mine: {reward: success, scheme: per_turn}\nbinary:")
    rerun.edit("config/arms.yaml", "reward: ternary", "lr_scale: 1.0e+30, reward: ternary")
    forecast = rerun.snakemake(TABLE, "--dry-run")
    assert "  credit     shuffled (3 seeds): credit/controls/shuffle.py was edited\n" in forecast
    assert "  train      shuffled (3 seeds): follows credit\n" in forecast
    assert "  train      mine (3 seeds): not made yet" in forecast
    assert "52 of 77 artifacts are reused" in forecast
    assert contents(rerun.path / "results") == original

    output = rerun.snakemake(TABLE)
    assert artifacts_made(output) == (
        arm_and_summaries("shuffled")
        | arm_and_summaries("mine")
        | arm_and_summaries("ternary", "train evaluate")
    )
    assert output.count("warning: train ternary: the update diverged") == 1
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

    rerun.edit(SHUFFLE, '"other"', '"shuffle"')
    shutil.copy(smoke_run.path / "config/arms.yaml", rerun.path / "config")
    assert rules_run(rerun.snakemake(TABLE)) == {"publish_tables"}
    assert contents(rerun.path / "results") == original


def test_the_forecast_names_the_setting_that_changed_and_no_other_cause(rerun):
    rerun.edit("config/arms.yaml", "of: per_turn", "of: all_turns")
    assert rerun.forecast().splitlines()[1:] == [
        "  credit     shuffled (3 seeds): rule.scheme: per_turn -> all_turns; "
        "rule.track: turn_rewards -> terminal",
        "  train      shuffled (3 seeds): follows credit",
        "  evaluate   shuffled (3 seeds): follows train",
        ANY,
        ANY,
        "58 of 68 artifacts are reused.",
    ]


def test_experiments_that_share_a_place_are_not_taken_for_each_other(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    for artifact in plan_study({"scale": "smoke"}).artifacts("tables"):
        Store({"device": "cpu"}).create(artifact, lambda out: None)
    edit(config / "arms.yaml", "scheme: per_turn}", "scheme: per_turn, no_progress: last}")
    lines = forecast(plan_study({"scale": "smoke"}), "tables", ()).splitlines()
    causes = [(line.split()[0], line.partition("): ")[2]) for line in lines[1:4]]
    assert causes == [
        ("credit", "rule.no_progress: spread -> last"),
        ("train", "follows credit"),
        ("evaluate", "follows train"),
    ]
    assert lines[4].startswith("  tables ")


@pytest.mark.slow
def test_new_seeds_keep_the_old_ones_and_share_the_idle_core(smoke_run, rerun):
    rerun.edit("config/scales/smoke.yaml", "[1, 2, 3]", "[1, 2, 3, 4, 5, 6, 7]")
    steps = (
        "rollouts base",
        "evaluate base",
        "credit uniform",
        "train uniform",
        "evaluate uniform",
    )
    expected = dict.fromkeys(steps, 4) | {"density rollouts": 1, "tables tables": 1}
    output = rerun.snakemake(TABLE, settings=ONE_ARM)
    assert artifacts_made(output) == expected
    assert "sharing the seeds among 2 processes" in output.logs
    old = [row for row in scores_of(rerun, ["uniform"]) if int(row["seed"]) <= 3]
    assert old == scores_of(smoke_run, ["uniform"])


def test_comments_layout_style_and_file_times_run_nothing(rerun):
    rerun.edit(LOSS, '"""The GRPO', '# A note.\n"""A new docstring for the GRPO')
    rerun.edit(SHUFFLE, "(turn_advantages)", "(\n        turn_advantages,\n    )")
    rerun.edit("config/arms.yaml", "binary: {", "# A note.\nbinary:   {")
    rerun.edit("src/turncredit/results/terminal.py", '"blue"', '"green"')
    shutil.rmtree(rerun.path / ".snakemake")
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
    assert f"  train      {', '.join(ARMS)} (3 seeds): training/loss.py was edited" in forecast
    assert f"{68 - 2 * 3 * len(ARMS) - 1} of 68 artifacts are reused" in forecast
    rerun.git("switch", "-")
    assert "Nothing to be done" in rerun.snakemake(TABLE)


@pytest.mark.slow
def test_a_failed_run_leaves_no_old_table_standing(rerun):
    shutil.rmtree(rerun.path / ".snakemake")
    rerun.edit("src/turncredit/credit/schemes/all_turns.py", "episode.turns)", "episode.turns) + 1")
    output = rerun.snakemake(TABLE, status=1)
    assert "finite advantages for seed" in output
    assert not artifacts_made(output)
    assert not list((rerun.path / "results").rglob("*.csv"))


@pytest.mark.slow
def test_a_table_edited_by_hand_is_replaced_whatever_its_date(rerun):
    original, tomorrow = contents(rerun.path / "results"), time.time() + 86_400
    for _ in range(2):
        rerun.edit(TABLE, "inconclusive", "supported")
        for path in (rerun.path / "results").rglob("*"):
            os.utime(path, (tomorrow, tomorrow))
        assert rules_run(rerun.snakemake(TABLE)) == {"publish_tables"}
        assert contents(rerun.path / "results") == original


def test_a_deleted_artifact_is_made_again_with_nothing_else(rerun):
    original = contents(rerun.path / "results")
    shutil.rmtree(rerun.path / rerun.artifact("credit/shuffled/seed2-*"))
    output = rerun.snakemake(TABLE)
    assert "shuffled (1 seed): was made before, and is missing now" in output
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
    assert f"error: {rollouts}: this key has two versions" in output
    assert output.splitlines()[-1] == f"turncredit discard {stale[0]}"
    rerun.turncredit("discard", stale[0], "--yes")
    assert "  train      binary (1 seed): " in rerun.forecast(arms=["binary", "uniform"])


@pytest.mark.slow
def test_sampling_resumes_from_its_finished_batches_with_the_same_bytes(rerun):
    settings = ["seeds=[1]", "arms=[uniform]", "sampling={batch_episodes: 20}"]
    rerun.snakemake("--until", "rollouts", settings=settings)
    (folder,) = (
        p
        for p in rerun.artifacts("rollouts/base/seed1-*")
        if '"batch_episodes": 20' in (p / "record.json").read_text()
    )
    undisturbed = (folder / "episodes.parquet").read_bytes()
    shutil.rmtree(folder)

    # The job is made to fail as its second batch ends, by a fault that is in no key.
    fault = rerun.path / "src/sitecustomize.py"
    fault.write_text(
        "import uuid\n"
        "made, names = [], uuid.uuid4\n"
        "def uuid4():\n"
        "    import inspect\n"
        "    made.extend(frame for frame in inspect.stack()[1:2] if frame.function == '_save')\n"
        "    assert len(made) < 2\n"
        "    return names()\n"
        "uuid.uuid4 = uuid4\n"
    )
    rerun.snakemake("--until", "rollouts", settings=settings, status=1)
    fault.unlink()
    assert (
        "resuming with 20 of 48" in rerun.snakemake("--until", "rollouts", settings=settings).logs
    )
    assert (folder / "episodes.parquet").read_bytes() == undisturbed
    assert not rerun.artifacts("rollouts/base/.partial-*")


@pytest.mark.parametrize(("force", "kept"), [("-R train", 31), ("-F", 0), ("-f", 67)])
def test_forcing_plans_the_rule_and_what_follows_from_it(rerun, force, kept):
    assert f"\n{kept} of 68 artifacts are reused" in rerun.snakemake(TABLE, "-n", *force.split())


def test_touching_deletes_no_table_and_makes_none_current(rerun):
    before = contents(rerun.path / "results")
    rerun.edit("config/arms.yaml", "of: per_turn", "of: all_turns")
    rerun.snakemake(TABLE, "--touch")
    assert contents(rerun.path / "results") == before
    assert "58 of 68 artifacts are reused" in rerun.snakemake(TABLE, "--dry-run")


def test_an_old_key_is_refused(rerun):
    (manifest,) = rerun.path.glob(".snakemake/turncredit/smoke/train/*")
    target, adapter = str(manifest.relative_to(rerun.path)), rerun.artifact("train/uniform/seed1-*")
    rerun.edit(LOSS, "1 + clip", "2 + clip")
    assert "do not give this key" in rerun.snakemake(target, status=2)
    assert "No rule to produce" in rerun.snakemake(str(adapter), status=1)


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
