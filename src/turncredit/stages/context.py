"""What a stage is given besides its settings."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class StageContext:
    """`inputs` are in the artifact's key. The rest is not."""

    inputs: Mapping[str, Path]
    scratch: Path  # outlives an interruption, for this key and these very inputs
    device: str = "cpu"
    threads: int = 1
    vllm: Mapping[str, Any] = field(default_factory=dict)
    job_end: ExitStack = field(default_factory=ExitStack)  # closed after the job's last artifact
    notes: dict[str, Any] = field(default_factory=dict)  # what the stage adds to its record
