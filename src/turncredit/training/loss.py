"""The GRPO objective, token by token."""

import torch
from torch import Tensor

from turncredit.training.batch import MicroBatch


def sampled_logits(model: torch.nn.Module, batch: MicroBatch, temperature: float) -> Tensor:
    """The logits that each sampled token was drawn from, at the sampling temperature."""
    # Padding is on the right, where causal attention never looks, so no mask is needed.
    logits: Tensor = model(input_ids=batch.input_ids, use_cache=False).logits
    return logits[batch.rows, batch.positions - 1].float() / temperature


def sampled_logprobs(model: torch.nn.Module, batch: MicroBatch, temperature: float) -> Tensor:
    logits = sampled_logits(model, batch, temperature)
    targets = batch.input_ids[batch.rows, batch.positions]
    return -torch.nn.functional.cross_entropy(logits, targets, reduction="none")


def clipped_surrogate(
    logprobs: Tensor, old_logprobs: Tensor, advantages: Tensor, clip: float
) -> tuple[Tensor, Tensor]:
    """PPO's loss for each token, and whether the clip removed that token's gradient."""
    ratio = torch.exp(logprobs - old_logprobs)
    free = ratio * advantages
    bounded = ratio.clamp(1 - clip, 1 + clip) * advantages
    return -torch.minimum(free, bounded), bounded < free


def kl_estimate(log_ratio: Tensor) -> Tensor:
    """r − 1 − log r. With r = q / p, its mean over samples from p is KL(p ‖ q)."""
    return torch.expm1(log_ratio) - log_ratio
