"""Import a benchmark's modules from the folder that holds its unpacked wheel."""

import importlib
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

_active: dict[str, Path] = {}  # package → the folder whose modules are in `sys.modules`
_set_aside: dict[Path, dict[str, ModuleType]] = defaultdict(dict)


def import_from(folder: Path, module: str) -> ModuleType:
    """Import a module from the unpacked wheel in `folder`, without installing that wheel.

    Two releases of one package, such as BFCL's V3 and V4, can be used in turn in one process.
    """
    folder, package = folder.resolve(), module.partition(".")[0]
    if (other := _active.get(package, folder)) != folder:
        names = [name for name in sys.modules if name.partition(".")[0] == package]
        _set_aside[other] = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(_set_aside[folder])
    _active[package] = folder
    return _import(folder, module)


@cache
def _import(folder: Path, module: str) -> ModuleType:
    with patch.object(sys, "path", [str(folder), *sys.path]):
        imported = importlib.import_module(module)
    if not Path(str(imported.__file__)).is_relative_to(folder):
        raise ImportError(f"another {module} is already loaded, from {imported.__file__}")
    return imported
