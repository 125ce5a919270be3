"""Several miniatures an experiment: how they are dealt, and what they see."""

import json
from random import Random

import numpy as np
import pytest
from checkout import ROOT, TABLE, Checkout
from planning import plan_study
from scripted import demonstrate

from turncredit.benchmarks.compact import open_world, requests_in
from turncredit.episodes.mistakes import Mechanism
from turncredit.errors import InputError
from turncredit.settings.study import load_study
from turncredit.workflow.comparisons import comparisons_of


def test_laptop_has_one_population_an_experiment_and_the_pilot_and_the_sweep_their_own(
    config, monkeypatch
):
    monkeypatch.chdir(config.parent)
    plan = plan_study({})

    def models(target, name):
        jobs = plan.jobs(target)
        (job,) = (
            j for j in jobs if (j.rule, j.wildcards.get("experiment")) == ("warm_start", name)
        )
        return [
            artifact.settings for artifact in {a.path: a for a in job.artifacts.values()}.values()
        ]

    for name, experiment in plan.study.main_experiments.items():
        population = models("tables", name)
        assert len(population) >= 8, name
        assert all(each["mix"] == experiment.mistakes[each["benchmark"]] for each in population)
        assert len({repr(each["warm_start"] | {"seed": 0}) for each in population}) == 1
    levels = [models("error_sweep", name) for name in comparisons_of(plan.study, "error_sweep")]
    assert min(map(len, levels)) >= 6
    groups = [models("tables", "cross_family"), models("pilot", "pilot-cross_family"), *levels]
    seeds = [each["warm_start"]["seed"] for group in groups for each in group]
    assert len(set(seeds)) == len(seeds)


def test_the_second_set_is_laptop_with_other_models_and_seeds(monkeypatch):
    monkeypatch.chdir(ROOT)
    first, second = (plan_study({"scale": scale}) for scale in ("laptop", "second_set"))
    for name, ours in first.study.main_experiments.items():
        theirs = second.study.experiments[name]
        assert theirs.seeds == [seed + 1200 for seed in ours.seeds]
        assert theirs.miniature.seed == ours.miniature.seed + 1200
        assert theirs.model_copy(update={"seeds": ours.seeds}).piloted() == ours.piloted()
        margins = first.margins[name].by_metric
        assert second.margins[name].by_metric == pytest.approx(margins, abs=5e-5)


@pytest.mark.parametrize(
    ("parent", "cause"), [("labtop", "did you mean 'laptop'"), ("mine", "extends a scale itself")]
)
def test_a_scale_extends_only_one_that_stands_alone(config, parent, cause):
    (config / "scales/mine.yaml").write_text(f"extends: {parent}")
    with pytest.raises(InputError, match=f"mine.yaml: extends: .*{cause}"):
        load_study(config, {"scale": "mine"})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"warm_starts": {"pilot_seed": 2003}}, "is within `count` of `miniature.seed`"),
        ({"warm_starts": {"sources": {"even": {}}}}, "warm_starts.sources: is gone"),
        ({"mistakes": {"bfcl": dict.fromkeys(map(str, Mechanism), 0)}}, "no shares for bfcl"),
        ({"mistakes": {"bfcl": {"skiped": 0.5}}}, "mistakes.bfcl.skiped: expected 'stopped'"),
        ({"miniature": {"errors_at": "writes"}}, "habits: needs `errors_at: mix`"),
    ],
)
def test_miniatures_that_cannot_be_had_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        load_study(ROOT / "config", given)


@pytest.mark.parametrize("name", ["retail", "bfcl"])
def test_no_held_out_transcript_is_met_in_training(laptop, name, tau2_folder, bfcl_folder):
    experiment = laptop.experiments[name]
    world = open_world(name, bfcl_folder if name == "bfcl" else tau2_folder)

    def shared(settings):
        def tokens(stream, customers, count, error_rate=0.0):
            chosen = requests_in(
                world, settings, getattr(experiment.customers, customers), count, stream
            )
            rng = Random(0)
            return [demonstrate(world, request, error_rate, rng).token_ids for request in chosen]

        seen = tokens("warm_start", "warm_start", 300, 0.05) + tokens("training1", "training", 30)
        seen += tokens("pilot", "held_out", 30)
        return sum(any(s[: len(t)] == t for s in seen) for t in tokens("held_out", "held_out", 75))

    assert shared(experiment.requests) == 0
    assert shared(experiment.requests.model_copy(update={"split_transcripts": False})) > 0


@pytest.mark.slow
def test_a_study_of_several_miniatures_and_its_error_sweep(tmp_path):
    study = Checkout.fresh(tmp_path, whole=True)
    settings = [
        "only=[bfcl]",
        "references=[]",
        "seeds=[1,2,3,4]",
        "warm_starts={count: 3, pilot_seed: 9}",
        "miniature={layers: 1, requests: 60, steps: 60}",
        "statistics={bootstrap_draws: 200}",
        "beyond={error_sweep: {extends: bfcl, shares: [0, 1], seeds: [6, 7]}}",
    ]
    study.snakemake(TABLE, "results/error_sweep.csv", settings=settings)
    (row,) = [row for row in study.table("table2_details.csv") if row["id"] == "bfcl_per_turn"]
    assert list(json.loads(row["per_warm_start"])) == ["model-1", "model-2", "model-0"]
    options = ["--metric", "success", "--arm", "visible", "--against", "uniform", "--json"]
    found = json.loads(study.turncredit("compare", "results/task_scores_bfcl.csv", *options))
    assert found["warm_starts"] == 3
    assert found["ci_low"] == pytest.approx(float(row["ci_low"]))
    after = [float(base["uniform_greedy_success"]) for base in study.table("bases.csv")]
    assert (len(after), float(row["against_greedy"])) == (3, pytest.approx(np.mean(after)))
    assert sum(float(each["estimate"]) for each in study.table("mistakes.csv")) == pytest.approx(1)
    sweep = {row["id"]: row for row in study.table("error_sweep.csv")}
    ends = [float(sweep[f"bfcl_per_turn/reads_{end}"]["estimate"]) for end in (0, 100)]
    assert float(sweep["bfcl_per_turn/slope"]["estimate"]) == pytest.approx(ends[1] - ends[0])
    assert float(sweep["mix/bfcl"]["estimate"]) == pytest.approx(0.67)
    judged = {name for name, each in sweep.items() if each["verdict"]}
    assert judged == {"bfcl_per_turn/slope", "shuffled_vs_per_turn_bfcl/reads_100"}
    for table, row_id in (
        ("error_sweep", "bfcl_per_turn/slope"),
        ("bases", "bfcl/model-0"),
        ("mistakes", "bfcl/skipped"),
        ("table2", "bfcl_per_turn"),
    ):
        assert "1 of 1 row equal" in study.turncredit(
            "audit", f"results/{table}.csv", "--row", row_id
        )
