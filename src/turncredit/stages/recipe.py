"""What a stage is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """`settings` and `inputs` are in the artifact's key. `device` and `threads` are not."""

    settings: Mapping[str, Any]
    inputs: Mapping[str, Path]
    device: str
    threads: int
