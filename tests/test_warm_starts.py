"""Several miniatures an experiment: how they are dealt, what they see, and what a verdict needs."""

import csv
import json
from collections import defaultdict
from random import Random

import numpy as np
import pytest
from checkout import ROOT, TABLE, Checkout
from scipy import stats

from turncredit.benchmarks.compact import open_world, requests_in
from turncredit.errors import InputError
from turncredit.pipeline.plan import plan_study
from turncredit.policies.miniature import CompactDialogue, OneTokenAWord
from turncredit.results.contrasts import Contrast
from turncredit.results.experiment import METRICS, Results
from turncredit.settings.claims import ContrastRow
from turncredit.settings.study import StatisticsSettings, load_study
from turncredit.statistics.calibration import false_directions
from turncredit.statistics.inference import slope_test
from turncredit.training.demonstrations import Demonstrator, error_rates

NAMES = ["even-0", "writes-1", "natural-2", "even-3", "writes-4", "natural-5"]
SEEDS = [str(seed) for seed in range(12)]
WOBBLE = np.array([1, -1, 2, 0, -2, 1, -1, 0, 1, 2, -2, -1]) / 1000


def results(**gains):
    """Each arm's gain over the base, on each of 12 seeds or on each of their 6 warm starts."""
    scores = {
        (metric, arm): {
            s: {"task": 0.4 + g} for s, g in zip(SEEDS, np.resize(gain, 12), strict=True)
        }
        for arm, gain in {"base": 0.0, **gains}.items()
        for metric in METRICS
    }
    told = ("episodes", "unfinished_episodes", "overlong_episodes", "kl", "no_progress_credit")
    training = {(a, s): defaultdict(int, dict.fromkeys(told, 1)) for a in gains for s in SEEDS}
    warm_starts = dict(zip(SEEDS, NAMES * 2, strict=True))
    return Results(
        "tiny", "x", "", SEEDS, list(gains), scores, training, "turn", {}, warm_starts=warm_starts
    )


def contrast(found, predicts, margin=0.02, parent=None, seeds=SEEDS, **row):
    stated = {"claim": 1, "experiment": "x", "arm": "a", "against": "b", "metric": "success"}
    return Contrast(ContrastRow(predicts=predicts, **stated | row), found, seeds, margin, parent)


def cells(*arguments, **options):
    return contrast(*arguments, **options).cells(StatisticsSettings(bootstrap_draws=50, seed=0))


def test_the_interval_is_over_warm_starts_and_each_source_has_its_estimate():
    gaps = np.resize([0.05, 0.02, 0.03, 0.07, 0.04, 0.01], 12) + WOBBLE
    row = cells(results(a=gaps, b=0.0), "positive")
    means = (gaps[:6] + gaps[6:]) / 2
    expected = stats.ttest_1samp(means, 0)
    found = [row[name] for name in ("p_value", "ci_low", "ci_high")]
    assert found == pytest.approx([expected.pvalue, *expected.confidence_interval()])
    by_source = [row[f"estimate_{source}"] for source in ("even", "writes", "natural")]
    assert by_source == pytest.approx((means[:3] + means[3:]) / 2)
    assert (row["verdict"], row["warm_starts"], row["seeds"]) == ("supported", 6, 12)


def test_one_source_of_the_other_sign_withholds_a_clear_direction():
    row = cells(results(a=[0.1, -0.001, 0.1], b=0.0, uniform=0.1 + WOBBLE), "positive")
    assert (row["ci_low"] > 0, row["verdict"]) == (True, "inconclusive")
    assert row["note"].startswith(
        "the sign depends on the errors: above 0 with errors planted evenly or natural errors, "
        "and below 0 with errors planted at the writes"
    )


