"""Load a policy from safetensors, with or without an adapter."""

from pathlib import Path
from typing import cast

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from turncredit.errors import InputError


def load_policy(folder: Path, device: str, adapter: Path | None = None) -> PreTrainedModel:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("the setting `device` is cuda, but PyTorch finds no CUDA device")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
    if adapter is not None:
        from peft import PeftModel  # slow to import, and the base policy does not need it

        # Merging halves the cost of sampling. It is exact enough in float32, and not in bfloat16.
        model = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()
    return cast(PreTrainedModel, cast(torch.nn.Module, model).to(device))
