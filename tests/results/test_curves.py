"""The tables of whole training runs, on made-up scores, against SciPy."""

from itertools import product

import numpy as np
import pytest
from checkout import ROOT
from scipy import integrate, stats

from turncredit.results.csv_file import parse_rows
from turncredit.results.experiment import Run
from turncredit.results.targets.curves import TARGET
from turncredit.settings.study import load_study
from turncredit.training.diagnostics import write_diagnostics
from turncredit.workflow import target_settings

UPDATES = [0, 4, 8, 10]
# The mean gain of each arm at the end. One update ranks them alike, but for the last two.
GAINS = {"uniform": 0.4, "visible": 0.1, "visible_shuffled": 0.6, "gigpo": 0.5}
ONE_UPDATE = {"uniform": 0.2, "visible": 0.0, "visible_shuffled": 0.25, "gigpo": 0.3}


@pytest.fixture(scope="module")
def settings():
    curves = {"updates": 10, "evaluate_every": 4, "arms": list(GAINS), "learning_rate": 0.002}
    curves["learning_rates"] = {"visible": 0.005}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        study = load_study(ROOT / "config", {"scale": "laptop", "beyond": {"curves": curves}})
        return TARGET.settings.model_validate(target_settings.curves(study))


@pytest.fixture
def scores():
    """Each policy's score on each of the eight seeds."""
    rng = np.random.default_rng(0)
    means = {"base": 0, "base-greedy": 0.2, **ONE_UPDATE}
    for (arm, gain), update in product(GAINS.items(), UPDATES[1:]):
        means[f"{arm}-update{update}"] = gain * (update / 10) ** 0.5
        means[f"{arm}-update10-greedy"] = 0.3 + gain / 2
    return {name: 0.2 + mean + rng.normal(0, 0.04, 8) for name, mean in means.items()}


def tables(settings, scores, folder):
    """A score of NaN stands for a diverged run, whose evaluations have no episodes."""
    inputs, by_folder = {}, {}
    for name, values in scores.items():
        for seed, value in zip(settings.experiments[0][1].seeds, values, strict=True):
            (made := folder / f"{name}-{seed}").mkdir()
            write_diagnostics({"diverged": bool(np.isnan(value)), "kl": 0.01}, made)
            inputs[f"evaluate/curves/{name}/{seed}"] = made
            by_task = {} if np.isnan(value) else {"a": value - 0.1, "b": value + 0.1}
            by_folder[made] = {"success": by_task, "support": by_task}
    texts = TARGET.tables(Run(settings, inputs, by_folder.__getitem__))
    (folder / "out").mkdir()
    for name in ("curves.csv", "curves_summary.csv"):
        (folder / "out" / name).write_text(texts[name](), encoding="utf-8")
        yield {row["id"]: row for row in parse_rows(texts[name]())}


def assert_interval(row, values):
    expected = [np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval()]
    found = [float(row[column]) for column in ("estimate", "ci_low", "ci_high")]
    assert found == pytest.approx(expected)


def test_each_measure_is_the_paired_mean_with_its_t_interval(settings, scores, tmp_path):
    points, summary = tables(settings, scores, tmp_path)

    def area(arm):
        curve = [scores["base"], *(scores[f"{arm}-update{update}"] for update in UPDATES[1:])]
        return integrate.trapezoid(curve, UPDATES, axis=0) / 10

    assert [int(row["update"]) for row in points.values() if row["arm"] == "uniform"] == UPDATES
    assert_interval(points["gigpo/8"], scores["gigpo-update8"])
    assert_interval(points["gigpo/4/uniform"], scores["gigpo-update4"] - scores["uniform-update4"])
    for measure, ending in (
        ("final", "-update10"),
        ("greedy", "-update10-greedy"),
        ("one_update", ""),
    ):
        ours, uniform = scores[f"visible{ending}"], scores[f"uniform{ending}"]
        assert_interval(summary[f"visible/{measure}"], ours - uniform)
        assert float(summary[f"visible/{measure}"]["score"]) == pytest.approx(ours.mean())
        lead = scores[f"visible_shuffled{ending}"] - ours
        assert_interval(summary[f"visible_shuffled/{measure}/visible"], lead)
    assert_interval(summary["visible/area"], area("visible") - area("uniform"))
    assert float(summary["visible/area"]["score"]) == pytest.approx(area("visible").mean())
    assert_interval(summary["uniform/area"], area("uniform") - scores["base"])
    gain = scores["uniform-update10-greedy"] - scores["base-greedy"]
    assert_interval(summary["uniform/greedy"], gain)
    rates = [summary[row]["learning_rate"] for row in ("visible/final", "visible/one_update")]
    assert rates == ["0.005", "0.008"]

    early, late = (np.array([scores[arm + end] for arm in GAINS]).T for end in ("", "-update10"))
    correlations = [stats.spearmanr(*pair).statistic for pair in zip(early, late, strict=True)]
    assert_interval(summary["ranking"], correlations)
    assert {row_id: row["verdict"] for row_id, row in summary.items() if row["verdict"]} == {
        "uniform/final": "supported",
        "visible/final": "supported",
        "visible_shuffled/final": "contradicted",
        "ranking": "supported",
    }


def test_a_shuffle_of_its_own_kind_is_paired_with_its_arm(config):
    with (config / "arms.yaml").open("a") as arms:
        arms.write("moved: {shuffle_of: visible, shuffle: within_type}\n")
    curves = {"arms": ["visible", "moved", "shuffled"]}  # the last shuffles an arm that is absent
    study = load_study(config, {"scale": "laptop", "beyond": {"curves": curves}})
    assert target_settings.curves(study)["shuffles"] == {"moved": "visible"}


def test_a_diverged_run_is_left_out_and_allows_no_verdict(settings, scores, tmp_path):
    for name in ("visible-update8", "visible-update10", "visible-update10-greedy"):
        scores[name][0] = np.nan
    points, summary = tables(settings, scores, tmp_path)
    assert [points[f"visible/{update}"]["seeds"] for update in UPDATES] == ["8", "8", "7", "7"]
    for row in ("visible/final", "ranking"):
        assert (summary[row]["verdict"], summary[row]["seeds"]) == ("inconclusive", "7")
    assert "diverged" in summary["visible/area"]["note"]
    assert summary["uniform/final"]["verdict"] == "supported"


def test_the_figure_and_the_latex_survive_an_arm_that_always_diverges(settings, scores, tmp_path):
    for name in scores:
        if name.startswith("gigpo-"):
            scores[name][:] = np.nan
    _, summary = tables(settings, scores, tmp_path)
    TARGET.finish(Run(settings, {}), tmp_path / "out")
    latex = (tmp_path / "out/curves.tex").read_text(encoding="utf-8")
    assert f"{float(summary['visible_shuffled/area']['score']):.3f}" in latex
    assert r"visible\_shuffled" in latex
    assert (tmp_path / "out/curves.png").stat().st_size > 10_000
