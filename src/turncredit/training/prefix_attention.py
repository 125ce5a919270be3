"""Computes the causal attention of tokens to a shared prefix and to themselves, without a mask.

Tensors are (batch, heads, tokens, head size). Several query heads may share a key and value head.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

# The kernels behind `scaled_dot_product_attention`, which does not return their log-sum-exp.
_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
_flash_backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
KeysValues = tuple[Tensor, Tensor]


def attend_after_prefix(
    query: Tensor, prefix: KeysValues, rest: KeysValues, scale: float
) -> Tensor:
    """Compute causal attention for the tokens that follow a prefix shared by several episodes.

    `prefix` holds the prefix's keys and values, and `rest` those of the tokens in `query`.
    """
    attend = merged_attention if query.is_cpu else joined_attention
    return attend(query, prefix, rest, scale)


def joined_attention(query: Tensor, prefix: KeysValues, rest: KeysValues, scale: float) -> Tensor:
    """Attend to the prefix and the later tokens in one call, on their concatenated keys.

    CUDA's fused kernels take this causal pattern as a flag. A CPU would build it as a mask.
    """
    # Not every one of those kernels can share heads.
    repeats = query.shape[1] // rest[0].shape[1]
    keys, values = (
        torch.cat(parts, dim=2).repeat_interleave(repeats, dim=1)
        for parts in zip(prefix, rest, strict=True)
    )
    causal = causal_lower_right(query.shape[2], keys.shape[2])
    return scaled_dot_product_attention(query, keys, values, causal, scale=scale)


def merged_attention(query: Tensor, prefix: KeysValues, rest: KeysValues, scale: float) -> Tensor:
    """Attend to the prefix and to the later tokens apart, and merge the two by log-sum-exp."""
    output: Tensor = _Merged.apply(query, *prefix, *rest, scale)  # type: ignore[no-untyped-call]
    return output


class _Merged(torch.autograd.Function):
    """Attention to a shared prefix and to the later tokens, computed apart and then merged.

    The merge uses each part's log-sum-exp, which PyTorch's kernel does not differentiate, so the
    backward pass is written by hand.
    """

    @staticmethod
    def forward(ctx: Any, query: Tensor, *arguments: Any) -> Tensor:
        prefix, rest, ctx.scale = arguments[:2], arguments[2:4], arguments[4]
        from_prefix, prefix_log_sum = _flash(query, *prefix, is_causal=False, scale=ctx.scale)
        from_rest, rest_log_sum = _flash(query, *rest, is_causal=True, scale=ctx.scale)
        log_sum = torch.logaddexp(prefix_log_sum, rest_log_sum)
        rest_share = (rest_log_sum - log_sum).exp().unsqueeze(-1)
        output: Tensor = from_prefix.float().lerp_(from_rest.float(), rest_share).to(query.dtype)
        ctx.save_for_backward(query, *prefix, *rest, output, log_sum)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        # Given the whole softmax's output and log-sum-exp, the kernel's backward pass on some of
        # the keys gives exactly their part of the gradient.
        query, prefix_keys, prefix_values, keys, values, output, log_sum = ctx.saved_tensors
        whole = {"out": output, "logsumexp": log_sum, "dropout_p": 0.0, "scale": ctx.scale}
        via_prefix, *to_prefix = _flash_backward(
            gradient, query, prefix_keys, prefix_values, is_causal=False, **whole
        )
        via_rest, *to_rest = _flash_backward(gradient, query, keys, values, is_causal=True, **whole)
        return via_prefix.add_(via_rest), *to_prefix, *to_rest, None
