"""Import τ²-bench's modules, and read the prompts from those that would need litellm."""

import ast
import os
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

from loguru import logger

from turncredit.benchmarks.importing import import_from


def import_tau2(folder: Path, module: str) -> ModuleType:
    """Import `tau2.<module>`, without letting it log or read the user's `.env`."""
    logger.disable("tau2")
    with patch.dict(os.environ, PYTHON_DOTENV_DISABLED="1"):
        imported = import_from(folder, f"tau2.{module}")
    if module.startswith("domains.telecom."):
        # A customer's one new bill would get a random id, and no episode could be repeated.
        fixed = SimpleNamespace(uuid4=lambda: SimpleNamespace(hex="5f3a9c1e"))
        vars(import_from(folder, "tau2.domains.telecom.tools"))["uuid"] = fixed
    return imported


def text_constant(folder: Path, file: str, name: str) -> str:
    """Read the text of a constant from one of τ²-bench's source files, without importing it."""
    for statement in ast.parse((folder / "tau2" / file).read_bytes()).body:
        match statement:
            case ast.Assign([ast.Name(target)], value) if target == name:
                constants = (n.value for n in ast.walk(value) if isinstance(n, ast.Constant))
                return str(next(constants)).strip()
    raise LookupError(f"{folder / 'tau2' / file} does not define {name}")
