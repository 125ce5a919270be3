"""The GRPO objective, token by token."""

import torch
from torch import Tensor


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
