import numpy as np
import pytest
from checkout import Checkout
from scipy import stats

from turncredit.results.csv_file import read_table
from turncredit.results.published import COMPARISONS, MEAN_SCORES, SEED_SCORES
from turncredit.results.targets.published_contrasts import contrast_rows

ROWS = {row["id"]: row for row in contrast_rows()}
CONTRASTS = [each for comparison in COMPARISONS.values() for each in comparison.contrasts]


def test_the_scores_are_the_published_ones(shared):
    published = read_table(shared / "published/table1.csv")
    assert {(r["metric"], r["arm"], int(r["seed"])): float(r["score"]) for r in published} == {
        (metric, arm, seed): score
        for metric, arms in SEED_SCORES.items()
        for arm, scores in arms.items()
        for seed, score in enumerate(scores, start=1)
    }


def test_the_scores_have_the_published_means():
    for metric, arms in SEED_SCORES.items():
        means = {arm: np.mean(scores) for arm, scores in arms.items()}
        assert means == pytest.approx(MEAN_SCORES[metric], abs=0.0015)


@pytest.mark.parametrize("name", [n for n, row in ROWS.items() if row["evidence"] == "recomputed"])
def test_a_recomputed_contrast_is_scipys(name):
    row = ROWS[name]
    arm, against = (SEED_SCORES[row["metric"]][arm] for arm in row["quantity"].split(" - "))
    seeds = min(len(arm), len(against))
    test = stats.ttest_rel(arm[:seeds], against[:seeds])
    assert (row["seeds"], row["t"], row["p_value"]) == pytest.approx((seeds, *test))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(test.confidence_interval()))
    shift = row["detectable_effect"] / stats.sem(np.subtract(arm[:seeds], against[:seeds]))
    assert stats.nct.sf(stats.t.ppf(0.975, seeds - 1), seeds - 1, shift) == pytest.approx(0.8)


def test_a_quoted_contrast_keeps_the_papers_figures_and_derives_the_rest_as_scipy_does():
    for row, quoted in zip(ROWS.values(), CONTRASTS, strict=True):
        if quoted.t:
            student = stats.t(row["seeds"] - 1)
            ends = quoted.estimate + quoted.estimate / quoted.t * student.ppf([0.025, 0.975])
            assert (row["estimate"], row["t"]) == pytest.approx((quoted.estimate, quoted.t))
            assert row["p_value"] == pytest.approx(2 * student.sf(abs(quoted.t)))
            # Where the paper gives both, they agree to its rounding.
            slack = 0.001 if quoted.interval else 1e-12
            assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(ends), abs=slack)
        elif quoted.interval:
            error = row["estimate"] / row["t"]
            ends = stats.t.interval(0.95, row["seeds"] - 1, row["estimate"], error)
            assert (row["ci_low"], row["ci_high"]) == quoted.interval == pytest.approx(ends)
        elif quoted.estimate:
            assert (row["ci_low"], row["verdict"]) == (None, None)


def test_a_direction_is_supported_only_by_its_interval_and_the_rest_say_what_they_could_see():
    for row in (row for row in ROWS.values() if row["verdict"]):
        if row["predicts"] != "no_difference":
            holds = row["ci_low"] > 0 if row["predicts"] == "positive" else row["ci_high"] < 0
            assert (row["verdict"] == "supported") == holds
        if row["verdict"] == "inconclusive":
            assert f"{row['detectable_effect']:.3f}" in row["note"]


@pytest.mark.slow
def test_the_workflow_builds_it_from_nothing_and_it_audits(tmp_path):
    checkout, table = Checkout.fresh(tmp_path / "study"), "results/published_contrasts.csv"
    checkout.snakemake(table, cores=1)
    assert [row["id"] for row in checkout.table("published_contrasts.csv")] == list(ROWS)
    for file in (table, table.replace("csv", "png"), table.replace("csv", "pdf")):
        for row, said in (("table1/uniform_vs_binary", "per-seed"), ("visible_vs_spike", "quoted")):
            output = checkout.turncredit("audit", file, "--row", row)
            assert said in output
            assert "The audit passed." in output
