"""Inspect and hash Python source without running it, so that a cache can notice edited code."""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.text_file import read_bytes

MAX_MEGABYTES = 5
_NAMES_THAT_LOOK = {"__doc__", "getdoc", "getsource", "get_json_schema"}


def parse_file(path: Path) -> ast.Module:
    """Parse a Python file without running it. A file that cannot be parsed is an InputError."""
    try:
        return ast.parse(read_bytes(path, MAX_MEGABYTES), path)
    except SyntaxError as error:
        line = f"line {error.lineno}: " if error.lineno else ""
        raise InputError(f"{path}: {line}{error.msg}") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path}: not readable as Python; save it as UTF-8 ({error})") from error


def digest_of_tree(tree: ast.Module) -> str:
    """Hash a module's code, whatever its comments, layout and docstrings, or Python's version.

    The docstring under a field, which is a setting's description, is left out like any other.
    """
    return hashlib.sha256(ascii(_meaning(tree)).encode()).hexdigest()[:16]


def imported_names(tree: ast.Module, package: str) -> Iterator[str]:
    """Yield each name that the code imports and that could be a module's.

    `from a import b` gives both `a` and `a.b`. Relative imports start from `package`.
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            anchor = package.rsplit(".", node.level - 1)[0] if node.level else None
            origin = ".".join(part for part in (anchor, node.module) if part)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def looks_at_itself(tree: ast.Module) -> bool:
    """Whether the code may use introspection, such as `__doc__`, `globals()` or `eval`.

    Such code can depend on its docstrings, or on definitions that it never names.
    """
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) if name in _NAMES_THAT_LOOK:
                return True
            case ast.Call(ast.Name(name), []) if name in ("globals", "vars"):
                return True
            case ast.Name("eval" | "exec") | ast.Attribute(ast.Name("sys"), "modules"):
                return True
    return False


def texts_in(tree: ast.Module) -> Iterator[str]:
    """Yield every string literal in a module's code."""
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return (value for value in constants if isinstance(value, str))


def module_file(module: str, root: Path) -> Path | None:
    """Find the file under `root` that holds the module with this dotted name, if there is one."""
    stem = root.joinpath(*module.split("."))
    for path in (stem.parent / f"{stem.name}.py", stem / "__init__.py"):
        # The listing is exact even where the file system ignores case.
        if path.is_file() and path in path.parent.iterdir():
            return path
    return None


def defines(tree: ast.Module, name: str) -> bool:
    """Whether the module defines, assigns or imports this name at its top level."""
    return any(name in _bound_by(statement) for statement in tree.body)


def part_behind(tree: ast.Module, name: str) -> ast.Module:
    """Return a copy of a module's syntax tree, cut down to the code that `name` may depend on.

    Only undecorated functions and simple constants are dropped, where nothing that is kept uses
    them.
    """
    kept = [s for s in tree.body if not _is_inert(s) or name in _bound_by(s)]
    for statement in kept:  # which grows meanwhile
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        kept += [s for s in tree.body if s not in kept and used & _bound_by(s)]
    return ast.Module([statement for statement in tree.body if statement in kept], [])


def _is_inert(statement: ast.stmt) -> bool:
    """Whether a statement only defines a name, so that it does nothing until the name is used."""
    match statement:
        case ast.FunctionDef(decorator_list=[]) | ast.Assign([ast.Name()], ast.Constant()):
            return True
    return False


def _bound_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Import(names) | ast.ImportFrom(names=names):
            return {alias.asname or alias.name for alias in names}
        case ast.Assign(targets):
            return {target.id for target in targets if isinstance(target, ast.Name)}
        case ast.AnnAssign(ast.Name(name)):
            return {name}
    return set()


def _meaning(node: Any) -> Any:
    """Convert a syntax tree to nested lists that, unlike `ast.dump`, are equal in every Python."""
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
