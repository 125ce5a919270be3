"""What a stage (a function that a workflow rule runs) is given besides its settings."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class StageContext:
    """What a workflow step (stage) is given besides its settings: input folders, device and so on.

    Of these fields, only `inputs` decides whether a cached output of the step is still valid.
    """

    inputs: Mapping[str, Path]
    """The folders that earlier stages wrote, by the names that each stage's docstring lists."""
    scratch: Path
    """A folder for unfinished work. An interrupted stage finds it again when it is rerun."""
    device: str = "cpu"
    """Where models run: "cpu" or "cuda"."""
    threads: int = 1
    """How many CPU threads the stage may use."""
    vllm: Mapping[str, Any] = field(default_factory=dict)
    """The experiment's `vllm` settings, which say how to start or reach a server."""
    job_end: ExitStack = field(default_factory=ExitStack)
    """Closed after the job's last seed, to free the models and servers that its seeds share."""
    logs: Path = Path("logs")
    """A folder for logs such as TensorBoard's, which hold wall times and so are no output."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Facts that the stage adds to its output's record, such as the version of vLLM."""
