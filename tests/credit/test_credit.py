from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import call, episode_with

from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.credit.group import normalise
from turncredit.credit.profile import summarise_credit
from turncredit.credit.schemes import per_turn

ARMS = ("binary", "uniform", "ternary", "per_turn", "shuffled", "all_turns")
RULES = ("spread", "last", "drop")

supports = st.sampled_from([0.0, 0.0, 1.0]) | st.fractions(0, 1, max_denominator=30).map(float)
progressions = st.lists(supports, min_size=1, max_size=12)
groups = st.lists(progressions, min_size=1, max_size=8).map(
    lambda group: [episode_with(progress, replicate=i) for i, progress in enumerate(group)]
)


@pytest.fixture(scope="module")
def credit(laptop):
    """An arm as config/arms.yaml declares it."""

    def credit(name, episodes, no_progress="spread"):
        arm = laptop.arms[name]
        return assign_credit(
            episodes, CreditRule(arm.reward, arm.scheme, no_progress, arm.controls)
        )

    return credit


@given(
    groups,
    st.sampled_from(["per_turn", "shuffled", "all_turns", "reward_to_go"]),
    st.sampled_from(RULES),
)
def test_matched_arms_spend_exactly_the_budget(credit, group, arm, rule):
    for episode in credit(arm, group, rule):
        budget = 0 if rule == "drop" and episode.no_progress else abs(episode.advantage)
        assert np.abs(episode.turn_advantages).sum() == pytest.approx(budget, rel=1e-12, abs=0)
        assert (episode.turn_advantages * episode.advantage >= 0).all()


@given(groups, st.sampled_from(RULES))
def test_a_shuffle_keeps_the_values(credit, group, rule):
    pairs = zip(credit("per_turn", group, rule), credit("shuffled", group, rule), strict=True)
    for original, shuffled in pairs:
        assert sorted(shuffled.turn_advantages) == sorted(original.turn_advantages)


@given(st.lists(progressions, min_size=1, max_size=8), supports, st.sampled_from(ARMS))
def test_a_constant_group_gives_zeros(credit, starts, final, arm):
    group = [episode_with([*start, final], replicate=i) for i, start in enumerate(starts)]
    for rule in RULES:
        assert not any(episode.turn_advantages.any() for episode in credit(arm, group, rule))


@given(groups, groups, st.sampled_from(ARMS), st.randoms())
def test_credit_depends_on_the_tasks_own_group_alone(credit, group, others, arm, random):
    mixed = group + [replace(episode, task_id="other") for episode in others]
    random.shuffle(mixed)
    found = {(c.task_id, c.replicate): c.turn_advantages for c in credit(arm, mixed)}
    assert list(found) == [(episode.task_id, episode.replicate) for episode in mixed]
    for alone in credit(arm, group):
        assert found["task", alone.replicate] == pytest.approx(alone.turn_advantages, abs=1e-9)


def test_a_shuffle_lands_on_every_turn_alike(credit):
    batch = [episode_with([0, 0, 0, i % 2], replicate=i) for i in range(2000)]
    spikes = Counter(c.turn_advantages.argmax() for c in credit("shuffled", batch) if c.reward)
    assert [spikes[turn] / 1000 for turn in range(4)] == pytest.approx([0.25] * 4, abs=0.05)


@pytest.mark.parametrize(
    ("arm", "rule", "winner", "loser"),
    [
        ("binary", "spread", [0, 0, 0, 0], [0, 0]),
        ("uniform", "spread", [1, 1, 1, 1], [-1, -1]),
        ("all_turns", "spread", [1 / 4] * 4, [-1 / 2] * 2),
        ("per_turn", "spread", [0, 1 / 3, 0, 2 / 3], [-1 / 2] * 2),
        ("per_turn", "last", [0, 1 / 3, 0, 2 / 3], [0, -1]),
        ("per_turn", "drop", [0, 1 / 3, 0, 2 / 3], [0, 0]),
    ],
)
def test_a_worked_example(credit, arm, rule, winner, loser):
    group = [episode_with([0, 0.3, 0.2, 0.8]), episode_with([0, 0], replicate=1)]
    first, second = credit(arm, group, rule)
    assert first.turn_advantages == pytest.approx(winner, abs=1e-5)
    assert second.turn_advantages == pytest.approx(loser, abs=1e-5)


@pytest.mark.parametrize(
    ("arm", "rewards"),
    [("binary", [0, 0, 0, 1]), ("uniform", [0, 0.1, 0.9, 1]), ("ternary", [0, 0.5, 0.5, 1])],
)
def test_rewards(credit, arm, rewards):
    group = [episode_with([support]) for support in (0, 0.1, 0.9, 1)]
    assert [episode.reward for episode in credit(arm, group)] == rewards


def test_normalisation_uses_the_population_deviation():
    assert normalise([1, 0, 0, 0]) == pytest.approx([3**0.5, *[-(3**-0.5)] * 3], rel=1e-5)


