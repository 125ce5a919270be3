"""A contrast over several models: its interval, its verdict, and the reason that it gives."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from turncredit.results.claims import COLUMNS, Analysis, ClaimTable
from turncredit.results.contrasts import judge, of_gaps
from turncredit.results.csv_file import parse_rows
from turncredit.results.estimate_row import table_text
from turncredit.results.experiment import METRICS, Results
from turncredit.results.listings import configuration
from turncredit.results.published import CONFIGURATION
from turncredit.results.render import written
from turncredit.settings.claims import ContrastRow
from turncredit.settings.study import StatisticsSettings

SEEDS = [str(seed) for seed in range(12)]
WOBBLE = np.array([1, -1, 2, 0, -2, 1, -1, 0, 1, 2, -2, -1]) / 1000


def results(**gains):
    """Each arm's gain over the base, on each of 12 seeds or on each of their 6 models."""
    scores = {
        (metric, arm): {
            s: {"task": 0.4 + g} for s, g in zip(SEEDS, np.resize(gain, 12), strict=True)
        }
        for arm, gain in {"base": 0.0, **gains}.items()
        for metric in METRICS
    }
    training = {(a, s): defaultdict(int, episodes=100) for a in gains for s in SEEDS}
    models = {seed: f"model-{int(seed) % 6}" for seed in SEEDS}
    return Results(
        "tiny", "x", "", SEEDS, list(gains), scores, training, "turn", {}, warm_starts=models
    )


def cells(found, predicts, margin=0.02, parent=None, **row):
    stated = {"claim": 1, "experiment": "x", "arm": "a", "against": "b", "metric": "success"}
    settings = Analysis(
        scale="tiny",
        paper_settings={},
        margins={"x": {"success": margin}},
        statistics=StatisticsSettings(bootstrap_draws=50, seed=0),
    )
    table = ClaimTable(settings, {"x": found, "y": parent})
    (made,) = table.rows({"row": ContrastRow(predicts=predicts, **stated | row)})
    return made.cells(COLUMNS)


@pytest.mark.parametrize("gap", [0.0475, -0.0475, 0.0325, 0.1125])
def test_the_reason_rounds_a_gap_as_its_cell_does(gap):
    """Each mean falls a hair short of the tie, and its cell's 15 digits do not show that."""
    wide = np.resize([0.02, -0.02], 6)
    contrast = of_gaps(gap + wide, "a", "b")
    contrast = replace(contrast, test=replace(contrast.test, estimate=np.nextafter(gap, 0)))
    (row,) = parse_rows(table_text([contrast.row("x")], ["estimate"]))
    size = written(row["estimate"], ".3f").lstrip("−")
    assert f"scored {size} " in judge(contrast, "positive")[1]


def test_the_interval_is_over_models():
    gaps = np.resize([0.05, 0.02, 0.03, 0.07, 0.04, 0.01], 12) + WOBBLE
    row = cells(results(a=gaps, b=0.0), "positive")
    expected = stats.ttest_1samp((gaps[:6] + gaps[6:]) / 2, 0)
    found = [row[name] for name in ("p_value", "ci_low", "ci_high")]
    assert found == pytest.approx([expected.pvalue, *expected.confidence_interval()])
    assert (row["verdict"], row["warm_starts"], row["seeds"]) == ("supported", 6, 12)
    assert row["reason"].startswith("Over 6 models, a scored 0.037 higher than b, as predicted")


@pytest.mark.parametrize(
    ("predicts", "decided"), [("no_difference", "supported"), ("positive", "contradicted")]
)
@pytest.mark.parametrize("uniform", [0.06, 0.01, 0.0, -0.06])
def test_the_margin_decides_only_where_uniform_beats_the_base(predicts, decided, uniform):
    row = cells(results(a=0.05 + WOBBLE, b=0.05, uniform=uniform + WOBBLE), predicts)
    assert -0.02 < row["ci90_low"] < 0 < row["ci90_high"] < 0.02
    assert row["verdict"] == (decided if uniform > 0 else "inconclusive")
    assert ("not testable" in row["reason"]) == (uniform <= 0)
    assert not any(sign in row["reason"] for sign in ("higher", "lower", "above", "below"))


