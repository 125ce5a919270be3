"""The field's schemes, each on an example that is worked by hand, and the controls."""

from dataclasses import replace
from math import exp, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import call, episode_with

from turncredit.credit import Batch, Group, effective_turns, gini, normalise
from turncredit.credit.assign import CreditRule, annotate_batch, assign_credit, rewards_of
from turncredit.credit.critic import predictions
from turncredit.credit.schemes import gae, gigpo, light_failures, mt_grpo, oracle, proxmo, rudder

MODULES = {"gae": gae, "rudder": rudder}
FIELD = ("gigpo", "mt_grpo", "proxmo", "rudder", "gae", "rloo", "dr_grpo")


def with_turns(episode, **columns):
    rows = (
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    )
    return replace(
        episode, turns=tuple(replace(t, **r) for t, r in zip(episode.turns, rows, strict=True))
    )


def group_of(*episodes, annotations=()):
    rewards = rewards_of(episodes, "support")
    return Group(episodes, rewards, normalise(rewards), [np.array(a, float) for a in annotations])


def credit(scheme, episodes, *controls):
    module, batch = MODULES.get(scheme), Batch(episodes, rewards_of(episodes, "support"))
    rule = CreditRule("support", scheme, "spread", controls)
    credits = assign_credit(episodes, rule, None, annotate_batch(batch, module) if module else ())
    return [c.turn_advantages for c in credits]


def close(*rows):
    return [pytest.approx(row, abs=1e-4) for row in rows]


@pytest.mark.parametrize(
    ("scheme", "expected"), [("rloo", [0.75, 0, -0.75]), ("dr_grpo", [0.5, 0, -0.5])]
)
def test_the_other_baselines(scheme, expected):
    episodes = [episode_with([0, reward]) for reward in (1, 0.5, 0)]
    assert credit(scheme, episodes) == close(*([value] * 2 for value in expected))


def test_light_failures_goes_by_the_verdict_and_not_by_the_sign():
    """The second episode failed with an advantage above 0. A is 1, 1, -1 and -1."""
    won, nearly = episode_with([0, 1]), replace(episode_with([1]), success=False)
    group = group_of(won, nearly, episode_with([0, 0]), episode_with([]))
    assert [e.success for e in group.episodes] == [True, False, False, False]
    assert light_failures.credit(group) == close([1, 1], [0.1], [-0.1, -0.1], [])
    assert light_failures.credit(group, weight=0.5) == close([1, 1], [0.5], [-0.5, -0.5], [])


def test_gigpo():
    """Both win, so A is 0, but the first needs a turn less."""
    quick = with_turns(episode_with([0, 1]), context=["start", "hall"])
    slow = with_turns(episode_with([0, 0, 1]), context=["start", "cellar", "hall"])
    # From `start` Q is 0.95 and 0.9025; from `hall` both are 1; `cellar` is seen once.
    assert gigpo.credit(group_of(quick, slow)) == close([1, 0], [-1, 0, 0])
    assert gigpo.diagnostics(group_of(quick, slow)) == {"states_seen_once": 1 / 3}
    lost = with_turns(episode_with([0, 0]), context=["start", "hall"])
    assert gigpo.credit(group_of(quick, lost), omega=0.5) == close([1.5, 1.5], [-1.5, -1.5])
    # The same words, after another change of state, are another state.
    moved = with_turns(lost, state_hash=["moved", "moved"])
    assert gigpo.credit(group_of(quick, moved)) == close([2, 1], [-2, -1])


def test_mt_grpo():
    """A is ±1. Turn 1 gives ∓1, turn 2 ±1, and turn 3 is one episode's alone."""
    found = mt_grpo.credit(group_of(episode_with([0, 1, 1]), episode_with([0.5, 0.5])))
    assert found == close([1 - 1 + 1, 1 + 1, 1], [-1 + 1 - 1, -1 - 1])


def test_proxmo():
    won = with_turns(episode_with([1]), context=["red door"])
    lost = with_turns(episode_with([0]), context=["Red box"])
    rare = 1 + log(3 / 2)  # the weight of a word that one of the two texts has
    other = exp((1 / (1 + rare**2)) / 0.5)
    step = other / (other + exp(1 / 0.5))
    broadcast = [0.5 * (1 + 0.1 * (1 / (1 + exp(-sign * 0.5**4)) - 0.5)) for sign in (1, -1)]
    found = proxmo.credit(group_of(won, lost), tau=0.5)
    assert found == [pytest.approx([broadcast[0] + step]), pytest.approx([-broadcast[1] - step])]


def test_return_decomposition_and_gae():
    group = group_of(episode_with([0, 0.5, 1]), annotations=[[0.4, 0.7, 0.6, 0.9]])
    assert rudder.credit(group) == close([0.3, -0.1, 0.3 + 0.1])
    deltas = [0 + 0.7 - 0.4, 0.5 + 0.6 - 0.7, 0.5 + 0 - 0.6]
    expected = [deltas[0] + deltas[1] / 2 + deltas[2] / 4, deltas[1] + deltas[2] / 2, deltas[2]]
    assert gae.credit(group, decay=0.5) == close(expected)


