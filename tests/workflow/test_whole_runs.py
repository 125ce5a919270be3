"""The target `curves`, in the real workflow."""

import json
import shutil

import pytest
from checkout import ROOT, Checkout, artifacts_made

from turncredit.settings.study import load_study
from turncredit.workflow.comparisons import comparisons_of

CURVES = "{arms: [per_turn, gigpo], evaluation: {tasks: 4}, %s}"


@pytest.mark.slow
def test_runs_are_made_audited_and_made_again_only_for_an_edited_arm(tmp_path):
    study = Checkout.fresh(tmp_path / "study", whole=True)

    def build(more="updates: 2"):
        settings = [f"beyond={{curves: {CURVES % more}}}"]
        return study.snakemake("results/curves.csv", settings=settings)

    shutil.copytree(ROOT / "examples/schemes", study.path / "schemes")
    study.edit("config/arms.yaml", "\nbinary", "\nmine: {scheme: schemes/before_writes.py}\nbinary")
    made = artifacts_made(build())
    assert [made[f"training_run {arm}"] for arm in ("uniform", "per_turn", "gigpo", "mine")] == [
        2
    ] * 4
    curves = {row["id"]: float(row["estimate"]) for row in study.table("curves.csv")}
    assert curves["mine/2/uniform"] == pytest.approx(curves["mine/2"] - curves["uniform/2"])
    history = study.path / "runs/smoke/curves/training_run/mine/seed1/history.json"
    assert len(json.loads(history.read_text())["updates"]) == 2
    for table, row in (("curves", "per_turn/1"), ("curves_summary", "mine/area")):
        output = study.turncredit("audit", f"results/{table}.csv", "--row", row, "--replay")
        assert "1 of 1 row equal" in output
        assert "graded again by the official verifier" in output
    output = study.turncredit("explain", "results/curves_summary.csv", "--row", "mine/final")
    assert "mine-update2 - uniform-update2" in output

    made = artifacts_made(build("updates: 2, learning_rates: {mine: 0.01}"))
    assert {name: made[name] for name in made if name.startswith("train")} == {
        "training_run mine": 2
    }


@pytest.mark.parametrize("scale", ["laptop", "small", "paper"])
def test_rates_are_tuned_on_tasks_that_are_never_reported(scale):
    def held_out(**curves):
        study = load_study(ROOT / "config", {"scale": scale, "beyond": {"curves": curves}})
        experiment = comparisons_of(study, "curves")["curves"].experiment
        return experiment.evaluate_on, experiment.held_out_set

    confirming = ("held_out", 1)
    assert held_out(pilot_rate=0.001) not in (held_out(), confirming)
