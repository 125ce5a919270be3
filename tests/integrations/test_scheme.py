"""What a scheme is handed in any trainer, and what it is refused."""

import subprocess
import sys

import numpy as np
import pytest
from checkout import ROOT
from one_batch import EPISODES, as_rollout, workflow_credit

from turncredit.credit import turn_advantages
from turncredit.integrations import Scheme

ROLLOUTS = list(map(as_rollout, EPISODES))
COUNTS = [len(episode.turns) for episode in EPISODES]


def credit(scheme, reports, counts=COUNTS, control=None):
    rewards, tasks = ([rollout[name] for rollout in ROLLOUTS] for name in ("reward", "task"))
    return scheme.turn_advantages(rewards, tasks, counts, reports, control, seed=0)


def reporting(*names, **same):
    return [{name: rollout[name] for name in names} | same for rollout in ROLLOUTS]


@pytest.mark.parametrize(
    ("name", "track", "fields"),
    [
        *((name, "turn_rewards", ()) for name in ("uniform", "all_turns", "rloo", "dr_grpo")),
        *((name, "turn_rewards", ["turn_scores"]) for name in ("per_turn", "spike", "mt_grpo")),
        *((name, "terminal", ["calls"]) for name in ("visible", "writes", "all_calls")),
        ("per_user_turn", "turn_rewards", ["turn_scores", "calls"]),
        ("reward_to_go", "terminal", ()),
        ("mt_grpo", "terminal", ["turn_scores"]),
    ],
)
def test_a_built_in_scheme_gives_the_workflows_credit_from_the_least_that_it_needs(
    name, track, fields, tmp_path
):
    found = credit(Scheme(name, track=track), reporting(*fields))
    expected = workflow_credit(name, tmp_path, options={}, track=track)
    assert found == [pytest.approx(row) for row in expected]


def test_observations_and_verdicts_reach_the_scheme():
    seen = [[("hall", "cellar")[turn % 2] for turn in range(count)] for count in COUNTS]
    given = {"observations": seen, "success": [r["reward"] > 0.2 for r in ROLLOUTS]}
    reports = reporting("turn_scores")
    for index, report in enumerate(reports):
        report |= {name: column[index] for name, column in given.items()}
    rewards, scores, tasks = ([r[n] for r in ROLLOUTS] for n in ("reward", "turn_scores", "task"))
    expected = turn_advantages(rewards, scores, "proxmo", groups=tasks, scores="per_turn", **given)
    assert credit(Scheme("proxmo"), reports) == [pytest.approx(row) for row in expected]


def test_running_totals_give_the_credit_of_turn_scores():
    totals = [{"progress": np.cumsum(r["turn_scores"]), "turn_scores": []} for r in ROLLOUTS]
    expected = credit(Scheme("per_turn"), reporting("turn_scores"))
    assert credit(Scheme("per_turn"), totals) == [pytest.approx(row) for row in expected]


def test_a_dropped_episode_still_counts_in_its_group():
    for name, reports in (("uniform", reporting()), ("mt_grpo", reporting("turn_scores"))):
        whole, found = (
            credit(Scheme(name), reports),
            credit(Scheme(name), reports, [0, *COUNTS[1:]]),
        )
        assert found[1:] == [pytest.approx(row) for row in whole[1:]]


def test_a_file_may_annotate_and_import_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "neighbour_of_a_scheme.py").write_text("FACTOR = 2")
    (tmp_path / "mine.py").write_text(
        "from neighbour_of_a_scheme import FACTOR\n"
        "annotate = lambda batch: [[len(batch.episodes)] * len(e.turns) for e in batch.episodes]\n"
        "credit = lambda group: [FACTOR * notes for notes in group.annotations]\n"
    )
    found = credit(Scheme(tmp_path / "mine.py"), reporting())
    assert [row.tolist() for row in found] == [[24] * count for count in COUNTS]


NAMES_ONLY = [{"calls": [[{"name": "f"}]] * count} for count in COUNTS]


@pytest.mark.parametrize(
    ("scheme", "reports", "message"),
    [
        ("per_turn", reporting(), "needs `turn_scores` or `progress`"),
        ("per_turn", reporting(turn_scores=[]), "needs `turn_scores` or `progress`"),
        ("visible", reporting("turn_scores"), "needs `kinds` or `calls`"),
        ("visible", NAMES_ONLY, "needs `calls` with `write`"),
        ("gigpo", reporting("turn_scores"), "needs `observations`"),
        ("light_failures", reporting(), "needs `success`"),
        ("light_failures", [{"success": True}, *reporting()[1:]], "episode 1: expected a success"),
        ("policy_gradient", reporting(), "reads Turn.sampled_ids"),
        (ROOT / "examples/schemes/surprise.py", reporting(), "line 13: .*reads Batch.policy"),
        ("per_turn", reporting(turn_scores=[0] * 9), "episode 0: .* an entry for each of its"),
        ("per_turn", [{}, *reporting("turn_scores")[1:]], "episode 0: expected a number a turn"),
        ("per_turn", reporting(turn_scores=[np.nan]), "episode 0: expected a number a turn"),
        ("per_turn", reporting("turn_scores", progress=[1]), "but not both"),
        ("visible", reporting("calls", kinds=["chat"]), "but not both"),
        ("visible", [{}, *reporting("calls")[1:]], "episode 0: `calls` needs an entry"),
        ("visible", [{"calls": ["f"] * count} for count in COUNTS], "a list of `Call` for each"),
    ],
)
def test_a_scheme_that_needs_more_than_it_was_given_is_refused(scheme, reports, message):
    with pytest.raises(ValueError, match=message):
        credit(Scheme(scheme), reports)


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("per_trun", {}, "unknown scheme 'per_trun'"),
        ("oracle", {}, "gold calls"),
        (ROOT / "src/turncredit/wording.py", {}, "wording.py defines no function credit"),
        ("per_turn", {"no_progress": "first"}, "unknown no_progress"),
        ("per_turn", {"track": "final"}, "unknown track"),
        ("per_turn", {"aggregation": "mean"}, "unknown aggregation"),
    ],
)
def test_a_faulty_scheme_is_refused_before_training(source, settings, message, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(ValueError, match=message):
        Scheme(source, **settings)


def test_the_package_imports_no_library_but_numpy():
    script = """
import sys
before = set(sys.modules)
import turncredit.integrations
print(*{name.split(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
"""
    names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name for name in names if "cython" not in name} == {"numpy", "turncredit"}
