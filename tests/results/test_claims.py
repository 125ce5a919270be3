"""Tables from made-up scores, whose right answers are known."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

from turncredit.density.summary import Density, Estimate
from turncredit.results.claims import COLUMNS, Analysis, ClaimTable
from turncredit.results.csv_file import csv_text
from turncredit.results.densities import reference_source, rollout_source
from turncredit.results.experiment import METRICS, Results
from turncredit.results.targets.pilot import pilot_rows
from turncredit.settings.claims import ContrastRow, QuantityRow
from turncredit.settings.study import StatisticsSettings
from turncredit.statistics.power import detectable_effect

SCORES = {
    "base": [0.40, 0.50, 0.30, 0.45],
    "better": [0.50, 0.61, 0.39, 0.55],
    "alike": [0.41, 0.49, 0.30, 0.45],
    "uniform": [0.50, 0.62, 0.39, 0.54],
    "worse": [0.30, 0.41, 0.19, 0.35],
    "unstable": [0.50, 0.61, None, 0.55],
}
STATISTICS = StatisticsSettings(bootstrap_draws=500, seed=0)
SEEDS = ["1", "2", "3", "4"]


def results(*arms):
    scores = {
        (metric, arm): {
            seed: {} if score is None else {"x": score - 0.1, "y": score + 0.1}
            for seed, score in zip(SEEDS, SCORES[arm], strict=True)
        }
        for metric in METRICS
        for arm in ("base", *arms)
    }
    counts = {"episodes": 8, "unfinished_episodes": 2, "overlong_episodes": 0}
    training = {
        (arm, seed): counts
        | {"kl": 8e-4, "no_progress_episodes": 0.5, "no_progress_credit": int(seed) / 10}
        for arm in arms
        for seed in SEEDS
    }
    rules = dict.fromkeys(arms, "last")
    return Results("tiny", "retail", "a policy", SEEDS, list(arms), scores, training, "turn", rules)


def table(*rows, margin=0.03):
    density = Density(10, 8, 0, {"vd": Estimate(0.15, (0.12, 0.2)), "k_median": None})
    retail = replace(
        results("better", "alike", "worse", "unstable", "uniform"), evidence="replication"
    )
    sources = reference_source("retail", "retail", density), rollout_source(retail, density)
    margins = {"retail": {"support": margin}} if margin else {}
    return judged(retail, rows, sources, margins=margins)


def judged(retail, claims, sources=(), **settings):
    """The cells that each claim's row has, without the empty ones."""
    given = {"scale": "tiny", "paper_settings": {}, "margins": {}, "statistics": STATISTICS}
    table = ClaimTable(
        Analysis(**given | settings), {"retail": retail}, {s.name: s for s in sources}
    )
    rows = table.rows({str(index): claim for index, claim in enumerate(claims)})
    return [{k: v for k, v in row.cells(COLUMNS).items() if v is not None} for row in rows]


def contrast(arm, predicts, **changes):
    fields = {"claim": 1, "experiment": "retail", "against": "base", "metric": "support"}
    return ContrastRow(arm=arm, predicts=predicts, **fields | changes)


@pytest.mark.parametrize(
    ("row", "verdict", "agreeing"),
    [
        (contrast("better", "positive"), "supported", 4),
        (contrast("better", "negative"), "contradicted", 0),
        (contrast("worse", "negative"), "supported", 4),
        (contrast("alike", "positive"), "contradicted", 1),
        (contrast("alike", "no_difference"), "supported", None),
        (contrast("worse", "no_difference"), "contradicted", None),
        (contrast("better", "positive", first_seeds=2), "supported", 2),
        (contrast("better", "positive", first_seeds=5), "not run", None),
        (contrast("better", "positive", experiment="bfcl"), "not run", None),
        (contrast("left_out", "positive"), "not run", None),
    ],
)
def test_verdicts_follow_the_data(row, verdict, agreeing):
    (cells,) = table(row)
    assert (cells["verdict"], cells.get("seeds_agreeing")) == (verdict, agreeing)
    assert all(re.fullmatch(r"[A-Z].* .*\.", cells[name]) for name in ("prediction", "reason"))
    assert ("estimate" in cells) == (verdict != "not run")