def test_a_source_that_did_not_run_withholds_it_too():
    row = cells(results(a=0.1 + WOBBLE, b=0.0), "positive", seeds=["0", "1", "3", "4"])
    assert (row["verdict"], "not run with natural errors" in row["note"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("gains", "note"),
    [
        ({"a": 0.05, "b": 0.05, "uniform": 0.06}, ""),
        ({"a": 0.05, "b": 0.05, "uniform": 0.0}, "uniform's gain is too small"),
        ({"a": 0.01, "b": 0.01, "uniform": 0.01}, "uniform's gain is too small"),
        ({"a": 0.0, "b": 0.0, "uniform": 0.06}, "neither arm differs from the base"),
        (
            {"a": [0.072, 0.039, 0.039], "b": 0.05, "uniform": 0.06},
            "beyond the margin with errors planted evenly",
        ),
    ],
)
def test_no_difference_needs_an_experiment_that_could_have_shown_one(gains, note):
    noisy = {arm: np.resize(g, 12) + np.roll(WOBBLE, n) for n, (arm, g) in enumerate(gains.items())}
    row = cells(results(**noisy), "no_difference")
    assert -0.02 < row["ci90_low"] < row["ci90_high"] < 0.02
    assert (row["verdict"], note in row["note"]) == ("inconclusive" if note else "supported", True)


@pytest.mark.parametrize(
    ("own", "parents", "verdict"),
    [
        (0.0, (0.02, 0.1), "supported"),
        (0.0, (0.1, 0.1), "inconclusive"),
        (0.2, (0.02, 0.1), "inconclusive"),
    ],
)
def test_a_null_needs_a_stronger_parent_that_shows_the_contrast(own, parents, verdict):
    parent = results(a=parents[0] + WOBBLE, b=parents[1])
    null = results(a=own + WOBBLE, b=own)
    assert cells(null, "no_difference", parent=parent, weakened_from="y")["verdict"] == verdict


def test_a_row_that_is_true_by_construction_has_no_verdict():
    row = cells(results(a=0.1 + WOBBLE, b=0.0), "positive", by_construction="we built it so")
    assert (row["verdict"], row["evidence"]) == (None, "by construction")
    assert row["note"] == "true by construction: we built it so"


def test_two_arms_that_learn_nothing_are_never_found_alike():
    """Under a margin so wide that nearly every interval is within it."""
    rng, within = np.random.default_rng(0), 0
    for _ in range(2000):
        noise = rng.normal(0, 0.01, (3, 12)) + np.tile(rng.normal(0, 0.01, (3, 6)), 2)
        judged = contrast(results(a=noise[0], b=noise[1], uniform=noise[2]), "no_difference", 0.05)
        within += max(map(abs, judged.test.ci90)) < 0.05
        assert judged.judged()[0] != "supported"
    assert within > 1900


def test_null_studies_with_the_measured_variation_rarely_give_a_direction():
    shares = []
    with (ROOT / "results/reference/table2.csv").open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            if row["section"] == "rows" and row["per_warm_start"] and int(row["seeds"]) >= 12:
                gaps = np.reshape(json.loads(row["per_seed"]), (-1, 6))
                shares.append(max(0, 1 - gaps.var(axis=0, ddof=1).mean() / gaps.var(ddof=1)))
    assert len(shares) > 8
    for share in (min(shares), np.median(shares), max(shares)):
        by_rule, by_seeds = false_directions(share)
        assert 0.03 < by_rule < 0.06
    assert by_seeds > 0.08


def test_the_slope_is_scipys():
    rng = np.random.default_rng(0)
    x = np.repeat([0, 0.25, 0.5, 0.75, 1], 4)
    y = rng.normal(-0.1 * x, 0.03)
    ours, theirs = slope_test(x, y), stats.linregress(x, y)
    half = theirs.stderr * stats.t.ppf(0.975, 18)
    assert (ours.p_value, *ours.ci95) == pytest.approx(
        (theirs.pvalue, theirs.slope - half, theirs.slope + half)
    )


def test_the_docs_say_how_often_the_slope_errs_at_the_measured_variances():
    with (ROOT / "results/reference/error_sweep.csv").open(encoding="utf-8") as stream:
        levels = [r for r in csv.DictReader(stream) if r["id"].startswith("bfcl_per_turn/reads_")]
    gaps = np.array([json.loads(level["per_seed"]) for level in levels])
    x = np.repeat([float(level["planted_share"]) for level in levels], gaps.shape[1])
    spreads = np.repeat(gaps.std(axis=1, ddof=1), gaps.shape[1])
    flat = np.random.default_rng(0).normal(0, spreads, (2000, len(x)))
    wrong = np.mean([slope_test(x, y).p_value < 0.05 for y in flat])
    stated = f"| The error sweep's slope, at the measured variances | {wrong:.0%} |"
    assert stated in (ROOT / "docs/results.md").read_text("utf-8")


def test_laptop_deals_six_policies_and_the_pilot_and_the_sweep_have_their_own(monkeypatch):
    monkeypatch.chdir(ROOT)
    plan = plan_study({})

    def policies(name, experiment):
        made = plan.compare(name, experiment, {}, ["rollouts"]).values()
        return {each.inputs["policy"].path: each.inputs["policy"] for each in made}

    for name, experiment in plan.study.experiments.items():
        assert len(policies(name, experiment)) == 6, name
    usual = plan.study.experiments["cross_family"]
    told = [each.settings["warm_start"] for each in policies("x", usual).values()]
    errors = [(each["errors_at"], each["error_rate"] > 0) for each in told]
    assert errors == [("every_call", True), ("writes", True), ("every_call", False)] * 2
    groups = [usual, usual.piloted(), *plan.study.beyond["error_sweep"].levels().values()]
    seeds = [p.settings["warm_start"]["seed"] for g in groups for p in policies("x", g).values()]
    assert len(set(seeds)) == len(seeds) == 6 + 6 + 5 * 4


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"count": 2}, "too few for 3 sources"),
        ({"pilot_seed": 1003}, "is within `count` of `miniature.seed`"),
        ({"sources": {"natural": {"error_rate": 0.1}}}, "has faultless demonstrations"),
    ],
)
def test_warm_starts_that_cannot_be_had_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        load_study(ROOT / "config", {"warm_starts": given})


