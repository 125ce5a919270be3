"""An artifact is a cached output folder in data/, which one step of the workflow has made.

The folder's name ends in its key: a hash of the settings, code and inputs that made it.
"""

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
    """Return the first 16 hex digits of the SHA-256 of a value's JSON, for use in a path."""
    return digest_of(value)[:16]


def key_in(artifact: Path) -> str:
    """Return the hash that ends a cached folder's name: `KEY` for `.../seed1-KEY`."""
    return artifact.name.rpartition("-")[2]


@dataclass(frozen=True, eq=False)
class Artifact:
    """The recipe of one cached output folder in data/: its function, settings, code and inputs.

    The recipe's hash, `key`, is part of the folder's path. The folder need not exist yet.
    """

    stem: Path  # its path without the key, relative to the study
    stage: str  # the name of the function that makes it
    settings: Mapping[str, Any]
    code: Mapping[str, str]  # module → digest
    inputs: Mapping[str, Path] = field(default_factory=dict)  # other artifacts, by name
    maker: str = ""  # the stage's function, as `module:name`
    schema: type[BaseModel] = BaseModel  # of its settings

    @cached_property
    def key(self) -> str:
        """The cache key: a hash of the step's name, settings, code and the keys of its inputs."""
        input_keys = {name: key_in(path) for name, path in self.inputs.items()}
        return key_of([self.stage, self.settings, self.code, input_keys])

    @cached_property
    def path(self) -> Path:
        """The folder in which this output is cached, `<stem>-<key>`, from the project's root."""
        return self.stem.with_name(f"{self.stem.name}-{self.key}")
