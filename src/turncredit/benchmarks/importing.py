"""Import a benchmark's modules from the folder that the setup rule filled."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import patch


def import_from(folder: Path, module: str) -> ModuleType:
    folder = folder.resolve()
    with patch.object(sys, "path", [str(folder), *sys.path]):
        imported = importlib.import_module(module)
    if not Path(str(imported.__file__)).is_relative_to(folder):
        raise ImportError(f"another {module} is already loaded, from {imported.__file__}")
    return imported
