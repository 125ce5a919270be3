"""A scheme's effect is put down to the right reason, from its credit to the trial's row."""

import json
import zlib
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from samples import episode_with

from turncredit.credit.assign import CreditRule, assign_credit, groups_in, scheme_module
from turncredit.credit.profile import PROFILE_FILE, summarise_credit, write_profile
from turncredit.results.csv_file import parse_rows
from turncredit.results.experiment import Results, Run
from turncredit.results.scheme_test import SchemeSettings, scheme_table
from turncredit.results.scheme_views import summarise_schemes
from turncredit.settings.arms import Arm
from turncredit.settings.beyond import with_controls
from turncredit.settings.description import Described, arm_settings
from turncredit.settings.study import StatisticsSettings
from turncredit.user_code import is_user_file, load_keyed, read_sources

SEEDS = ["1", "2", "3", "4"]
FAILURES_LESS = """
def credit(group):
    pairs = zip(group.episodes, group.advantages)
    return [[a if e.success else a / 10] * len(e.turns) for e, a in pairs]
"""
# Two successes of 3 turns, and three failures of 7, of which one makes some progress.
PROGRESS = [[0, 0.5, 1], [0, 0, 1], [0] * 7, [0] * 7, [0] * 6 + [0.25]]


def trial(scheme, folder):
    """Assign each arm's credit as the workflow does, and give the trial's settings and results.

    A made-up score rises with the share of credit on the successes. It also has a term that
    changes with any bit of the advantages, as a trained model's sampled score may.
    """
    tested = with_controls({}, {"mine": Arm("support", scheme)})
    scores, training, inputs = {("success", "base"): {s: {"t": 0.3} for s in SEEDS}}, {}, {}
    for name, arm in tested.arms.items():
        if is_user_file(arm.scheme):
            module = load_keyed(arm.scheme, read_sources(arm.scheme).digests)
        else:
            module = import_module(scheme_module(arm.scheme))
        rule = CreditRule(arm.reward, arm.scheme, "spread", controls=arm.controls)
        for seed in SEEDS:
            episodes = [
                replace(episode_with(progress, replicate=n), seed=int(seed))
                for n, progress in enumerate(PROGRESS)
            ]
            credits = assign_credit(episodes, rule, module)
            out = inputs[f"credit/trial/{name}/{seed}"] = folder / f"{name}-{seed}"
            out.mkdir()
            write_profile(credits, groups_in(episodes, rule), module, out)
            values = np.concatenate([credit.turn_advantages for credit in credits])
            chance = zlib.crc32(seed.encode() + values.tobytes()) / 2**32 / 100
            score = float(abs(values[:6]).sum() / abs(values).sum()) / 2 + chance
            scores.setdefault(("success", name), {})[seed] = {"t": score}
            training[name, seed] = {"kl": 0.01, "diverged": False, "gradient_norms": [1.0]}
            training[name, seed] |= summarise_credit(credits)
    described = Described(
        **{"policy": "made up", "benchmark": "bfcl", "generated": True, "seeds": SEEDS},
        **{"arms": list(tested.arms), "no_progress": {}, "settings": {}},
        arm_settings={name: arm_settings(arm) for name, arm in tested.arms.items()},
    )
    settings = SchemeSettings(
        scale="tiny",
        experiments=[("trial", described)],
        metric="success",
        statistics=StatisticsSettings(bootstrap_draws=10, seed=0),
        controls=list(tested.controls.items()),
        registration={"plan": None, "exploratory": {}},
    )
    results = Results("tiny", "trial", "", SEEDS, described.arms, scores, training, "turn", {})
    return Run(settings, inputs), replace(results, settings={"held_out_set": 0})


def row_of(run, results):
    (row,) = parse_rows(scheme_table(run, results))
    return row


@pytest.mark.parametrize("scheme", ["light_failures", "mine.py"])
def test_weighting_failures_less_is_episode_weighting_alone(scheme, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FAILURES_LESS)
    row = row_of(*trial(scheme, tmp_path))
    assert float(row["episode_weighting_low"]) > 0
    assert row["episode_weighting"] == row["estimate"]
    for part in ("coverage", "targeting"):
        assert [row[part + end] for end in ("", "_low", "_high")] == ["0"] * 3
    assert row["verdict"] == "inconclusive"
    names = [
        f"{arm}budget_on_{kind}" for arm in ("", "uniform_") for kind in ("successes", "failures")
    ]
    assert [float(row[name]) for name in names] == pytest.approx([3, 0.7, 3, 7])
    (shown,) = summarise_schemes([row])
    assert "is 3.00 on successes and 0.70 on failures. Uniform's is 3.00 and 7.00" in shown.footnote
    label, scores, _ = shown.rows[1]
    assert label.strip() == "episode weighting: all turns − uniform"
    assert scores == f"{float(row['score']):.3f} − {float(row['uniform_score']):.3f}"


def test_the_trial_counts_the_episodes_without_progress_and_its_scores_give_its_parts(tmp_path):
    row = row_of(*trial("per_turn", tmp_path))
    assert float(row["no_progress_episodes"]) == 2 / 5
    assert "40% of its episodes fell back" in next(summarise_schemes([row])).footnote
    scores = [float(row[f"{role}score"]) for role in ("uniform_", "all_turns_", "shuffled_", "")]
    parts = [float(row[part]) for part in ("episode_weighting", "coverage", "targeting")]
    assert np.diff(scores) == pytest.approx(parts)
    assert all(parts)


def test_a_profile_of_format_1_still_opens(tmp_path):
    run, results = trial("per_turn", tmp_path)
    for file in tmp_path.glob(f"*/{PROFILE_FILE}"):
        kept = {k: v for k, v in json.loads(file.read_text()).items() if "budget_on" not in k}
        file.write_text(json.dumps(kept | {"format": "credit/1"}))
    row = row_of(run, results)
    assert (float(row["budget"]), row["budget_on_failures"]) == (pytest.approx(1), "")
