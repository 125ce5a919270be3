"""Run our update, or anyone's, and keep the gradients that reach the optimiser."""

from contextlib import contextmanager

import numpy as np
import torch
from peft import PeftModel
from samples import plain_logprobs, turns_in_context
from scipy import stats
from torch.optim.optimizer import register_optimizer_step_pre_hook

from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.batch import build_batch
from turncredit.training.update import update

TEMPERATURE = 0.7


@contextmanager
def recorded_gradients(model):
    """Yields a list that gains one flat gradient at each optimiser step."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    steps = []
    handle = register_optimizer_step_pre_hook(
        lambda *_: steps.append(torch.cat([parameter.grad.flatten() for parameter in trained]))
    )
    try:
        yield steps
    finally:
        handle.remove()


def random_advantages(episodes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=len(episode.turns)) for episode in episodes]


def with_adapter(base, settings, folder):
    if folder:
        return PeftModel.from_pretrained(base, folder, is_trainable=True)
    return with_fresh_adapter(base, settings, 1)


def run_update(base, episodes, advantages, settings, adapter=None):
    model = with_adapter(base, settings, adapter)
    batch = build_batch(episodes, advantages, settings, base.device)
    with recorded_gradients(model) as steps:
        report = update(model, batch.micro_batches, settings, TEMPERATURE)
    return model, steps, report


def plain_update(model, reference, episodes, advantages, settings, follow):
    """Each epoch's gradient and the final KL, with a whole pass for every turn and policy.

    It steps along the gradients in `follow`, so that both updates are compared at equal weights:
    Adam's first step turns a rounding error in an entry near zero into a large one.
    """
    turns = [(before, turn.sampled_ids) for e in episodes for before, turn in turns_in_context(e)]
    with torch.no_grad():
        old, base = (
            [plain_logprobs(policy, *turn, TEMPERATURE) for turn in turns]
            for policy in (model, reference)
        )
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser, steps = torch.optim.Adam(trained, settings.learning_rate), []
    for gradient in follow:
        loss = 0
        for i, advantage in enumerate(np.concatenate(advantages)):
            now = plain_logprobs(model, *turns[i], TEMPERATURE)
            ratio, to_base = (now - old[i]).exp(), (base[i] - now).exp()
            clipped = ratio.clamp(1 - settings.ratio_clip, 1 + settings.ratio_clip)
            gain = torch.minimum(ratio * advantage, clipped * advantage)
            penalty = settings.kl_coefficient * (to_base - 1 - to_base.log())
            loss += (penalty - gain).mean() / len(episodes)
        steps.append(torch.cat([part.flatten() for part in torch.autograd.grad(loss, trained)]))
        parts = gradient.split([parameter.numel() for parameter in trained])
        for parameter, part in zip(trained, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        optimiser.step()
    return steps, plain_kl(reference, model, episodes)


@torch.no_grad()
def plain_kl(base, model, episodes):
    divergences = []
    for before, turn in (pair for episode in episodes for pair in turns_in_context(episode)):
        tokens = torch.tensor([[*before, *turn.sampled_ids[:-1]]])
        logits = [policy(input_ids=tokens).logits[0, len(before) - 1 :] for policy in (base, model)]
        divergences += list(stats.entropy(*((x / TEMPERATURE).softmax(-1) for x in logits), axis=1))
    return np.mean(divergences)


def relative_error(found, expected):
    assert expected.norm() > 0
    return float((found - expected).norm() / expected.norm())
