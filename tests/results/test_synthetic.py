"""The toy, against autograd, plain loops and cases whose answers are known."""

import itertools

import numpy as np
import pytest
import torch
from checkout import edit
from hypothesis import given
from hypothesis import strategies as st

from turncredit.cli.toy import tune_toy
from turncredit.errors import InputError
from turncredit.results import toy
from turncredit.results.sweeps import PILOT_RATES, chain_length_sweep, exposure_sweep, pilot_return
from turncredit.results.toy import new_policies, new_tasks
from turncredit.settings.synthetic import PAPER_RATE, PilotSweep
from turncredit.statistics.crossover import crossings, crossover

structures = st.sampled_from(["independent", "chain", "graded"])
algorithms = st.sampled_from(["grpo", "baseline", "reinforce"])


@pytest.fixture(scope="module")
def small(laptop):
    sizes = {"seeds": 3, "turns": 5, "causal": [4], "actions": 3, "group": 6, "steps": 30}
    return lambda **changes: laptop.synthetic["exposure/chain"].model_copy(update=sizes | changes)


@pytest.mark.parametrize("scale", [0.1, 50])
def test_gradients_and_the_clipped_step_equal_autograds(small, scale):
    sweep, rng = small(), np.random.default_rng(0)
    tasks, policies = new_tasks(sweep, 4), new_policies(sweep)
    actions, advantages = rng.integers(3, size=(3, 6, 5)), scale * rng.normal(size=(3, 6, 5))
    gradients = policies.gradients(tasks.features, actions, advantages)
    stepped = policies.ascended(gradients, 0.6, 1.0)
    for seed in range(3):
        first, second = (torch.tensor(m[seed], requires_grad=True) for m in vars(policies).values())
        hidden = torch.tanh(torch.tensor(tasks.features[seed]) @ first[:-1] + first[-1])
        policy = torch.distributions.Categorical(logits=hidden @ second[:-1] + second[-1])
        logprobs = policy.log_prob(torch.tensor(actions[seed]))
        (logprobs * torch.tensor(advantages[seed])).sum(dim=1).mean().backward()
        for ours, parameter in zip(gradients, (first, second), strict=True):
            np.testing.assert_allclose(ours[seed], parameter.grad, rtol=1e-9, atol=1e-12)
        assert (torch.nn.utils.clip_grad_norm_([first, second], 1.0) > 1) == (scale > 1)
        expected = (first + 0.6 * first.grad).detach()
        np.testing.assert_allclose(stepped.first[seed], expected, atol=1e-6)


@given(structures)
def test_the_expected_return_is_the_sum_over_all_episodes(small, structure):
    tasks = new_tasks(small(structure=structure), 3)
    chances, expected = np.random.default_rng(0).random(5), np.zeros(3)
    for right in itertools.product([0, 1], repeat=5):
        for seed in range(3):
            causal = [turn for turn in range(5) if tasks.causal[seed, turn]]
            counted = itertools.takewhile(right.__getitem__, causal) if tasks.chained else causal
            returned = sum(tasks.weights[seed, turn] * right[turn] for turn in counted)
            expected[seed] += returned * np.where(right, chances, 1 - chances).prod()
    assert tasks.counted(np.tile(chances, (3, 1, 1))).sum(axis=(1, 2)) == pytest.approx(expected)


@given(structures, algorithms, st.integers(0, 4), st.sampled_from(["random", "first", "last"]))
def test_every_arm_spends_the_same_budget_on_its_own_turns(small, structure, algorithm, count, way):
    sweep = small(structure=structure, algorithm=algorithm)
    tasks = new_tasks(sweep, 4)
    right = (np.random.default_rng(count).random((3, 6, 5)) < 0.7).astype(float)
    budget = np.abs(toy.advantage(tasks.counted(right).sum(axis=-1), algorithm))
    exposed = toy.exposed_turns(tasks, count, way)
    everywhere, few = toy.uniform(tasks, sweep)(right), toy.concentrated(tasks, sweep)(right)
    aimed = toy.targeted(tasks, sweep, exposed)(right)
    for credit in (everywhere, few, aimed):
        assert np.abs(credit).sum(axis=-1) == pytest.approx(budget)
    for seed in range(3):
        causal = np.flatnonzero(tasks.causal[seed]).tolist()
        shown = np.flatnonzero(exposed[seed]).tolist()
        assert shown == {"first": causal[:count], "last": causal[4 - count :]}.get(way, shown)
        assert (len(shown), {*shown} <= {*causal}) == (count, True)
        assert {*np.flatnonzero(aimed[seed].any(axis=0))} <= {*shown, causal[-1]}
        assert {*np.flatnonzero(few[seed].any(axis=0))} < {*causal}