@pytest.mark.parametrize(
    ("uniform", "verdict"), [("better", "supported"), ("alike", "inconclusive")]
)
def test_a_fine_tuned_policys_arms_are_alike_only_if_uniform_has_learnt(uniform, verdict):
    plain = results("better", "alike")
    scores = {(metric, "uniform"): plain.scores[metric, uniform] for metric in METRICS}
    tuned = replace(plain, scores=plain.scores | scores, settings={"fine_tuning": {"seed": 0}})
    margins, why = {"retail": {"support": 0.03}}, {"bfcl": "it is too slow"}
    claims = contrast("alike", "no_difference"), contrast("x", "positive", experiment="bfcl")
    cells, absent = judged(tuned, claims, margins=margins, not_run=why)
    assert cells["verdict"] == verdict
    gaps = np.subtract(SCORES["alike"], SCORES["base"])
    smallest = f"could have seen is {detectable_effect(gaps.std(ddof=1), 4):.3f}"
    assert (smallest in cells.get("note", "")) == (verdict == "inconclusive")
    assert absent["note"] == "this run has no experiment bfcl: it is too slow"


def test_the_other_tests_stand_beside_the_verdict():
    rows = contrast("worse", "negative", paper={"value": -0.1}), contrast("alike", "positive")
    worse, _, not_run = table(*rows, contrast("left_out", "positive"))
    assert worse["estimate"] == pytest.approx(-0.1)
    assert worse["bootstrap_low"] < -0.1 < worse["bootstrap_high"] < 0
    assert worse["wilcoxon_p"] < 0.01
    assert worse["paper_in_interval"] is True
    assert (worse["no_progress"], worse["no_progress_credit"]) == ("last", 0.25)
    assert worse["p_holm"] == 2 * worse["p_value"]
    assert "p_holm" not in not_run


def test_no_margin_means_no_verdict_of_no_difference():
    (cells,) = table(contrast("alike", "no_difference"), margin=None)
    assert (cells["verdict"], "no margin" in cells["reason"]) == ("inconclusive", True)


def test_a_stale_margin_is_named_in_the_reason():
    claims = [contrast("alike", "no_difference")]
    (cells,) = judged(results("alike"), claims, no_margin={"retail": "stale"})
    assert (cells["verdict"], cells.get("margin")) == ("inconclusive", None)
    assert cells["reason"].endswith("but stale.")


def test_a_diverged_seed_is_named_and_withholds_the_verdict():
    (cells,) = table(contrast("unstable", "positive"))
    assert cells["ci_low"] > 0
    assert (cells["seeds"], cells["verdict"]) == (3, "inconclusive")
    assert "diverged on seeds 3" in cells["reason"]


def test_only_the_benchmarks_own_data_earn_a_verdict_on_density():
    row = {"claim": 4, "experiment": "retail", "paper": {"value": 0.15, "low": 0.12, "high": 0.2}}
    own, generated, undefined = table(
        QuantityRow(quantity="vd", source="benchmark", **row),
        QuantityRow(quantity="vd", source="rollouts", **row),
        QuantityRow(quantity="k_median", source="benchmark", **row),
    )
    assert (own["evidence"], own["verdict"]) == ("benchmark data", "supported")
    assert (generated["evidence"], generated.get("verdict")) == ("by construction", None)
    assert (undefined.get("estimate"), undefined["verdict"]) == (None, "inconclusive")
    assert "none succeeded" in own["note"]


@pytest.mark.parametrize(
    ("arm", "negated", "gains", "loses"),
    [
        ("better", "worse", True, True),
        ("alike", "better", False, False),
        ("unstable", "worse", False, True),
    ],
)
def test_the_pilots_checks_can_pass_and_fail(arm, negated, gains, loses):
    met = {row.id: row.details.get("met") for row in pilot_rows(results(arm, negated), negated)}
    assert (met["mean_gain_support"], met["negated_gain_support"]) == (gains, loses)


def test_text_cells_are_never_formulas():
    text = csv_text([{"a": "=1+1", "b": -0.5, "c": 'x,"y"\n', "d": -0.0}])
    assert list(csv.reader(text.splitlines(keepends=True)))[1] == ["'=1+1", "-0.5", 'x,"y"\n', "0"]
