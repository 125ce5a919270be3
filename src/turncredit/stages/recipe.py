"""What a stage is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """`settings` and `inputs` are in the artifact's key. The rest is not."""

    settings: Mapping[str, Any]
    inputs: Mapping[str, Path]
    device: str
    threads: int
    vllm: Mapping[str, Any]
    scratch: Path  # outlives an interruption, for this key and these very inputs
    notes: dict[str, Any] = field(default_factory=dict)  # what the stage adds to its record
