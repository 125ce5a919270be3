"""Add LoRA's term inside each linear layer's own matrix product.

In float32 that saves two passes. In float16 it keeps the update: PEFT adds the term to an output
that is already rounded, and a term below half a rounding step is then lost.
"""

from functools import partial
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor, nn

from turncredit.policies.onednn import frozen_linear


def fuse_lora(model: nn.Module) -> None:
    """Make a PEFT model's LoRA layers add their term inside the base layer's matrix product.

    That is faster in float32, and in float16 it stops a small update from being rounded away. A
    model in bfloat16 is left as it is, since the paper that we replicate may have run that way.
    """
    for layer in model.modules():
        if isinstance(layer, lora.Linear):
            base: Any = layer.base_layer
            if type(base) is nn.Linear and base.weight.dtype is torch.float16:
                vars(layer)["forward"] = partial(_rounded_once, layer)
            elif len({weight.dtype for weight in layer.parameters()}) == 1:
                vars(layer)["forward"] = partial(_in_place, layer)


def _in_place(layer: Any, inputs: Tensor) -> Tensor:
    rows = inputs.flatten(0, -2)
    outputs = frozen_linear(layer.base_layer, rows)
    if not layer.disable_adapters:
        (name,) = layer.active_adapters
        down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
        outputs.addmm_(rows @ down.T, up.T, alpha=layer.scaling[name])
    return outputs.view(*inputs.shape[:-1], -1)


def _rounded_once(layer: Any, inputs: Tensor) -> Tensor:
    base: nn.Linear = layer.base_layer
    rows = inputs.flatten(0, -2)
    if layer.disable_adapters:
        term = rows.new_zeros(())
    else:
        (name,) = layer.active_adapters
        down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
        term = ((rows.to(down.dtype) @ down.T * layer.scaling[name]) @ up.T).to(rows.dtype)
    # `addmm` sums its product and the term in float32, and only then rounds.
    outputs = torch.addmm(term, rows, base.weight.T).view(*inputs.shape[:-1], -1)
    return outputs if base.bias is None else outputs + base.bias
