"""Load a policy from safetensors, with or without an adapter."""

import json
import logging
from contextlib import ExitStack
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import torch
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModelForCausalLM, PreTrainedModel

from turncredit.errors import InputError
from turncredit.policies.interface import OVERFLOW

log = logging.getLogger(__name__)


def load_policy(
    folder: Path, device: str, precision: str, adapter: Path | None = None
) -> PreTrainedModel:
    """Load the causal LM in a folder, with a LoRA adapter applied for sampling if one is given."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("the setting `device` is cuda, but PyTorch finds no CUDA device")
    log.info("loading %s in %s", folder, precision)
    dtype = getattr(torch, precision)
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, use_safetensors=True)
    return _with_adapter(model.to(device), adapter)


def borrow_policy(
    folder: Path, device: str, precision: str, job_end: ExitStack, adapter: Path | None = None
) -> PreTrainedModel:
    """Load a causal LM, with a LoRA adapter if given, reusing base weights that this job has read.

    The weights are shared with earlier and later calls, so they must not be changed. They are freed
    when `job_end` is closed.
    """
    job_end.callback(_loaded.cache_clear)
    return _with_adapter(on_same_weights(_loaded(folder.resolve(), device, precision)), adapter)


_loaded = lru_cache(maxsize=2)(load_policy)  # the agent's, and a user's


def on_same_weights(model: PreTrainedModel) -> PreTrainedModel:
    """Copy a model's modules but share its weights, so that wrapping the copy leaves it alone."""
    return deepcopy(model, memo={id(weight): weight for weight in model.parameters()})


def refuse_overflow(precision: torch.dtype) -> None:
    """Raise an InputError that explains an overflow, if the model computes in float16.

    Call this after a number came out as inf or NaN. In any other precision it returns, since there
    a sound model gives no such number.
    """
    if precision is torch.float16:
        raise InputError(OVERFLOW)


def _with_adapter(model: PreTrainedModel, adapter: Path | None) -> PreTrainedModel:
    """Apply a saved adapter for sampling, without changing any weight that models may share."""
    # Merging halves the cost of sampling. It is exact enough in float32 alone.
    merging = model.dtype is torch.float32
    if adapter is None or (merging and _merged_plainly(model, adapter)):
        return model
    from peft import PeftModel  # slow to import, and the other cases do not need it

    from turncredit.policies.fused_lora import fuse_lora

    base = deepcopy(model) if merging else model
    adapted: Any = PeftModel.from_pretrained(base, adapter, torch_device="cpu")
    if merging:
        return cast(PreTrainedModel, adapted.merge_and_unload())
    fuse_lora(adapted)  # as in the trainer, whose `update_kept` is then this sampler's too
    return cast(PreTrainedModel, adapted.get_base_model())


@torch.no_grad()
def _merged_plainly(model: PreTrainedModel, adapter: Path) -> bool:
    """Merge a LoRA adapter into a model faster than PEFT does. Return False if only PEFT can."""
    config = json.loads((adapter / "adapter_config.json").read_bytes())
    if config.get("target_parameters"):  # the stacked weights of a mixture of experts
        return False
    factors = load_file(adapter / "adapter_model.safetensors")
    for name in {name.rpartition(".lora_")[0] for name in factors}:
        product = factors[f"{name}.lora_B.weight"] @ factors[f"{name}.lora_A.weight"]
        change = (product * (config["lora_alpha"] / config["r"])).to(model.device)
        layer: Any = model.get_submodule(name.removeprefix("base_model.model."))
        merged = layer.weight + (change.T if config["fan_in_fan_out"] else change)
        layer.weight = nn.Parameter(merged)
    return True
