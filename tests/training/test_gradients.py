"""Gradients against the exact one, on a task whose episodes can all be listed."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from gradients import TEMPERATURE, random_advantages, run_update
from samples import VOCABULARY, Chatter, chat, plain_logprobs, random_model, turns_in_context

from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.statistics.fidelity import MeanGradient, gain_of_a_sign_step
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.gradients import policy_gradient
from turncredit.training.update import Trainer


def reward(first, second):
    return 0.8 * (first % 2) + 0.2 * (second % 2)


def context(task, message=None):
    chatter = Chatter(task)
    with pytest.raises(StopIteration) as end:
        next(chatter.next_context(message and chatter.parse([message]), (), None))
    return list(end.value.value.token_ids)


def expected_reward(model):
    """Two turns of one token each. The first ends the episode if it is 0, and earns nothing."""

    def chances(tokens):
        return (model(input_ids=torch.tensor([tokens])).logits[0, -1] / TEMPERATURE).softmax(-1)

    total = 0
    for task in range(5):  # the chatter has five openings
        opening = chances(context(task))
        for first in range(1, VOCABULARY):
            then = chances([*context(task), first, *context(task, first)])
            total += opening[first] * (then * reward(first, torch.arange(VOCABULARY))).sum() / 5
    return total


def b_matrices(model):
    return [parameter for name, parameter in model.named_parameters() if "lora_B" in name]


@pytest.fixture(scope="module")
def task(experiment):
    settings = experiment.update.model_copy(update={"lora_rank": 2})
    episodes = []
    for episode in chat(random_model(), tasks=1280, slots=1024, max_turns=2, max_turn_tokens=1):
        said = [turn.sampled_ids[0] for turn in episode.turns]
        episodes.append(replace(episode, training_support=reward(*said) if said[0] else 0.0))
    model = with_fresh_adapter(random_model(), settings, 1)
    parts = torch.autograd.grad(expected_reward(model), b_matrices(model))
    exact = torch.cat([part.flatten() for part in parts]).double().numpy()
    of = partial(policy_gradient, Trainer(model, settings, TEMPERATURE))
    credits = assign_credit(episodes, CreditRule("support", "policy_gradient", "spread"))

    def samples(keep):
        values = [c.turn_advantages * keep[: len(c.turn_advantages)] for c in credits]
        starts = range(0, len(episodes), 80)
        return np.array([of(episodes[s : s + 80], values[s : s + 80]) for s in starts])

    return model, exact, samples(np.ones(2)), samples(np.array([0, 1]))


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_the_estimate_is_the_exact_gradient_and_a_blind_scheme_is_not(task):
    _, exact, unbiased, blind = task
    cosines = [cosine(unbiased[:count].mean(axis=0), exact) for count in (1, 8, 64)]
    assert cosines[0] < cosines[1] < cosines[2] > 0.97
    assert unbiased.mean(axis=0) @ exact / (exact @ exact) == pytest.approx(1, abs=0.1)
    truth = MeanGradient.of(unbiased[:32])
    assert MeanGradient.of(unbiased[32:]).cosine(truth) == pytest.approx(1, abs=0.06)
    assert truth.reliability == pytest.approx(
        cosine(truth.mean, unbiased[32:].mean(axis=0)), abs=0.06
    )
    assert max(cosine(blind.mean(axis=0), exact), MeanGradient.of(blind[32:]).cosine(truth)) < 0.6
    errors = np.linalg.norm(unbiased - exact, axis=1) / np.linalg.norm(exact)
    assert MeanGradient.of(unbiased).noise == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.15)


@torch.no_grad()
def test_the_predicted_gain_is_that_of_a_small_step(task):
    model, exact, samples, _ = task
    before, rate, trained = expected_reward(model), 1e-5, b_matrices(model)
    step = torch.tensor(np.sign(samples[:3].sum(axis=0)) * rate).float()
    torch.nn.utils.vector_to_parameters(step, trained)
    gain = float(expected_reward(model) - before)
    assert rate * gain_of_a_sign_step(samples[:3], exact, 3) == pytest.approx(gain, rel=0.02)


@pytest.mark.parametrize("aggregation", ["turn", "token"])
def test_it_is_the_gradient_that_the_update_descends(experiment, aggregation):
    settings = experiment.update.model_copy(
        update={"aggregation": aggregation, "gradient_clip": 1e9}
    )
    episodes = chat(random_model())
    advantages = [values * (n % 3) for n, values in enumerate(random_advantages(episodes))]
    model, steps, _ = run_update(random_model(), episodes, advantages, settings)
    trained = [(name, p.numel()) for name, p in model.named_parameters() if p.requires_grad]
    of_b = np.concatenate([np.full(size, "lora_B" in name) for name, size in trained])
    fresh = with_fresh_adapter(random_model(), settings, 1)
    found = policy_gradient(Trainer(fresh, settings, TEMPERATURE), episodes, advantages)
    assert found == pytest.approx(-steps[0].numpy()[of_b], abs=1e-5)


def test_the_true_gradient_sums_over_a_turns_tokens(experiment):
    episodes = [replace(e, training_support=n % 3 / 2) for n, e in enumerate(chat(random_model()))]
    assert len({len(turn.sampled_ids) for episode in episodes for turn in episode.turns}) > 1
    ours, by_episode = (
        [c.turn_advantages for c in assign_credit(episodes, CreditRule("support", name, "spread"))]
        for name in ("policy_gradient", "rloo")
    )
    model = with_fresh_adapter(random_model(), experiment.update, 1)
    total = sum(
        float(values[0]) * plain_logprobs(model, before, turn.sampled_ids, TEMPERATURE).sum()
        for episode, values in zip(episodes, by_episode, strict=True)
        for before, turn in turns_in_context(episode)
    )
    parts = torch.autograd.grad(total / len(episodes), b_matrices(model))
    found = policy_gradient(Trainer(model, experiment.update, TEMPERATURE), episodes, ours)
    assert found == pytest.approx(torch.cat([p.flatten() for p in parts]).numpy(), abs=1e-5)


def test_a_mean_that_is_lost_in_its_noise_has_no_cosine():
    nothing, something = (
        MeanGradient.of(np.array([[1.0], [-1.0]])),
        MeanGradient.of(np.ones((2, 1))),
    )
    assert (nothing.cosine(something), nothing.noise, nothing.reliability) == (None, None, None)
