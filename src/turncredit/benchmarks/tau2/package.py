"""Import τ²-bench from the folder that the setup rule filled."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from loguru import logger


def import_tau2(folder: Path, module: str) -> ModuleType:
    """Import `tau2.<module>`, without letting it log or read the user's `.env`."""
    folder = folder.resolve()
    logger.disable("tau2")
    with (
        patch.dict(os.environ, PYTHON_DOTENV_DISABLED="1"),
        patch.object(sys, "path", [str(folder), *sys.path]),
    ):
        imported = importlib.import_module(f"tau2.{module}")
    if not Path(str(imported.__file__)).is_relative_to(folder):
        raise ImportError(f"another τ²-bench is already loaded, from {imported.__file__}")
    return imported
