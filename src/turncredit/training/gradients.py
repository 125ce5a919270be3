"""Computes a new LoRA adapter's policy gradient from given turn advantages, and takes no step."""

from collections.abc import Sequence

import numpy as np
import torch

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode
from turncredit.training.batch import build_batch
from turncredit.training.states import sampled_states
from turncredit.training.update import Trainer


def policy_gradient(
    trainer: Trainer, episodes: Sequence[Episode], advantages: Sequence[Floats]
) -> Floats:
    """Return the direction in which the trainer's first step would climb, as one flat vector.

    `advantages` has an array of shape (turns,) for each episode. The vector holds LoRA's B
    matrices. The A matrices are frozen for good, since their gradient is zero while B is.
    """
    trained = [w for name, w in trainer.weights.items() if "lora_B" in name]
    for name, weight in trainer.weights.items():
        weight.requires_grad_("lora_B" in name)
        weight.grad = torch.zeros_like(weight)
    # An episode without credit needs no pass, but still counts in the loss's mean.
    sizes = [1] * len(episodes)
    if trainer.settings.aggregation == "token":
        sizes = [sum(len(turn.sampled_ids) for turn in episode.turns) for episode in episodes]
    kept = [index for index, values in enumerate(advantages) if values.any()]
    share = sum(sizes[index] for index in kept) / sum(sizes)
    credited = [episodes[i] for i in kept], [advantages[i] * share for i in kept]
    batches = build_batch(*credited, trainer.settings, trainer.device).micro_batches
    for index, states in enumerate(sampled_states(trainer.model, batches, [True] * len(batches))):
        batch = batches[index]
        (batch.weights * batch.advantages * trainer.logits.logprobs(states, batch)).sum().backward()
    parts = [weight.grad.flatten() for weight in trained if weight.grad is not None]
    return np.asarray(torch.cat(parts).cpu(), np.float64)