def test_a_seeds_score_does_not_depend_on_its_batch(small):
    alone, together = (list(exposure_sweep(small(seeds=seeds))) for seeds in (1, 3))
    assert len(alone) == 1 + 3 * 5
    assert [c.scores[0] for c in alone] == pytest.approx([c.scores[0] for c in together])


def test_training_learns_the_turns_that_it_credits(small):
    sweep = small(structure="independent", causal=[1], budget=1, steps=150)
    assert all(min(cell.scores) > 0.9 for cell in chain_length_sweep(sweep))


def test_the_pilot_shares_no_task_with_any_reported_seed(small):
    reported, pilot = small(seeds=1024), PilotSweep(**dict(small(seeds=12)))
    tasks = [{each.tobytes() for each in new_tasks(s, 4).features} for s in (reported, pilot)]
    assert (len(tasks[1]), tasks[0] & tasks[1]) == (12, set())


def test_the_pilots_return_weighs_the_two_arms_alike(small):
    uniform, *targeted = exposure_sweep(PilotSweep(**dict(small(seeds=12, learning_rate=2.4))))
    means = np.mean(uniform.scores), np.mean([cell.scores for cell in targeted])
    assert pilot_return("exposure", small(), 2.4) == pytest.approx(sum(means) / 2)


def test_a_condition_has_the_papers_rate_unless_it_says_that_it_is_tuned(laptop):
    for name, sweep in laptop.synthetic.items():
        assert sweep.learning_rate in (PILOT_RATES if name.endswith("_tuned") else [PAPER_RATE])
        if sweep.algorithm != "grpo" and not name.endswith("_tuned"):
            assert f"{name}_tuned" in laptop.synthetic


def test_tune_toy_prints_the_rate_with_the_best_return(config, monkeypatch, capsys):
    (config.parent / "Snakefile").touch()
    monkeypatch.chdir(config.parent)
    edit(config / "config.yaml", "steps: 400", "steps: 10")
    tune_toy(["chain_length/chain_reinforce"])
    name, *returns, best, in_config = capsys.readouterr().out.splitlines()[1].split()
    assert (name, in_config) == ("chain_length/chain_reinforce", "0.6")
    assert float(best) == pytest.approx(PILOT_RATES[np.argmax(np.array(returns, float))])
    with pytest.raises(InputError, match="did you mean 'exposure/chain'"):
        tune_toy(["exposure/chian"])


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ([-0.43, -0.36, -0.27, -0.11, 0.36], 0.8085),  # the paper's figures, and its 0.81
        ([-1, 1, -1, 1, 1], 0.625),
        ([0, 1, 1, 1, 1], 0),
        ([-1, 1, 1, 1, -1], np.inf),
    ],
)
def test_the_crossover_is_where_the_gap_stays_above_zero(gaps, expected):
    (found,) = crossings(np.linspace(0, 1, 5), np.array([gaps], dtype=float))
    assert found == pytest.approx(expected, abs=1e-4)


def test_its_interval_covers_a_known_crossover():
    vd, rng = np.linspace(0, 1, 5), np.random.default_rng(0)
    found = [crossover(vd, vd - 0.6 + rng.normal(0, 0.2, (32, 5)), 1000, rng) for _ in range(1500)]
    assert np.mean([each.low <= 0.6 <= each.high for each in found]) == pytest.approx(
        0.95, abs=0.03
    )
