"""The base policy, as an adapter that changes nothing.

vLLM's CPU backend gives a request without an adapter the adapter of another in its batch.
"""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

_RANK = 8
_MODULE = "base_model.model.model.layers.0.self_attn.q_proj"


def write_zero_adapter(model: Path, folder: Path) -> None:
    config = json.loads((model / "config.json").read_bytes())
    width, heads = config["hidden_size"], config["num_attention_heads"]
    queries = heads * (config.get("head_dim") or width // heads)
    shapes = {"lora_A": (_RANK, width), "lora_B": (queries, _RANK)}
    weights = {f"{_MODULE}.{name}.weight": np.zeros(s, np.float32) for name, s in shapes.items()}
    lora = {"peft_type": "LORA", "r": _RANK, "lora_alpha": _RANK, "target_modules": ["q_proj"]}
    save_file(weights, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text(json.dumps(lora), encoding="utf-8")