def decided_by_the_second_call(task, fails):
    calls = [(call("look"),), (call("open", error=fails),), (call("look"),), ()]
    return with_turns(episode_with([0, 0, 0, 1 - fails], task=task), calls=calls)


@pytest.mark.parametrize("scheme", MODULES)
def test_a_critic_finds_the_turn_that_decides(scheme):
    episodes = [decided_by_the_second_call(f"t{n // 2}", n % 2) for n in range(200)]
    won, lost = credit(scheme, episodes)[:2]
    assert (won[1], lost[1]) == pytest.approx((0.5, -0.5), abs=0.06)
    assert np.abs([won[2:], lost[2:]]).max() < 0.06


def test_a_critic_never_sees_the_task_that_it_scores():
    episodes = [decided_by_the_second_call(f"t{n // 2}", n % 2) for n in range(8)]
    targets = [np.full(5, e.support) for e in episodes]
    before = predictions(episodes, targets)
    after = predictions(episodes, [targets[0] + 9, *targets[1:]])
    assert np.array_equal(before[:2], after[:2])
    assert not np.allclose(before[2], after[2])


GOLD = [("find", {"name": "a"}), ("read", {"id": 1}), ("write", {"id": 1})]


def attempt(reward, *calls):
    turns = [*((call(*made),) for made in calls), ()]
    return with_turns(episode_with([0] * len(calls) + [reward]), calls=turns)


def test_the_oracle_labels_each_gold_call():
    episodes = [
        attempt(1, GOLD[0], ("read", {"id": 7}), GOLD[1], GOLD[2]),
        attempt(0, GOLD[0], ("read", {"id": 2})),
    ]
    labels = oracle.annotate(Batch(episodes, np.array([1, 0]), gold_calls=lambda task: GOLD))
    assert [rows.tolist() for rows in labels] == [
        [[0, 1], [2, 1], [3, 1]],
        [[0, 1], [1, 0], [2, 0]],
    ]
    group = group_of(*episodes, annotations=labels)
    assert oracle.credit(group, 0.0) == close([0, 0, 0, 1, 0], [0, 0, -1])
    assert oracle.credit(group, 1.0) == close([0, 0, 0.5, 0.5, 0], [0, -0.5, -0.5])
    # Two steps of three: the read's own signal, and a third of A on the write.
    assert oracle.credit(group, 0.6, "first") == close([0, 0, 0.75, 0.25, 0], [0, -0.75, -0.25])


progressions = st.lists(st.sampled_from([0, 0, 0.25, 0.5, 1]), max_size=7)
batches = st.lists(st.tuples(st.sampled_from("ab"), progressions), min_size=1, max_size=7).map(
    lambda rows: [
        with_turns(
            episode_with(progress, task=task, replicate=index),
            context=[f"room{turn % 3}" for turn in range(len(progress))],
            calls=[(call("look"),) * (turn % 2) for turn in range(len(progress))],
        )
        for index, (task, progress) in enumerate(rows)
    ]
)


@given(batches, st.sampled_from(FIELD))
def test_the_controls_keep_what_they_should(episodes, scheme):
    episodes = [*episodes, episode_with([1], task="for the critics")]
    arms = (
        credit(scheme, episodes, *c)
        for c in ([], ["shuffle"], ["shuffle_within_type"], ["flatten"])
    )
    for own, shuffled, within, flat in zip(*arms, strict=True):
        assert sorted(own) == sorted(shuffled)
        assert (sorted(own[::2]), sorted(own[1::2])) == (sorted(within[::2]), sorted(within[1::2]))
        assert (flat.sum(), len(set(flat))) == (pytest.approx(own.sum()), min(len(own), 1))


def test_a_shuffle_moves_the_step_term_and_leaves_the_broadcast_one():
    episodes = [episode_with([0, 0.5, 0.5, 1], replicate=n) for n in range(9)] + [
        episode_with([0] * 4)
    ]
    own, shuffled = (np.array(credit("mt_grpo", episodes, *c)) for c in ([], ["shuffle"]))
    broadcast = normalise([1] * 9 + [0])[:, None]
    assert np.sort(shuffled - broadcast) == pytest.approx(np.sort(own - broadcast))
    assert not np.allclose(own, shuffled)


def test_concentration():
    assert (effective_turns([0, -3, 0, 0]), gini([0, -3, 0, 0])) == (1, 0.75)
    assert (effective_turns([2, -2, 2, 2]), gini([2, -2, 2, 2])) == (4, 0)
    assert effective_turns([1, 2]) == pytest.approx(9 / 5)
    assert effective_turns([0, 0]) is gini([]) is None
