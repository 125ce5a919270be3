"""The public library, as another trainer uses it."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from checkout import ROOT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from turncredit.credit import Call, split, spread_to_tokens, turn_advantages
from turncredit.density import verifier_density
from turncredit.statistics import compare, judge_scheme

PROGRESS = [[0, 0.25, 1], [0, 0], [0, 1], [0, 1]]
REWARDS, GROUPS = [1, 0, 1, 1], [7, 7, 8, 8]


def test_it_imports_no_torch_and_offers_the_names_that_the_docs_list():
    script = """
import json, sys
from turncredit import credit, density, environment, statistics
print(json.dumps([name for m in (credit, density, environment, statistics) for name in m.__all__]))
sys.exit(bool({"torch", "transformers", "snakemake"} & sys.modules.keys()))
"""
    names = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    docs = "".join((ROOT / "docs" / f"{n}.md").read_text("utf-8") for n in ("own-data", "models"))
    assert len(names) > 20
    assert [name for name in names if f"`{name}" not in docs] == []


def test_turn_advantages_from_arrays():
    found = turn_advantages(REWARDS, PROGRESS, "per_turn", groups=np.array(GROUPS))
    expected = [[0, 0.25, 0.75], [-0.5, -0.5], [0, 0], [0, 0]]
    assert found == [pytest.approx(row, abs=1e-5) for row in expected]
    kinds = [["write", "read", "chat"], ["chat", "write"], ["chat"] * 2, ["chat"] * 2]
    visible = turn_advantages(REWARDS, PROGRESS, "visible", groups=GROUPS, kinds=kinds)
    assert visible[:2] == [pytest.approx(row, abs=1e-5) for row in ([1, 0, 0], [0, -1])]
    own = turn_advantages([1, 0], [[0, 1], [0]], lambda group: [[1, 3], None], control="flatten")
    assert own == [pytest.approx([2, 2]), pytest.approx([-1], abs=1e-5)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scheme": "visible"}, "needs `kinds`"),
        ({"scheme": "gigpo"}, "needs `observations`"),
        ({"scheme": "oracle"}, "gold calls"),
        ({"scheme": "../per_turn"}, "unknown scheme"),
        ({"no_progress": "sprad"}, "unknown no_progress"),
        ({"scheme": "rudder"}, "needs at least two"),
        ({"scheme": "per_turn", "options": {"gamma": 1}}, "unexpected keyword"),
        ({"scheme": lambda group: [split(1, [2, -1, 0])]}, "weights of 0 or more, but got -1"),
        ({"groups": [1]}, "`groups` has 1 episodes"),
        ({"rewards": [1, None, 1, 1]}, "episode 1"),
        ({"rewards": np.ma.masked_equal([1, -1, 1, 1], -1)}, "episode 1: expected one finite"),
        ({"rewards": [1e308, 0, 1, 1]}, "episode 0: expected one finite reward"),
        ({"rewards": np.eye(4)}, "episode 0: expected one finite reward"),
        *(
            ({"groups": ["a", "a", gap, gap]}, "episode 2: its group is missing")
            for gap in (None, np.nan, pd.NA, pd.NaT, "")
        ),
        ({"groups": np.ma.masked_equal([7, 7, -1, -1], -1)}, "episode 2: its group is missing"),
        ({"scheme": "per_user_turn"}, "needs `kinds`"),
        ({"scheme": "gae", "groups": GROUPS}, "needs `kinds`"),
        ({"control": "shuffle_within_type"}, "needs `kinds`"),
        ({"scheme": "policy_gradient"}, "reads Turn.sampled_ids, so it cannot run on arrays"),
        ({"calls": [[[]] * 3, [[], ["get"]], [[]] * 2, [[]] * 2]}, "1: `calls` needs a list of"),
        ({"observations": [["a"] * 3, None, None, None]}, "1: `observations` needs an entry"),
        ({"success": [1, 0.5, 1, 1]}, "episode 1: expected a success of 0 or 1"),
        ({"groups": dict(enumerate(GROUPS))}, "`groups` must be a sequence"),
        ({"scheme": "per_turn", "progress": [[0.5, 0.5], [0], [1], [1]]}, "adds up to it"),
        ({"scheme": "all_turns", "progress": [[0, 1], [0, 0], [1, 0], [1, 0]]}, "2: .* padding"),
        ({"scheme": "per_turn", "progress": [[0, 1], [0, -100], [0, 1], [0, 1]]}, "1: .* padding"),
        ({"kinds": [["chat"]] * 4}, "episode 0"),
        ({"kinds": [["chat"] * 3, *[["read", "call"]] * 3]}, "1: `kinds` needs chat, read or"),
        ({"observations": [["a"] * 3, *[["a", None]] * 3]}, "1: `observations` needs a text"),
        ({"scheme": lambda group: [[1]] * 4}, "3 finite advantages .* replicate 0"),
    ],
)
def test_faulty_arrays_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        turn_advantages(**{"rewards": REWARDS, "progress": PROGRESS} | changes)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4), st.floats(-9, 9)), max_size=6))
def test_spreading_equals_a_plain_loop(turns):
    mask, plain, means = [], [], []
    for number, (gap, length, value) in enumerate(turns, start=1):
        mask += [0] * gap + [number] * length
        plain += [0] * gap + [value] * length
        means += [0] * gap + [value / length] * length
    values = [[value for *_, value in turns]]
    assert spread_to_tokens(values, [[*mask, 0]]).tolist() == [[*plain, 0]]
    assert spread_to_tokens(values, [[*mask, 0]], mean_over_turn=True).tolist() == [[*means, 0]]


def test_a_mask_with_other_turns_is_refused():
    assert spread_to_tokens([[2, 3]], [[True, False, True, True]]).tolist() == [[2, 0, 3, 3]]
    with pytest.raises(ValueError, match="episode 0: its mask has 1 turns"):
        spread_to_tokens([[2, 3]], [[0, 1, 1, 1]])


@given(st.lists(st.tuples(st.integers(1, 5), st.booleans()), min_size=1), st.booleans())
def test_a_numbered_mask_may_have_holes_and_lose_turns(tokens, mean):
    mask = [turn * is_kept for turn, is_kept in sorted(tokens, key=lambda token: token[0])]
    expected = [turn and 10 * turn / (mask.count(turn) if mean else 1) for turn in mask]
    values = [[10, 20, 30, 40, 50]]
    found = spread_to_tokens(values, [mask], mean_over_turn=mean, numbered=True)
    assert found.tolist() == [expected]
    if max(mask) > 1:
        assert spread_to_tokens(values, [mask], mean_over_turn=mean).tolist() == [expected]


def test_marks_that_only_tell_turns_apart_are_read_as_runs_on_request():
    assert spread_to_tokens([[5, 6, 7]], [[1, 2, 1]], numbered=False).tolist() == [[5, 6, 7]]


def blame_failed_calls(group):
    return [
        split(advantage, [any(call.error for call in turn.calls) for turn in episode.turns])
        for episode, advantage in zip(group.episodes, group.advantages, strict=True)
    ]


def test_a_scheme_gets_the_calls_that_were_passed_and_is_refused_those_that_were_not():
    arguments = [1, 0], [[0, 1], [0, 0]], blame_failed_calls
    worked, failed = (Call("get", "{}", "", error, write=False) for error in (False, True))
    found = turn_advantages(*arguments, calls=[[[worked], []], [[worked], [worked, failed]]])
    assert found == [pytest.approx(row, abs=1e-5) for row in ([0.5, 0.5], [0, -1])]
    with pytest.raises(ValueError, match=r"reads Turn\.calls, so it needs `kinds` or `calls`"):
        turn_advantages(*arguments, observations=[["a", "b"], ["a", "Error"]])
    with pytest.raises(ValueError, match=r"reads Call\.error, so it needs `calls`"):
        turn_advantages(*arguments, kinds=[["read", "chat"], ["read", "read"]])


@pytest.mark.parametrize("field", ["text", "context", "state_hash", "parse_error", "logprobs"])
def test_no_field_of_a_turn_has_a_silent_default(field):
    def scheme(group):
        return [[bool(getattr(turn, field)) for turn in e.turns] for e in group.episodes]

    with pytest.raises(ValueError, match=f"reads Turn.{field}, so it"):
        turn_advantages(REWARDS, PROGRESS, scheme)


def test_a_scheme_can_print_a_group_from_arrays():
    assert turn_advantages([1], [[1]], lambda group: [["Episode" in repr(group)]]) == [[1]]


def test_success_is_not_guessed_from_a_shaped_reward():
    def scheme(group):
        return [[episode.success] for episode in group.episodes]

    assert turn_advantages([1, 0], [[1], [0]], scheme) == [[1], [0]]
    assert turn_advantages([0.9, 2], [[0.9], [2]], scheme, success=[True, False]) == [[1], [0]]
    with pytest.raises(ValueError, match="needs `success`"):
        turn_advantages([0.9, 2], [[0.9], [2]], scheme)


def test_an_episode_that_the_trainer_dropped_gets_zeros():
    spread = spread_to_tokens([[2, 3], [4, 5]], [[0, 0, 0], [1, 0, 1]], mean_over_turn=True)
    assert spread.tolist() == [[0, 0, 0], [4, 0, 5]]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([[1, 0, 1, 0.5, 1]], "not 0.5"),  # weights
        ([[-100, 17, -100, 0, 0]], "not -100"),  # labels
        ([[1, 0, 1, np.nan, 1]], "expected a row of the mask"),
        ([[1, 0, 4]], "does not number the turns"),
        ([[1, 2, 3, 0, 0], [1, 0, 1, 0, 1]], "episode 1: .* numbered=True or numbered=False"),
        ([[3, 2, 1]], "does not number the turns"),
        ([[[1, 2, 3]]], "expected a row of the mask"),
        ([[1, 2, 3], [0]], "episode 1: pad the rows"),
    ],
)
def test_a_mask_that_could_mislead_is_refused(mask, message):
    with pytest.raises(ValueError, match=message):
        spread_to_tokens([[2, 3, 4]] * len(mask), mask)


def series(values):
    """As a sorted or filtered data frame leaves it."""
    return pd.Series(values, index=[2, 0, 3, 1])


def tensor(values):
    return torch.tensor(values, dtype=torch.bfloat16, requires_grad=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"rewards": series(REWARDS), "progress": series(PROGRESS), "groups": series(GROUPS)},
        {"rewards": tensor(REWARDS), "progress": list(map(tensor, PROGRESS))},
        {"groups": torch.tensor(GROUPS), "seed": np.int64(0)},
        {"groups": [7, 7.0, "7", "7"]},
        {"groups": np.pad(np.array(GROUPS)[:, None], [(0, 0), (600, 600)])},  # long prompts' ids
        {"progress": [[0, 0.25, 0.75], [0, 0], [0, 1], [0, 1]], "scores": "per_turn"},
    ],
)
def test_a_trainers_own_containers_give_the_credit_of_lists(changes):
    given = {"rewards": REWARDS, "progress": PROGRESS, "groups": GROUPS} | changes
    found = turn_advantages(scheme="per_turn", **given)
    mask = tensor([[1, 2, 3], [1, 0, 1], [1, 2, 0], [0, 0, 0]])
    expected = [[0, 0.25, 0.75], [-0.5, 0, -0.5], [0, 0, 0], [0, 0, 0]]
    assert spread_to_tokens(found, mask) == pytest.approx(np.array(expected), abs=1e-5)


def test_progress_that_ends_elsewhere_is_refused_until_the_caller_has_said():
    arguments = [1, 0], [[0.2] * 4, [0, 0]], "per_turn"
    for scores, shares in [("cumulative", [1, 0, 0, 0]), ("per_turn", [0.25] * 4)]:
        assert turn_advantages(*arguments, scores=scores)[0] == pytest.approx(shares, abs=1e-5)
    with pytest.raises(ValueError, match="episode 0: its progress does not end at its reward"):
        turn_advantages(*arguments)


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (np.ma.masked_equal([1, 2, -1, 4], -1), "row 2 has a missing score"),
        ([1, 1e308, 3, 4], "row 1 .* beyond"),
        (series([1, 2, 3, 4]), "labels are in two orders"),
        (pd.Series([1, 2, 3, 4], [0, 1, 2, 5]), "only one arm has the labels 3, 5"),
        (pd.Series([1, 2, 3, 4], [0, 0, 1, 1]), "one row a seed"),
        (pd.Series({(s, t): 1 for s in (0, 1) for t in "ab"}), "one row a seed"),
        (pd.DataFrame({"seed": range(4), "a task": 1}), "would count as a task"),
        ({0: 1, 1: 2, 2: 3, 3: 4}, "expected two arrays"),
    ],
)
def test_scores_that_would_be_misread_are_refused(arm, message):
    with pytest.raises(ValueError, match=message):
        compare(arm, pd.Series([0, 0, 0, 0]))


def test_the_advice_on_series_of_other_seeds_pairs_the_shared_ones():
    arm, against = pd.Series({7: 0.5, 8: 0.9, 9: 0.7}), pd.Series({9: 0.4, 6: 0.1, 7: 0.4})
    assert compare(*arm.align(against, join="inner")).estimate == pytest.approx(0.2)


def test_density_from_arrays():
    found = verifier_density([[0, 1], [0.5, 1], [0, 1], [0, 0]], [4, 8, 6, 99], [1, 1, 1, 0])
    assert found.value == 1 / 6
    assert found.interval == (1 / 6, 1 / 4)
    assert verifier_density([[0]], [3], [False]) is None


def test_a_scheme_must_beat_both_and_its_parts_add_up():
    uniform, flat, shuffled, scheme = np.random.default_rng(0).normal(0, 0.01, (4, 12, 5))
    test = stats.ttest_rel(scheme.mean(axis=1), uniform.mean(axis=1))
    assert compare(scheme, uniform).ci95 == pytest.approx(tuple(test.confidence_interval()))
    for lead, shuffles_lead, verdict in [
        (0.1, 0, "supported"),
        (0.1, 0.1, "inconclusive"),
        (0.1, 0.2, "contradicted"),
        (-0.1, -0.2, "contradicted"),
    ]:
        result = judge_scheme(
            scheme + lead, uniform=uniform, all_turns=flat, shuffled=shuffled + shuffles_lead
        )
        parts = result.episode_weighting, result.coverage, result.targeting
        assert result.verdict == verdict
        assert sum(part.estimate for part in parts) == pytest.approx(result.effect.estimate)
    with pytest.raises(ValueError, match="row 1 has a missing score"):
        compare([1, np.nan], [0, 0])


def test_series_are_not_paired_against_their_labels():
    rewards = pd.Series([1.0, 0.0], index=["x", "y"])
    progress = pd.Series([[0, 0], [0, 0, 1]], index=["y", "x"])
    with pytest.raises(ValueError, match="labels differ"):
        turn_advantages(rewards, progress)
    assert list(map(len, turn_advantages(rewards, progress[rewards.index]))) == [3, 2]


def test_a_group_of_several_parts_needs_them_all():
    with pytest.raises(ValueError, match="episode 1: its group is missing"):
        turn_advantages([1, 0], [[1], [0]], groups=[("shop", 1), ("shop", None)])
