"""The verdict rules on data whose truth is known, and our statistics on the paper's own scores."""

import csv

import numpy as np
import pytest

from turncredit.density.measures import Measures
from turncredit.density.summary import summarise_density
from turncredit.results.calibration import TRUTHS, verdict_shares
from turncredit.results.published import MEAN_SCORES
from turncredit.statistics.calibration import SPREADS, error_rates, false_slopes
from turncredit.statistics.contrast import pair
from turncredit.statistics.inference import judge_quantity, t_test

# 5%, and two standard errors of a share of 2,000.
ABOUT_5_PERCENT = 0.06


@pytest.mark.parametrize("seeds", [5, pytest.param(32, marks=pytest.mark.slow)])
def test_the_rules_for_contrasts_are_calibrated_and_wilcoxons_test_is_not(seeds):
    rates = error_rates(seeds)
    assert 0.04 < rates.direction < ABOUT_5_PERCENT
    assert max(rates.false_equivalence, rates.false_difference) < ABOUT_5_PERCENT
    assert rates.wilcoxon > 0.09


# Each at the noise where it errs most. `python -m turncredit.results.calibration` tries them all.
@pytest.mark.parametrize(
    ("name", "models", "noise"),
    [
        ("a direction, with no gap", 8, 1.0),
        pytest.param("a direction, with a gap of the margin", 12, 1.0, marks=pytest.mark.slow),
        pytest.param("no difference, with no gap", 10, 2.0, marks=pytest.mark.slow),
        ("no difference, with a gap of the margin", 8, 0.1),
        pytest.param("a null setting, with no gap", 8, 2.0, marks=pytest.mark.slow),
        pytest.param("a null setting, with a gap of the margin", 12, 0.1, marks=pytest.mark.slow),
        ("a null setting, whose parent learns but has no gap", 8, 0.1),
    ],
)
def test_each_kind_of_verdict_is_rarely_wrong(name, models, noise):
    shares = verdict_shares(TRUTHS[name], models, noise, 2000)
    assert 0 < max(shares[verdict] for verdict in TRUTHS[name].wrong) < ABOUT_5_PERCENT


@pytest.mark.parametrize("claim", ["a direction", "no difference", "a null setting"])
@pytest.mark.parametrize(
    ("models", "noise"), [(8, 0.1), pytest.param(12, 2.0, marks=pytest.mark.slow)]
)
def test_arms_that_learn_nothing_rarely_get_any_verdict(claim, models, noise):
    shares = verdict_shares(TRUTHS[f"{claim}, with arms that learn nothing"], models, noise, 2000)
    assert shares["supported"] + shares["contradicted"] < ABOUT_5_PERCENT


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("a direction, with no gap", "contradicted"),
        ("a direction, with a gap of the margin", "supported"),
        ("no difference, with no gap", "supported"),
        ("a null setting, with no gap", "supported"),
    ],
)
def test_a_precise_study_gets_the_right_verdict(name, right):
    assert verdict_shares(TRUTHS[name], 8, 0.1, 200)[right] > 0.9


@pytest.mark.parametrize(
    "spreads", [pytest.param(s, marks=[] if s[0] == 5 else pytest.mark.slow) for s in SPREADS]
)
def test_a_flat_line_is_rarely_given_a_slope_whatever_the_variances(spreads):
    assert 0.035 < false_slopes(spreads, studies=4000) < ABOUT_5_PERCENT


@pytest.mark.slow
def test_a_quantity_at_the_edge_of_its_range_is_rarely_contradicted():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(2000):
        chances = rng.beta(3, 1, 40)  # each task's, with a mean of 0.75
        ks = np.where(rng.random((2, 40)) < chances, 1.0, 2.0)
        episodes = [Measures(str(t), True, k, 5, 3, 3, 5) for row in ks for t, k in enumerate(row)]
        estimate = summarise_density(episodes, 200, rng).estimates["k1_share"]
        verdicts.append(judge_quantity(estimate.interval, (0.75, 1)))
    assert 0 < verdicts.count("contradicted") / 2000 < ABOUT_5_PERCENT


@pytest.fixture
def published(shared):
    scores = {}
    with (shared / "published/table1.csv").open() as stream:
        for row in csv.DictReader(stream):
            by_seed = scores.setdefault((row["metric"], row["arm"]), {})
            by_seed[row["seed"]] = {"": float(row["score"])}
    return scores


def test_the_published_scores_give_the_published_means(published):
    for (metric, arm), by_seed in published.items():
        mean = t_test([tasks[""] for tasks in by_seed.values()]).estimate
        assert mean == pytest.approx(MEAN_SCORES[metric][arm], abs=0.002)


@pytest.mark.parametrize(
    ("metric", "arm", "against", "mean", "above", "below"),
    [
        ("support", "uniform", "binary", 0.079, 4, 1),
        ("support", "per_turn", "uniform", -0.053, 0, 5),
        ("support", "ternary", "binary", 0.076, 5, 0),
        ("support", "uniform", "base", 0.041, 4, 1),
        ("support", "binary", "base", -0.038, 1, 4),
        ("support", "shuffled", "per_turn", 0.014, 2, 2),
        ("success", "per_turn", "uniform", -0.063, 0, 4),
    ],
)
def test_and_its_contrasts_and_sign_counts(published, metric, arm, against, mean, above, below):
    differences = pair(published[metric, arm], published[metric, against]).per_seed
    test = t_test(differences)
    assert test.estimate == pytest.approx(mean, abs=0.002)
    assert ((differences > 0).sum(), (differences < 0).sum()) == (above, below)
    if arm == "shuffled":
        assert test.ci95 == pytest.approx((-0.07, 0.10), abs=0.005)
