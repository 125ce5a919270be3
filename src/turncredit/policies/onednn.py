"""Run frozen float32 linear layers on a CPU through oneDNN, which is faster than the default.

PyTorch's default, MKL, leaves an AMD processor's AVX-512 idle, and with few rows spends half of
its time packing the weights anew.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

FEWEST_WEIGHTS = 100_000  # below this, as in the miniature, a call costs more than it saves
_USUAL_ROWS = 64


def suits(layer: nn.Module) -> bool:
    """Return whether oneDNN can run a layer, and the layer is large enough to gain from it."""
    return (
        type(layer) is nn.Linear
        and torch.backends.mkldnn.is_available()
        and (layer.weight.is_cpu and layer.weight.dtype is torch.float32)
        and layer.weight.numel() >= FEWEST_WEIGHTS
    )


def frozen_linear(layer: Any, rows: Tensor) -> Tensor:
    """Apply a linear layer whose weights are not trained, through oneDNN where that is faster."""
    if not suits(layer):
        return cast(Tensor, layer(rows))
    return cast(Tensor, _Frozen.apply(rows, layer.weight, layer.bias))  # type: ignore[no-untyped-call]


class PackedLayers:
    """A second copy of a model's linear weights, laid out once as oneDNN's kernels read them."""

    def __init__(self, model: nn.Module) -> None:
        pack = torch.ops.mkldnn._reorder_linear_weight
        self._forwards = {
            layer: partial(_linear, weight=pack(layer.weight, _USUAL_ROWS), bias=layer.bias)
            for layer in filter(suits, model.modules())
        }

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Within the block, make the model's linear layers use the copies laid out for oneDNN."""
        for layer, forward in self._forwards.items():
            vars(layer)["forward"] = forward
        try:
            yield
        finally:
            for layer in self._forwards:
                del vars(layer)["forward"]


def _linear(rows: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], ""))


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = weight
        return _linear(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _linear(gradient, ctx.weight.T), None, None
