"""`turncredit power`, against simulated experiments."""

import json

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from turncredit.cli.main import make_app
from turncredit.errors import InputError
from turncredit.statistics import Pilot


def experiment(rng, seeds, tasks, effect, repeats=()):
    """Differences, with noise by seed and by cell, and tasks' own parts that add up to 0."""
    by_task = rng.normal(0, 0.05, tasks)
    noise = rng.normal(0, 0.03, (*repeats, seeds, 1)) + rng.normal(0, 0.2, (*repeats, seeds, tasks))
    return effect + by_task - by_task.mean() + noise


@pytest.mark.parametrize(
    ("pilot_seeds", "tasks"),
    [
        (5, 20),
        pytest.param(12, 10, marks=pytest.mark.slow),
        pytest.param(12, 80, marks=pytest.mark.slow),
    ],
)
def test_the_recommended_size_detects_as_often_as_promised(pilot_seeds, tasks):
    rng, detected = np.random.default_rng(0), []
    for _ in range(150):
        gaps = experiment(rng, pilot_seeds, 20, 0)
        seeds = Pilot.from_scores(gaps, np.zeros_like(gaps)).seeds_needed(0.03, tasks)
        per_seed = experiment(rng, seeds, tasks, 0.03, [20]).mean(axis=2)
        test = stats.ttest_1samp(per_seed, 0, axis=1)
        detected += list((test.pvalue < 0.05) & (test.statistic > 0))
    assert np.mean(detected) == pytest.approx(0.8, abs=0.06)


def test_a_large_pilot_gives_the_textbook_answer():
    """A paired t test needs 34 pairs for half a standard deviation, at 80% power."""
    pilot = Pilot(seeds=100_000, tasks=1, seed_variance=1.0, task_variance=0.0)
    assert pilot.seeds_needed(0.5) == pilot.seeds_needed(-0.5) == 34
    assert pilot.smallest_effect(34) == pytest.approx(0.495, abs=0.001)
    assert pilot.seeds_needed(1e-9) is None


@pytest.fixture
def power(tmp_path):
    gaps, file = experiment(np.random.default_rng(1), 8, 10, 0), tmp_path / "pilot.jsonl"
    rows = [
        {"Arm": arm, "seed": seed, "task": task, "score": gap * (arm == "new"), "episodes": 4}
        for (seed, task), gap in np.ndenumerate(gaps)
        for arm in ("new", "old")
    ]
    file.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows[:-1])), encoding="utf-8")

    def run(*options):
        command = ["power", str(file), "--arm", "new", "--against", "old", *options]
        return CliRunner().invoke(make_app("power"), command, catch_exceptions=False).output

    return run


def test_the_command_answers_both_questions_alike(power):
    needed = json.loads(power("--effect", "0.05", "--json"))
    assert needed["left_out"] == ["task 9"]
    assert [plan["episodes"] for plan in needed["plans"]] == [16, 36, 72, 144]
    seeds = [plan["seeds"] for plan in needed["plans"]]
    assert seeds == sorted(set(seeds), reverse=True)
    smallest = [
        json.loads(power("--seeds", str(count), "--episodes", "72", "--json"))["plans"][0]
        for count in (seeds[2], seeds[2] - 1)
    ]
    assert smallest[0]["smallest_effect"] <= 0.05 < smallest[1]["smallest_effect"]
    assert "smallest effect at 80% power" in power()
    assert "over 100,000" in power("--effect", "1e-9")
    with pytest.raises(InputError, match="other than 0"):
        power("--effect", "0")
    with pytest.raises(InputError, match="--models needs a column `warm_start`"):
        power("--models", "4")


def test_it_plans_the_test_over_models_that_compare_makes(tmp_path):
    rng, file = np.random.default_rng(0), tmp_path / "pilot.csv"
    gaps = rng.normal(0, 0.05, (5, 1, 1)) + rng.normal(0, 0.02, (5, 3, 4))  # models, seeds, tasks
    rows = [f"{m}{s},m{m},{task},{gap},0" for (m, s, task), gap in np.ndenumerate(gaps)]
    file.write_text("\n".join(["seed,warm_start,task,new,old", *rows[:-1]]))

    def run(command, *options):
        arguments = [command, str(file), "--arm", "new", "--against", "old", *options]
        return CliRunner().invoke(make_app(command), arguments, catch_exceptions=False).output

    tested = json.loads(run("compare", "--json"))
    planned = json.loads(run("power", "--effect", "0.03", "--json"))
    assert (planned["pilot_models"], planned["pilot_seeds"]) == (5, 15)
    assert planned["seed_deviation"] == pytest.approx(tested["estimate"] / tested["t"] * 5**0.5)
    means = [*gaps[:4].mean(axis=(1, 2)), gaps[4].ravel()[:-1].mean()]
    models = Pilot.from_scores(means, np.zeros(5)).seeds_needed(0.03)
    assert (planned["plans"][1]["models"], planned["plans"][1]["seeds"]) == (models, 3 * models)
    assert "15 seeds of 5 models" in run("power", "--models", "8")
    with pytest.raises(InputError, match="plan --models and not --seeds"):
        run("power", "--seeds", "8")
