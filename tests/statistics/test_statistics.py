import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from turncredit.statistics.contrast import pair
from turncredit.statistics.inference import (
    TTest,
    bootstrap_interval,
    holm,
    judge_direction,
    judge_no_difference,
    judge_quantity,
    slope_test,
    t_test,
    wilcoxon_p,
)

differences = st.lists(st.integers(-100, 100).map(lambda n: n / 100), min_size=2, max_size=12)


@given(differences.filter(lambda values: len(set(values)) > 1))
def test_the_t_test_is_scipys(values):
    ours, scipys = t_test(values), stats.ttest_1samp(values, 0)
    assert (ours.t, ours.p_value) == pytest.approx((scipys.statistic, scipys.pvalue))
    assert ours.ci95 == pytest.approx(tuple(scipys.confidence_interval(0.95)))
    assert ours.ci90 == pytest.approx(tuple(scipys.confidence_interval(0.90)))


def test_degenerate_samples_give_no_nan():
    assert t_test([0.5]) == TTest(0.5)
    assert t_test([0.0, 0.0]) == TTest(0, (0, 0), (0, 0))
    assert wilcoxon_p([np.zeros(3)], "greater") is None


def test_equal_differences_decide_nothing():
    assert judge_direction(t_test([0.025, 0.025]), positive=True) == "inconclusive"
    assert judge_no_difference(t_test([0.0] * 12), margin=0.03) == "inconclusive"


def test_wilcoxon_is_one_sided_over_all_pairs_without_zeros():
    per_task = [np.array([0.1, 0.0, 0.2]), np.array([0.3, 0.4, 0.5])]
    assert wilcoxon_p(per_task, "greater") == pytest.approx(1 / 2**5)
    assert wilcoxon_p(per_task, "less") == 1


def test_the_bootstrap_agrees_with_a_plain_loop():
    rng = np.random.default_rng(0)
    per_task = [rng.normal(rng.normal(0, 0.3), 1, size) for size in (8, 12, 10, 9, 11)]
    means = [
        np.mean([rng.choice(per_task[s], len(per_task[s])).mean() for s in rng.integers(5, size=5)])
        for _ in range(5000)
    ]
    expected = np.quantile(means, [0.025, 0.975])
    assert bootstrap_interval(per_task, 20_000, rng) == pytest.approx(expected, abs=0.025)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9, 0.6]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
    assert holm([]).size == 0


def test_pairing_goes_by_name_and_reports_what_it_leaves_out():
    arm = {"10": {"a": 0.1 + 0.2}, "2": {"b": 1.0, "a": 0.5, "c": 9.0}, "3": {}, "4": {"a": 1.0}}
    against = {"2": {"a": 0.0, "b": 0.0}, "3": {"a": 1.0}, "10": {"a": 0.3}}
    pairs = pair(arm, against)
    assert (pairs.seeds, pairs.per_seed.tolist()) == (["2", "10"], [0.75, 0.0])
    assert (pairs.unpaired_seeds, pairs.unpaired_tasks) == (["3", "4"], [("2", "c")])


@pytest.mark.parametrize(
    ("ci95", "if_positive", "if_negative"),
    [
        ((0.01, 0.05), "supported", "contradicted"),
        ((-0.05, -0.01), "contradicted", "supported"),
        ((-0.001, 0.159), "inconclusive", "inconclusive"),
        ((0.0, 0.0), "inconclusive", "inconclusive"),
    ],
)
def test_verdicts_on_a_direction(ci95, if_positive, if_negative):
    test = TTest(np.mean(ci95), ci95, t=1.0)
    assert (judge_direction(test, True), judge_direction(test, False)) == (if_positive, if_negative)


@pytest.mark.parametrize(
    ("ci95", "ci90", "verdict"),
    [
        ((-0.035, 0.035), (-0.029, 0.029), "supported"),
        ((0.031, 0.09), (0.04, 0.08), "contradicted"),
        ((-0.09, -0.031), (-0.08, -0.04), "contradicted"),
        ((0.005, 0.04), (0.008, 0.037), "contradicted"),
        ((0.005, 0.031), (0.007, 0.029), "supported"),
        ((-0.001, 0.09), (0.006, 0.08), "inconclusive"),
        ((-0.07, 0.10), (-0.05, 0.07), "inconclusive"),
        (None, None, "inconclusive"),
    ],
)
def test_verdicts_on_no_difference(ci95, ci90, verdict):
    assert judge_no_difference(TTest(0, ci95, ci90, t=1.0), margin=0.03) == verdict


@pytest.mark.parametrize(
    ("ci95", "ci90", "verdict"),
    [
        ((-0.035, 0.035), (-0.03, 0.03), "contradicted"),
        ((-0.035, 0.036), (-0.03, 0.031), "inconclusive"),
        ((0.001, 0.02), (0.002, 0.019), "supported"),
    ],
)
def test_a_direction_is_contradicted_by_a_gap_within_the_margin(ci95, ci90, verdict):
    test = TTest(np.mean(ci95), ci95, ci90, t=1.0)
    assert judge_direction(test, positive=True, margin=0.03) == verdict


@pytest.mark.parametrize("seed", range(20))
def test_the_slope_is_a_weighted_sum_of_the_levels_means_with_welchs_interval(seed):
    rng, levels = np.random.default_rng(seed), [0, 0.2, 0.5, 1]
    groups = [rng.normal(-level, rng.uniform(0.1, 2), rng.integers(2, 9)) for level in levels]
    x, y = np.repeat(levels, [len(group) for group in groups]), np.concatenate(groups)
    # Each level's weight is the slope that a mean of 1 there, and 0 elsewhere, would give.
    weights = [stats.linregress(x, x == level).slope for level in levels]
    parts = [(w * stats.sem(group)) ** 2 for w, group in zip(weights, groups, strict=True)]
    freedom = sum(parts) ** 2 / sum(p**2 / (len(g) - 1) for p, g in zip(parts, groups, strict=True))
    expected = stats.t.interval(0.95, freedom, stats.linregress(x, y).slope, sum(parts) ** 0.5)
    assert slope_test(x, y).ci95 == pytest.approx(expected)

    ends = np.isin(x, (0, 1))
    ours, welch = (
        slope_test(x[ends], y[ends]),
        stats.ttest_ind(y[x == 1], y[x == 0], equal_var=False),
    )
    assert (ours.p_value, *ours.ci95) == pytest.approx((welch.pvalue, *welch.confidence_interval()))


@pytest.mark.parametrize(
    ("x", "y"), [([0, 0, 1], [0.1, 0.2, 0.5]), ([0] * 3 + [1] * 3, [0.1] * 3 + [0.7] * 3)]
)
def test_a_slope_has_no_interval_without_a_variance_at_each_level(x, y):
    test = slope_test(np.array(x, float), np.array(y))
    assert (test.estimate, test.ci95) == (pytest.approx(stats.linregress(x, y).slope), None)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((5, 6), "supported"),
        ((4, 6), "inconclusive"),
        ((3, 5), "inconclusive"),
        ((3, 4.5), "contradicted"),
    ],
)
def test_verdicts_on_a_quantity(interval, verdict):
    assert judge_quantity(interval, claimed=(5, 8)) == verdict