@pytest.mark.parametrize("rewards", [[0.35] * 8, [0.1] * 3, [0.7]])
def test_equal_rewards_give_exactly_zero(rewards):
    assert normalise(rewards).tolist() == [0] * len(rewards)


def test_a_missing_reward_is_named():
    with pytest.raises(ValueError, match="episode 2"):
        normalise([1, 0, None])


@pytest.mark.parametrize("arm", ARMS)
def test_an_episode_without_turns_gets_nothing(credit, arm):
    assert credit(arm, [episode_with([]), episode_with([1])])[0].turn_advantages.size == 0


@pytest.mark.parametrize("values", [[1.0], [1.0, np.nan]])
def test_a_faulty_scheme_is_named_with_the_episode(credit, monkeypatch, values):
    monkeypatch.setattr(per_turn, "credit", lambda group: [np.array(values)])
    with pytest.raises(ValueError, match=r"per_turn\.py: .* task task, replicate 3"):
        credit("per_turn", [episode_with([0, 1], replicate=3)])


def test_a_scheme_that_skips_an_episode_is_named(credit, monkeypatch):
    monkeypatch.setattr(per_turn, "credit", lambda group: [])
    with pytest.raises(ValueError, match=r"per_turn\.py: .* each of the 1 episodes"):
        credit("per_turn", [episode_with([0, 1])])


def test_the_summary_says_how_much_credit_the_rule_placed(credit):
    batch = [
        episode_with(p, task=t) for t, p in [("a", [1]), ("a", [0, 0]), ("b", [1]), ("b", [1])]
    ]
    assert summarise_credit(credit("per_turn", batch)) == pytest.approx(
        {"groups_with_variance": 0.5, "no_progress_episodes": 0.25, "no_progress_credit": 0.5}
    )
    assert summarise_credit(credit("per_turn", batch, "drop"))["no_progress_credit"] == 0


@pytest.mark.parametrize(
    ("scheme", "weights"),
    [
        ("spike", [0, 0, 0, 1, 0]),  # the last of two equal gains
        ("visible", [0, 1 / 2, 0, 1 / 2, 0]),
        ("all_calls", [1 / 4, 1 / 4, 1 / 4, 1 / 4, 0]),
    ],
)
def test_the_breadth_arms_on_a_worked_example(scheme, weights):
    calls = [
        call("read"),
        call("w", write=True),
        call("w", write=True, error=True),
        call("w", write=True),
    ]
    winner, loser = (
        episode_with([0, 0.1, 0.1, 0.1 + 0.2 - 0.1, 0.2]),
        episode_with([0, 0], replicate=1),
    )
    turns = [replace(turn, calls=(made,)) for turn, made in zip(winner.turns, calls, strict=False)]
    episodes = [replace(winner, turns=(*turns, winner.turns[-1])), loser]
    won, lost = assign_credit(episodes, CreditRule("support", scheme, "last"))
    assert won.turn_advantages == pytest.approx(won.advantage * np.array(weights))
    assert lost.turn_advantages.tolist() == [0, lost.advantage]


def shopping(replicate=0):
    """Two gold reads, two other reads, a refused write, an accepted one, and a farewell."""
    calls = [
        call("find", result="u1"),
        call("order", result={"order_id": "o2", "user_id": "u1"}),
        call("order", result={"order_id": "o1", "user_id": "u1"}),
        call("product", result="Error", error=True),
        call("swap", write=True, error=True),
        call("swap", result={"order_id": "o1"}, write=True),
    ]
    episode = episode_with([0, 0, 0, 0, 0.25, 1, 1], replicate=replicate)
    turns = [replace(t, calls=tuple(calls[n : n + 1])) for n, t in enumerate(episode.turns)]
    return replace(episode, turns=tuple(turns), gold_ids=("o1", "u1"))


@pytest.mark.parametrize(
    ("arm", "weights"),
    [
        ("reward_to_go", [1, 1, 1, 1, 1, 0.75, 0]),
        ("writes", [0, 0, 0, 0, 1, 1, 0]),
        ("gold_reads", [1, 0, 1, 0, 0, 0, 0]),
        ("writes_gold_reads", [1, 0, 1, 0, 1, 1, 0]),
    ],
)
def test_the_further_arms_on_a_worked_example(credit, arm, weights):
    found, _ = credit(arm, [shopping(), episode_with([0], replicate=1)])
    assert found.turn_advantages / found.advantage == pytest.approx(
        np.divide(weights, sum(weights))
    )


def test_random_reads_are_as_many_as_the_gold_ones_and_fall_on_every_read_alike(credit):
    *found, _ = credit("writes_random_reads", [*map(shopping, range(800)), episode_with([0])])
    credited = np.array([episode.turn_advantages > 0 for episode in found])
    assert set(credited.sum(axis=1)) == {4}
    assert credited.mean(axis=0) == pytest.approx([0.5] * 4 + [1, 1, 0], abs=0.06)
