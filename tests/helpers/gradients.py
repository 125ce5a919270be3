"""Run our update, or anyone's, and keep the gradients that reach the optimiser."""

from contextlib import contextmanager

import numpy as np
import torch
from peft import PeftModel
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


def turn_logits(model, episode, temperature=TEMPERATURE):
    """Each turn's logits and sampled tokens, from one uncached, unbatched pass over the episode."""
    ids = torch.tensor([i for turn in episode.turns for i in turn.context_ids + turn.sampled_ids])
    logits, end = model(input_ids=ids[None]).logits[0] / temperature, 0
    for turn in episode.turns:
        start = end + len(turn.context_ids)
        end = start + len(turn.sampled_ids)
        yield logits[start - 1 : end - 1], ids[start:end]


def turn_logprobs(model, episodes, temperature=TEMPERATURE):
    """The log-probabilities of each turn's sampled tokens."""
    turns = (turn for episode in episodes for turn in turn_logits(model, episode, temperature))
    return [logits.log_softmax(-1)[range(len(ids)), ids] for logits, ids in turns]


def plain_update(model, reference, episodes, advantages, settings, follow):
    """Each epoch's gradient and the final KL, with a whole pass for every episode and policy.

    It steps along the gradients in `follow`, so that both updates are compared at equal weights:
    Adam's first step turns a rounding error in an entry near zero into a large one.
    """
    with torch.no_grad():
        old, base = (turn_logprobs(policy, episodes) for policy in (model, reference))
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser, steps = torch.optim.Adam(trained, settings.learning_rate), []
    for gradient in follow:
        loss, logprobs = 0, turn_logprobs(model, episodes)
        for i, advantage in enumerate(np.concatenate(advantages)):
            now = logprobs[i]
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
    for episode in episodes:
        p, q = (torch.cat([x for x, _ in turn_logits(policy, episode)]) for policy in (base, model))
        divergences += list(stats.entropy(p.softmax(-1), q.softmax(-1), axis=1))
    return np.mean(divergences)


def relative_error(found, expected):
    assert expected.norm() > 0
    return float((found - expected).norm() / expected.norm())
