"""Work out an output's cache key: a hash of its settings, its inputs and the code it runs."""

import ast
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turncredit import syntax
from turncredit.errors import InputError, naming_file
from turncredit.store.artifact import Artifact, digest_of
from turncredit.store.atomic import STATE, write_atomically
from turncredit.store.record import sha256_of
from turncredit.syntax import digest_of_tree, imported_names, module_file, parse_file
from turncredit.user_code import Sources, is_user_file, read_sources

SOURCE_ROOT = Path(__file__).parents[2]
PACKAGED_STUDY = SOURCE_ROOT / "turncredit" / "study"  # only a wheel has it
IS_INSTALLED = PACKAGED_STUDY.is_dir()
_SHAPE_NO_ARTIFACT = tuple(
    f"turncredit.{name}"
    for name in (
        *("credentials", "errors", "file_watch", "syntax", "store"),
        "results.terminal",
    )
)
_WAY_OF_DIGESTING = [sha256_of(Path(file)) for file in (__file__, syntax.__file__)]
_SPEAK_TO_AGENTS = ("turncredit.benchmarks", "turncredit.policies.chat")


def keyed(
    stem: Path,
    stage: str,
    maker: str,
    settings: BaseModel,
    inputs: Mapping[str, Path],
    loaded_by_name: Sequence[str] = (),
) -> Artifact:
    """Describe the cached output that the function `maker` would make of these settings and inputs.

    Nothing is run. `stem` is the output's path without its cache key. The key covers the modules
    that `maker` imports, and those in `loaded_by_name`.
    """
    code = _code(maker.partition(":")[0], *loaded_by_name)
    values = settings.model_dump(mode="json")
    return Artifact(stem, stage, values, code, inputs, maker, type(settings))


def code_digests(modules: Iterable[str], root: Path = SOURCE_ROOT) -> dict[str, str]:
    """Return the digest of each module, and of every module under `root` that it imports."""
    digests: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in digests and not module.startswith(_SHAPE_NO_ARTIFACT):
            digests[module], imported = _inspect(module, root)
            waiting += imported
    return dict(sorted(digests.items()))


def digest_of_module(module: str) -> str:
    """Return the digest of one of our modules, without those that it imports."""
    return _inspect(module, SOURCE_ROOT)[0]


def other_than(digests: Mapping[str, str]) -> list[str]:
    """Return the modules that were deleted or edited since these hashes of them were taken."""
    return [
        module
        for module, digest in digests.items()
        if not _locate(module, SOURCE_ROOT) or _inspect(module, SOURCE_ROOT)[0] != digest
    ]


_locate = cache(module_file)


@cache
def _code(*modules: str) -> dict[str, str]:
    return code_digests(modules)


@cache
def _inspect(module: str, root: Path) -> tuple[str, list[str]]:
    path = _locate(module, root)
    if path is None:
        raise ModuleNotFoundError(module)

    def parse() -> tuple[str, list[str]]:
        tree = _Unworded(module).visit(parse_file(path))
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        return digest_of_tree(tree), list(imported_names(tree, package))

    digest, imported = _remembered([module, sha256_of(path), *_WAY_OF_DIGESTING], parse)
    parent = module.rpartition(".")[0]  # its __init__ runs first
    names = [name for name in (parent, *imported) if name]
    if root == SOURCE_ROOT:  # which holds every library too, once the package is installed
        names = [name for name in names if name.partition(".")[0] == "turncredit"]
    return digest, [name for name in names if _locate(name, root)]


def _remembered(question: Any, work_out: Callable[[], Any]) -> Any:
    """Return `work_out()`, cached on disk across runs under the hash of `question`."""
    file = STATE / "remembered" / digest_of(question)
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    answer = work_out()
    if STATE.is_dir():  # only in a study that has been run
        write_atomically(file, json.dumps(answer).encode())
    return answer


class _Unworded(ast.NodeTransformer):
    """Drops the text of log lines and fatal errors from a syntax tree before it is hashed.

    Rewording such a message then changes no cache key.
    """

    def __init__(self, module: str) -> None:
        self._module, self._validating = module, False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._validating = any("_validator(" in ast.unparse(d) for d in node.decorator_list)
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        match node.exc:
            case ast.Call(ast.Name(name)) if not self._can_be_stored(name):
                node.exc = ast.Name(name)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name("log"), "info" | "warning")):
                return None
        return node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        match node:
            case ast.If(ast.Name("TYPE_CHECKING"), orelse=[]):
                return None
        return self.generic_visit(node)

    def _can_be_stored(self, error: str) -> bool:
        """Return whether this exception's message can be stored, in a report or in an episode."""
        if self._module.startswith("turncredit.logs"):
            return True
        is_caught = error not in ("InputError", "ServerError") and not self._validating
        return is_caught and self._module.startswith(_SPEAK_TO_AGENTS)


def user_key(
    name: str, files: Sequence[str], only: str | None = None
) -> tuple[dict[str, Any], list[str]]:
    """Hash a user's scheme or benchmark file `name` and its data `files`, for a cache key.

    Returns the hashes, and the turncredit modules that the user's code imports. With `only`, just
    the code that the function of that name uses is hashed.
    """
    if missing := [file for file in files if not Path(file).exists()]:
        raise InputError(f"{missing[0]}: no such file, but the `files` of {name} list it")
    listed = {path for file in map(Path, files) for path in (file, *file.rglob("*"))}
    sources = (
        read_sources(name, only) if is_user_file(name) else Sources({}, frozenset(), frozenset())
    )
    found = sorted(p for p in listed | sources.data if p.is_file() and "__pycache__" not in p.parts)
    imports = set(sources.imports)
    for helper in (file for file in found if file.suffix == ".py"):
        with suppress(InputError):  # if it is no Python, it imports nothing
            imports.update(imported_names(parse_file(helper), ""))
    hashes = hashes_of(found) if found else {}
    settings = {
        "files": {file.as_posix(): sha256 for file, sha256 in hashes.items()},
        "folders": sorted(file.as_posix() for file in map(Path, files) if file.is_dir()),
        "sources": sources.digests,
    }
    ours = (module for module in imports if module.partition(".")[0] == "turncredit")
    modules = sorted(module for module in ours if module_file(module, SOURCE_ROOT))
    return {key: value for key, value in settings.items() if value}, modules


def fingerprint(folder: Path, patterns: Iterable[str]) -> str:
    """Return one hash of all the files in a folder that match these patterns."""
    files = sorted({file for pattern in patterns for file in folder.glob(pattern)})
    return digest_of({file.name: sha256 for file, sha256 in hashes_of(files).items()})


def hashes_of(files: Sequence[Path]) -> dict[Path, str]:
    """Return each file's SHA-256. It is remembered until the file changes, as a model's is slow."""
    # Unlike the modification time, the change time cannot be set back.
    stats = [(str(f.resolve()), f.stat().st_size, f.stat().st_ctime_ns) for f in files]
    with naming_file(STATE):
        hashes = _remembered(stats, lambda: [sha256_of(file) for file in files])
    return dict(zip(files, hashes, strict=True))
