"""Load a policy from safetensors, with or without an adapter."""

from pathlib import Path
from typing import Any, cast

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from turncredit.errors import InputError


def load_policy(
    folder: Path, device: str, precision: str, adapter: Path | None = None
) -> PreTrainedModel:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("the setting `device` is cuda, but PyTorch finds no CUDA device")
    dtype = getattr(torch, precision)
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, use_safetensors=True)
    if adapter is not None:
        from peft import PeftModel  # slow to import, and the base policy does not need it

        adapted = PeftModel.from_pretrained(model, adapter, torch_device="cpu")
        # Merging halves the cost of sampling. It is exact enough in float32, and not in bfloat16.
        model = adapted.merge_and_unload() if dtype is torch.float32 else adapted.get_base_model()
    return cast(PreTrainedModel, model.to(device))
