"""An artifact is a folder whose name holds its key, so that staleness follows from names."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, allow_nan=False).encode()).hexdigest()


def key_of(value: Any) -> str:
    return digest_of(value)[:16]


@dataclass(frozen=True, eq=False)
class Artifact:
    stem: Path  # its path without the key, relative to the project
    stage: str  # the module of `turncredit.stages` that makes it
    settings: Mapping[str, Any]  # all that the stage is told
    code: Mapping[str, str]  # module → digest
    inputs: Mapping[str, "Artifact"] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        input_keys = {name: artifact.key for name, artifact in self.inputs.items()}
        return key_of([self.stage, self.settings, self.code, input_keys])

    @cached_property
    def path(self) -> Path:
        return self.stem.with_name(f"{self.stem.name}-{self.key}")