@pytest.mark.parametrize(
    ("gap", "uniform", "verdict"),
    [(-0.08, 0.1, "supported"), (0.0, 0.1, "inconclusive"), (-0.08, 0.0, "inconclusive")],
)
def test_a_null_needs_a_parent_that_learns_and_shows_the_contrast(gap, uniform, verdict):
    parent = results(a=0.1 + gap + WOBBLE, b=0.1, uniform=uniform + WOBBLE)
    null = results(a=WOBBLE, b=0.0, uniform=0.05 + WOBBLE)
    assert cells(null, "no_difference", parent=parent, weakened_from="y")["verdict"] == verdict


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("update_kept", [0.65, 0.6], "kept only 62% of the update of a"),
        ("update_kept", [0.89], "kept only 89%"),
        ("update_kept", [0.7, 1.06], None),  # under 0.9 on average, but not clearly
        ("update_kept", [None], None),
        ("update_kept", [-0.4, 2.4], "rounding in the sampler changed the update of a by over 50%"),
        ("update_kept", [0.2, 1.0, 1.8, 1.0], None),
        ("update_kept", [1.9, 2.1], "gave the update of a 200% of its true effect"),
        ("sampler_gap_mean", [0.02, 0.004], "sampler and the trainer of a disagree"),
        ("sampler_gap_mean", [0.012, 0.004], None),
        ("overlong_episodes", [5], None),
        ("overlong_episodes", [5, 6], "5.5% of the training episodes were too long"),
    ],
)
def test_a_flawed_update_withholds_a_clear_verdict(column, values, cause):
    found = results(a=0.1 + WOBBLE, b=0.0)
    for seed, value in zip(SEEDS, values * 12, strict=False):
        found.training["a", seed][column] = value
    row = cells(found, "positive")
    assert row["verdict"] == ("inconclusive" if cause else "supported")
    assert (cause or "as predicted") in row["reason"]


@pytest.mark.parametrize(
    ("kl", "floor", "cause"),
    [
        (0.0, 0.0, "No update had a gradient"),
        (1e-4, 6e-5, "Rounding in float16 moved the policy of a as far"),
        (1e-4, 4e-5, "Over 6 models, a scored 0.100 higher"),
    ],
)
def test_arms_that_differ_only_by_chance_or_rounding_get_no_verdict(kl, floor, cause):
    found = replace(results(a=0.1 + WOBBLE, b=0.0), settings={"precision": "float16"})
    for report in found.training.values():
        report.update(kl=kl, kl_floor=floor)
    row = cells(found, "positive")
    assert (row["reason"].startswith(cause), row["verdict"] == "supported") == (True, floor == 4e-5)


def test_a_row_that_is_true_by_construction_has_no_verdict():
    row = cells(results(a=0.1 + WOBBLE, b=0.0), "positive", by_construction="we built it so")
    assert (row["verdict"], row["evidence"]) == (None, "by construction")
    assert row["reason"].endswith("true by construction: we built it so.")


def test_greedy_scores_are_means_over_the_rows_models():
    found = results(a=0.1 + WOBBLE, b=0.0)
    greedy = {
        ("success", f"{arm}-greedy"): {s: {"task": least + int(s) / 100} for s in SEEDS[:6]}
        for arm, least in (("base", 0.5), ("a", 0.7))
    }
    row = cells(replace(found, scores=found.scores | greedy), "positive", seeds=[7, 8])
    assert [row["base_greedy"], row["arm_greedy"]] == pytest.approx([0.515, 0.715])
    assert row["against_greedy"] is None


def test_the_tables_give_the_rate_that_each_arm_used():
    settings = defaultdict(dict)
    for name in CONFIGURATION:
        settings[name.partition(".")[0]][name.partition(".")[2]] = 1
    settings["update"]["learning_rate"] = 0.001
    usual = replace(
        results(a=WOBBLE, b=0.0), settings=settings | {"lr_scale": 3}, lr_scales={"a": 2, "b": 1}
    )
    row = cells(usual, "positive")
    assert [row["learning_rate"], row["against_learning_rate"]] == pytest.approx([0.006, 0.003])
    dosed = replace(usual, settings=settings | {"lr_scale": 30}, lr_scales={})
    rates = {
        r["id"]: r["tau2"] for r in configuration({"x": usual, "y": dosed}) if "rate" in r["id"]
    }
    assert rates == pytest.approx(
        {
            "update.learning_rate": 0.003,
            "update.learning_rate/x/a": 0.006,
            "update.learning_rate/y": 0.03,
        }
    )
