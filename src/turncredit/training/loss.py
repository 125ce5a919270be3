"""The GRPO objective, token by token."""

import torch
from torch import Tensor


def clipped_surrogate(
    logprobs: Tensor, old_logprobs: Tensor, advantages: Tensor, clip: float
) -> tuple[Tensor, Tensor]:
    """Compute PPO's clipped policy-gradient loss.

    The three tensors have shape (tokens,), and `clip` is how far the ratio may move from 1.
    Returns each token's loss, and whether the clip removed that token's gradient.
    """
    ratio = torch.exp(logprobs - old_logprobs)
    unclipped = ratio * advantages
    clipped = ratio.clamp(1 - clip, 1 + clip) * advantages
    return -torch.minimum(unclipped, clipped), clipped < unclipped


def kl_estimate(log_ratio: Tensor) -> Tensor:
    """Compute the k3 estimator r − 1 − log r of each token, from log r = log q − log p.

    The mean over tokens that were sampled from p is KL(p ‖ q).
    """
    return torch.expm1(log_ratio) - log_ratio
