"""An artifact is a folder in data/ whose name ends in a key: the hash of all that made it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel


def digest_of(value: Any) -> str:
    """Return the SHA-256 of a value's canonical JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, allow_nan=False).encode()).hexdigest()


def key_of(value: Any) -> str:
    """Return a digest of a value that is short enough for a path."""
    return digest_of(value)[:16]


def key_in(artifact: Path) -> str:
    """Return the key in an artifact's path."""
    return artifact.name.rpartition("-")[2]


@dataclass(frozen=True, eq=False)
class Artifact:
    """How to make one artifact, and so where it lies. It need not exist yet."""

    stem: Path  # its path without the key, relative to the study
    stage: str  # the name of the function that makes it
    settings: Mapping[str, Any]
    code: Mapping[str, str]  # module → digest
    inputs: Mapping[str, Path] = field(default_factory=dict)  # other artifacts, by name
    maker: str = ""  # the stage's function, as `module:name`
    schema: type[BaseModel] = BaseModel  # of its settings

    @cached_property
    def key(self) -> str:
        """The hash of the artifact's stage, settings, code and inputs' keys."""
        input_keys = {name: key_in(path) for name, path in self.inputs.items()}
        return key_of([self.stage, self.settings, self.code, input_keys])

    @cached_property
    def path(self) -> Path:
        """The artifact's folder, relative to the study."""
        return self.stem.with_name(f"{self.stem.name}-{self.key}")
