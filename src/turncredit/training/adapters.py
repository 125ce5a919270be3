"""Makes and saves LoRA adapters."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers import PreTrainedModel

from turncredit.seeding import seed_from

if TYPE_CHECKING:  # the GPU check runs where there is no pydantic
    from turncredit.settings.update import UpdateSettings


def with_fresh_adapter(model: PreTrainedModel, settings: UpdateSettings, seed: int) -> PeftModel:
    """Add a new LoRA adapter to a model's linear layers, with initial weights fixed by `seed`.

    So all the training methods that are compared on a seed start alike.
    """
    torch.manual_seed(seed_from("adapter", seed))
    config = LoraConfig(
        task_type="CAUSAL_LM",
        target_modules="all-linear",
        r=settings.lora_rank,
        lora_alpha=settings.lora_alpha,
        lora_dropout=0.0,
    )
    adapted = get_peft_model(model, config)
    assert isinstance(adapted, PeftModel)
    return adapted


def save_adapter(model: PeftModel, folder: Path) -> None:
    """Write an adapter's two PEFT files into `folder`, with the same bytes on every run.

    `save_pretrained` would add a model card, a local path, and a set in arbitrary order.
    """
    config: dict[str, Any] = model.peft_config["default"].to_dict()
    config |= {"base_model_name_or_path": None, "inference_mode": True}
    text = json.dumps(config, indent=2, sort_keys=True, default=sorted)
    (folder / "adapter_config.json").write_text(text + "\n", encoding="utf-8")
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file(weights, folder / "adapter_model.safetensors", metadata={"format": "pt"})
