"""Tracks, equal KL, shared ranks and sweeps."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from checkout import edit
from hypothesis import given
from hypothesis import strategies as st
from planning import plan_study
from samples import call, episode_with

from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.errors import InputError
from turncredit.results.experiment import Results
from turncredit.results.targets.leaderboard import at_equal_kl, shared_ranks
from turncredit.stages.context import StageContext
from turncredit.workflow.worker import fill

SEEDS = list("123456")


def handed(track, paths):
    seen = []

    def credit(group):
        seen.append(repr((vars(group), [e.progress_deltas for e in group.episodes])))
        return [None] * len(group.episodes)

    episodes = [
        replace(episode_with([*path, 1 / (n + 1)], replicate=n), gold_ids=tuple(map(str, path)))
        for n, path in enumerate(paths)
    ]
    scheme = SimpleNamespace(credit=credit, __file__="spy.py")
    assign_credit(episodes, CreditRule("support", "", "spread", track=track), scheme)
    return seen


@given(st.lists(st.lists(st.floats(0.01, 1), min_size=1, max_size=4), min_size=2, max_size=4))
def test_on_the_terminal_track_no_field_depends_on_the_turn_rewards(paths):
    other = [[value / 2 for value in path] for path in paths]
    assert handed("terminal", paths) == handed("terminal", other)
    assert handed("turn_rewards", paths) != handed("turn_rewards", other)


def test_the_trivial_scheme_centres_each_user_turn():
    def episode(progress, calling, replicate):
        made = episode_with(progress, replicate=replicate)
        turns = zip(made.turns, calling, strict=True)
        return replace(made, turns=tuple(replace(t, calls=(call("f"),) * c) for t, c in turns))

    group = [episode([0.5, 0.5, 1, 1], [1, 0, 1, 0], 0), episode([0, 0.5, 0.5], [1, 1, 0], 1)]
    credits = assign_credit(group, CreditRule("support", "per_user_turn", "spread"))
    assert [c.turn_advantages.tolist() for c in credits] == [[0, 0, 0.25, 0.25], [0, 0, 0]]


def results(**arms):
    """Each arm's score and KL, the same on every seed."""
    scores = {("success", a): {s: {"t": score} for s in SEEDS} for a, (score, _) in arms.items()}
    training = {(a, s): {"kl": kl} for a, (_, kl) in arms.items() for s in SEEDS}
    return Results("tiny", "x", "", SEEDS, list(arms), scores, training, "turn", {})


def test_a_scheme_that_only_steps_further_gains_nothing_at_equal_kl():
    def stepping(name, size):
        rates = {name: 1, f"{name}-lr0.5": 0.5, f"{name}-lr2": 2}
        return {
            n: (0.4 + 0.1 * size * rate, 0.01 * (size * rate) ** 2) for n, rate in rates.items()
        }

    arms = stepping("uniform", 1) | stepping("bold", 3) | stepping("timid", 0.25)
    found = results(base=(0.4, 0), **arms)
    for arm, score, short in (("uniform", 0.5, 0), ("bold", 0.5, 0), ("timid", 0.45, 6)):
        expected = pytest.approx(dict.fromkeys(SEEDS, score)), short
        assert at_equal_kl(found, "success", arm, [0.5, 1, 2]) == expected


def test_schemes_that_cannot_be_separated_share_a_rank():
    noise = np.random.default_rng(1).normal(0, 0.01, (4, 6))
    means = {"a": 0.7, "b": 0.701, "c": 0.5, "d": 0.3}
    scores = {
        name: dict(zip(SEEDS, mean + own - own.mean(), strict=True))
        for (name, mean), own in zip(means.items(), noise, strict=True)
    }
    assert shared_ranks(results(), scores) == {"a": 1, "b": 1, "c": 3, "d": 4}


@pytest.fixture
def planned(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    Path("mine.py").write_text(
        "def annotate(batch):\n"
        "    assert all(e.progress_deltas.tolist() == [0, 1] for e in batch.episodes)\n"
        "    return [batch.gold_calls(e.task_id) for e in batch.episodes]\n"
        "def credit(group, gamma=1): ...\n"
    )

    def plan(arm, scale="smoke"):
        edit(config / "arms.yaml", "\nbinary", f"\nmine: {{scheme: mine.py, {arm}}}\nbinary")
        return plan_study({"scale": scale})

    return plan


def test_a_terminal_schemes_critic_gets_neither_turn_rewards_nor_gold(planned, tmp_path):
    credit = planned("track: terminal").target("trial").inputs["credit/trial/mine/1"]
    write_episodes([episode_with([0.5, 1])], tmp_path / EPISODES_FILE)
    inputs = dict.fromkeys(("rollouts", "policy", "benchmark"), tmp_path)
    with pytest.raises(InputError, match=r"mine.py: line 3: .*`track: terminal` has none"):
        fill(credit.inputs["annotations"], StageContext(inputs, tmp_path), tmp_path)


def test_each_track_has_its_baseline(planned):
    settings = planned("optional: true").target("leaderboard").settings
    baselines = {name: roles["uniform"] for name, roles in settings["controls"]}
    assert (baselines["mine"], baselines["gae_terminal"]) == ("per_user_turn", "uniform")
    assert set(settings["baselines"]) >= {
        "uniform",
        "per_user_turn",
        "rloo",
        "dr_grpo",
        "light_failures",
    }


def test_a_trial_on_laptop_plans_no_new_rollout_and_no_unrelated_arm(planned):
    plan = planned("optional: true", "laptop")
    behind = plan.artifacts("trial")
    assert {a.path.parent.name for a in behind if a.rule == "train"} == {
        *("mine", "mine-shuffled", "mine-all_turns", "uniform")
    }
    batches = {a.path for a in behind if a.rule == "rollouts"}
    assert len(batches) == 12
    assert batches <= {a.path for a in plan.artifacts("tables")}


def test_a_sweep_is_tried_whole_and_confirmed_at_one_value(planned):
    plan = planned("sweep: {gamma: [0.9, 1e-1]}")
    tried = plan.target("trial").settings["experiments"][0][1]["arm_settings"]
    assert tried["mine-gamma-0.1-shuffled"]["options"] == {"gamma": 0.1}
    with pytest.raises(InputError, match=r"mine.sweep: .* add `options: {gamma: VALUE}`"):
        plan.target("confirmation")
    edit(Path("config/arms.yaml"), "sweep:", "options: {gamma: 0.9}, sweep:")
    confirmed = plan_study({"scale": "smoke"}).target("confirmation").settings["controls"]
    assert [name for name, _ in confirmed] == ["mine"]


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [("{gama: [1]}", "did you mean 'gamma'"), ("{gamma: [a/b, a b]}", "would have one name")],
)
def test_a_faulty_sweep_is_refused(planned, sweep, cause):
    with pytest.raises(InputError, match=cause):
        planned(f"sweep: {sweep}")


def test_a_weight_for_each_token_is_pointed_to_the_function_that_makes_them():
    episode = episode_with([1])
    episode = replace(episode, turns=(replace(episode.turns[0], sampled_ids=(1, 2, 3)),))
    scheme = SimpleNamespace(credit=lambda group: [np.ones(3)], __file__="mine.py")
    with pytest.raises(InputError, match=r"Credit here is by turn.*spread_to_tokens"):
        assign_credit([episode], CreditRule("support", "", "spread"), scheme)