def demonstrations(world, requests, read=0.0, write=0.0):
    rates = {tool: write if tool in world.writes else read for tool in world.vocabulary.signatures}
    demonstrator, spelling = (
        Demonstrator(world.serve, rates, Random(0)),
        OneTokenAWord(world.vocabulary),
    )
    return [
        demonstrator.demonstrate(
            CompactDialogue(world.rendering(r), spelling), world.tools(r)
        ).token_ids
        for r in requests
    ]


@pytest.mark.parametrize("name", ["retail", "bfcl"])
def test_no_held_out_transcript_is_met_in_training(laptop, name, tau2_folder, bfcl_folder):
    experiment = laptop.experiments[name]
    world = open_world(name, bfcl_folder if name == "bfcl" else tau2_folder)

    def shared(settings):
        def tokens(stream, customers, count, *rates):
            chosen = requests_in(
                world, settings, getattr(experiment.customers, customers), count, stream
            )
            return demonstrations(world, chosen, *rates)

        seen = tokens("warm_start", "warm_start", 300, 0.05, 0.05) + tokens(
            "training1", "training", 30
        )
        seen += tokens("pilot", "held_out", 30)
        return sum(any(s[: len(t)] == t for s in seen) for t in tokens("held_out", "held_out", 75))

    assert shared(experiment.requests) == 0
    assert shared(experiment.requests.model_copy(update={"split_transcripts": False})) > 0


def test_the_reads_share_moves_the_errors_and_keeps_their_total(laptop, bfcl_folder):
    experiment, world = laptop.experiments["bfcl"], open_world("bfcl", bfcl_folder)
    requests = requests_in(world, experiment.requests, (0, 300), 600, "warm_start")
    tools = [action.name for request in requests for action in request.gold_actions]
    faultless, words = demonstrations(world, requests), world.vocabulary.words
    for share in (0, 0.5, 1):
        settings = experiment.miniature.model_copy(update={"reads_share": share})
        first_errors = []
        made = demonstrations(world, requests, *error_rates(settings, tools, world.writes))
        for right, tokens in zip(faultless, made, strict=True):
            if tokens != right:
                place = next(
                    n for n, (a, b) in enumerate(zip(right, tokens, strict=False)) if a != b
                )
                tool = [
                    words[t] for t in tokens[:place] if words[t] in world.vocabulary.signatures
                ][-1]
                first_errors.append(tool not in world.writes)
        assert len(first_errors) / 600 == pytest.approx(1 - 0.9 ** (len(tools) / 600), abs=0.06)
        assert np.mean(first_errors) == pytest.approx(share, abs=0.1 * (share == 0.5))


@pytest.mark.slow
def test_a_study_of_several_miniatures_and_its_error_sweep(tmp_path):
    study = Checkout.fresh(tmp_path, whole=True)
    settings = [
        "only=[bfcl]",
        "references=[]",
        "seeds=[1,2,3,4]",
        "warm_starts={count: 3, pilot_seed: 9, "
        "sources: {even: {}, writes: {}, natural: {lr_scale: 2}}}",
        "miniature={layers: 1, requests: 60, steps: 60}",
        "statistics={bootstrap_draws: 200}",
        "beyond={error_sweep: {extends: bfcl, shares: [0, 1], natural: [bfcl], seeds: [6, 7]}}",
    ]
    study.snakemake(TABLE, "results/error_sweep.csv", settings=settings)
    (row,) = [row for row in study.table("table2.csv") if row["id"] == "bfcl_per_turn"]
    assert list(json.loads(row["per_warm_start"])) == ["writes-1", "natural-2", "even-0"]
    options = ["--metric", "success", "--arm", "visible", "--against", "uniform", "--json"]
    found = json.loads(study.turncredit("compare", "results/task_scores_bfcl.csv", *options))
    assert found["warm_starts"] == 3
    assert found["ci_low"] == pytest.approx(float(row["ci_low"]))
    assert [bool(base["greedy_success"]) for base in study.table("bases.csv")] == [True] * 3
    rates = [
        json.loads((folder / "record.json").read_text())["settings"]["update"]["learning_rate"]
        for seed in (1, 2)
        for folder in study.artifacts(f"train/visible/seed{seed}-*")
    ]
    assert rates[1] == 2 * rates[0]
    sweep = {row["id"]: row for row in study.table("error_sweep.csv")}
    ends = [float(sweep[f"bfcl_per_turn/reads_{end}"]["estimate"]) for end in (0, 100)]
    assert float(sweep["bfcl_per_turn/slope"]["estimate"]) == pytest.approx(ends[1] - ends[0])
    assert sweep["bfcl_per_turn/bfcl_natural"]["reads_share"]
    for table, row_id in (
        ("error_sweep", "bfcl_per_turn/slope"),
        ("bases", "bfcl/even-0"),
        ("table2", "bfcl_per_turn"),
    ):
        assert "1 of 1 row equal" in study.turncredit(
            "audit", f"results/{table}.csv", "--row", row_id
        )
