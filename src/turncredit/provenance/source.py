"""Hashes of source code that ignore comments, docstrings, formatting and the Python version."""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from turncredit.errors import InputError

SOURCE_ROOT = Path(__file__).parents[2]


def code_digests(modules: Iterable[str], root: Path = SOURCE_ROOT) -> dict[str, str]:
    """The digest of each module, and of every module and package under `root` that it imports."""
    digests: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in digests:
            digests[module], imported = _inspect(module, root)
            waiting += imported
    return dict(sorted(digests.items()))


def edited_since(digests: Mapping[str, str], root: Path = SOURCE_ROOT) -> list[Path | None]:
    """The files that no longer have these digests."""
    _inspect.cache_clear()
    return [_locate(name, root) for name in digests if _inspect(name, root)[0] != digests[name]]


@cache
def _inspect(module: str, root: Path) -> tuple[str, list[str]]:
    path = _locate(module, root)
    if path is None:
        raise ModuleNotFoundError(module)
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise InputError(f"{path}: line {error.lineno}: {error.msg}") from error
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    parent = module.rpartition(".")[0]  # its __init__ runs first
    own = [n for n in (parent, *_imported_names(tree, package, root)) if n and _locate(n, root)]
    return hashlib.sha256(ascii(_meaning(tree)).encode()).hexdigest()[:16], own


def _locate(module: str, root: Path) -> Path | None:
    stem = root.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        # The listing is exact even where the file system ignores case.
        if path.is_file() and path in path.parent.iterdir():
            return path
    return None


def _imported_names(tree: ast.Module, package: str, root: Path) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            anchor = package.rsplit(".", node.level - 1)[0] if node.level else None
            origin = ".".join(part for part in (anchor, node.module) if part)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                yield submodule if _locate(submodule, root) else origin


def _meaning(node: Any) -> Any:
    """The syntax tree as plain lists. `ast.dump` would do, if it were the same in every version."""
    if isinstance(node, list):
        return [_meaning(child) for child in node if not _is_docstring(child)]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.JoinedStr):
        # Python 3.12 adds empty strings to format specifications.
        return ["JoinedStr", _meaning([v for v in node.values if getattr(v, "value", None) != ""])]
    if isinstance(node, ast.AST):
        # Newer versions add fields, which are empty in code that older versions accept.
        fields = [(name, _meaning(value)) for name, value in sorted(ast.iter_fields(node))]
        return [type(node).__name__, [field for field in fields if field[1] not in (None, [])]]
    return node


def _is_docstring(node: Any) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False
