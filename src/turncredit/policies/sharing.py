"""Attention helpers by which the sampler and the trainer compute a shared token prefix once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from transformers import AttentionInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward

_BY_ARGUMENT = "turncredit_by_argument"
_LARGEST_SHARED_HEAD = 256


def overlap(one: Sequence[int], other: Sequence[int]) -> int:
    """Return the length of the common prefix of two sequences of tokens."""
    differences = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


@contextmanager
def attention_by_argument(model: PreTrainedModel) -> Iterator[None]:
    """Within the block, make the model take its attention function from each call's `attend=`.

    That function gets the layer, queries, keys, values and scale. No attention mask is made.
    """
    usual = model.config._attn_implementation
    model.config._attn_implementation = _BY_ARGUMENT  # its setter on the model walks every layer
    try:
        yield
    finally:
        model.config._attn_implementation = usual


def _attention(
    layer: Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **arguments: Any
) -> Any:
    return arguments["attend"](layer, query, key, value, arguments["scaling"])


def with_linear_memory(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
    """Repeat grouped-query keys and values for each query head, if in float32 on CUDA.

    There, PyTorch's only kernel for grouped heads needs memory quadratic in the sequence's length.
    In any other case `key` and `value` are returned unchanged.
    """
    if not _sharing_is_quadratic(query):
        return key, value
    repeats = query.shape[1] // key.shape[1]
    return key.repeat_interleave(repeats, dim=1), value.repeat_interleave(repeats, dim=1)


def _sharing_is_quadratic(query: Tensor) -> bool:
    # In float32, CUDA shares heads only in a kernel that holds every pair of tokens.
    return query.is_cuda and query.dtype is torch.float32


def _sdpa(
    layer: Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **arguments: Any
) -> Any:
    """Run Transformers' scaled dot-product attention, first repeating grouped heads if need be.

    In float32 on CUDA, grouped-query heads would need memory quadratic in the sequence's length.
    """
    # In the other cases, Transformers repeats the heads itself.
    if attention_mask is None and key.shape[-1] <= _LARGEST_SHARED_HEAD:
        key, value = with_linear_memory(query, key, value)
    return sdpa_attention_forward(layer, query, key, value, attention_mask, **arguments)


AttentionInterface.register("sdpa", _sdpa)
AttentionInterface.register(_BY_ARGUMENT, _attention)
