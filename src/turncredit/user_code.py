"""Hash and load a user's Python file (a credit scheme or a benchmark), and report its faults.

A stage's output is cached under a key, which is the hash of all that the output was made from. The
key must cover such a file, the modules beside it that it imports, and the data that it reads.
"""

import hashlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import invalidate_caches
from pathlib import Path
from types import FrameType, ModuleType

from turncredit.errors import InputError, naming_file
from turncredit.file_watch import Watch, watching
from turncredit.syntax import (
    digest_of_tree,
    imported_names,
    looks_at_itself,
    module_file,
    parse_file,
    part_behind,
    texts_in,
)

_MESSAGE_CHARACTERS = 300
# Their usual readers open them in compiled code, which no watch sees.
OPENED_UNSEEN = (".arrow", ".feather", ".gguf", ".h5", ".hdf5", ".onnx", ".parquet", ".safetensors")
_watch_of: dict[Path, Watch] = {}  # each file that has been loaded
_path_before: list[str] = []  # sys.path, before the last of them was


def is_user_file(name: str) -> bool:
    """Whether the name of a scheme or a benchmark is the path of a user's Python file."""
    return name.endswith(".py")


@dataclass(frozen=True)
class Sources:
    """The code and data that a user's Python file depends on, as far as its source shows."""

    digests: dict[str, str]
    """The digest of the file, and of each module beside it that it imports, by path."""
    imports: frozenset[str]
    """Every name that any of those files imports."""
    data: frozenset[Path]
    """The data files that they name, of kinds that are opened where no watch can see."""


def read_sources(file: str, only: str | None = None) -> Sources:
    """Find and hash the code that a user's file depends on, without running it.

    With `only`, the file's digest covers just the part that the function of that name can reach.

    Returns the hashes of the file and of the modules beside it that it imports, the names that they
    import, and the binary data files that they name.
    """
    main, trees, imports = Path(file), {}, set[str]()
    waiting = [(main, "")]
    for path, package in waiting:
        if path in trees:
            continue
        trees[path] = parse_file(path)
        for name in (package.rpartition(".")[0], package, *imported_names(trees[path], package)):
            imports.add(name)
            if name and (found := module_file(name, main.parent)):
                is_package = found.name == "__init__.py"
                waiting += [(found, name if is_package else name.rpartition(".")[0])]
    if any(map(looks_at_itself, trees.values())):
        digests = {path.as_posix(): _sha256(path) for path in sorted(trees)}
    else:
        if only and main.stem not in imports:
            trees[main] = part_behind(trees[main], only)
        digests = {path.as_posix(): digest_of_tree(trees[path]) for path in sorted(trees)}
    data = (
        folder / text
        for path, tree in trees.items()
        for text in texts_in(tree)
        if text.endswith(OPENED_UNSEEN) and len(text) < 255
        for folder in (Path(), path.parent)
    )
    return Sources(digests, frozenset(imports), frozenset(filter(Path.is_file, data)))


def load_keyed(
    file: str,
    sources: Mapping[str, str],
    only: str | None = None,
    files: Mapping[str, str] = {},
    folders: Iterable[str] = (),
    given: Iterable[Path] = (),
) -> ModuleType:
    """Import a user's Python file afresh, after checking that it still has the expected hashes.

    `sources` are the hashes of its code from `read_sources(file, only)`, taken before the run, and
    `files` the SHA-256 of each declared data file. A mismatch raises InputError. From now on the
    code may read only those files of the user's and anything under the `given` folders, and may
    list only `folders`. Returns the imported module.
    """
    main, watch = Path(file), Watch(file, [*sources, *files], folders, given)
    edited = [name for name, sha256 in files.items() if _sha256(Path(name)) != sha256]
    if edited or read_sources(file, only).digests != sources:
        name = edited[0] if edited else file
        raise InputError(f"{name}: edited since this run was planned. Run the workflow again.")
    _forget([*_watch_of.values(), watch])
    _watch_of[main] = watch
    # Last, so that a file named statistics.py cannot break a library.
    sys.path.append(str(main.parent.resolve()))
    name = f"turncredit_user_{abs(hash(main))}"
    module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up
    module.__file__ = str(main)
    with blaming(str(main)):
        exec(compile(main.read_bytes(), main, "exec", dont_inherit=True), vars(module))
    _refuse_hidden(main, sources)
    return module


def _sha256(path: Path) -> str:
    with naming_file(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _forget(watches: list[Watch]) -> None:
    """Unload the modules and import paths that users' files brought in, as `watches` list them.

    The next user's file to be loaded then finds no state left from an earlier one.
    """
    is_users = watches[-1].is_users
    keyed = {path for watch in watches for path in watch.stamps if watch.is_users(path)}
    file_of = {
        n: vars(m).get("__file__") for n, m in sys.modules.copy().items() if type(m) is ModuleType
    }
    for name, file in file_of.items():
        if isinstance(file, str) and "site-packages" not in file and Path(file).resolve() in keyed:
            sys.modules.pop(name, None)
            while (name := name.rpartition(".")[0]) and not file_of.get(name):
                sys.modules.pop(name, None)  # a package without a file holds its modules too
    added = set(sys.path) - set(_path_before or sys.path)
    _path_before[:] = sys.path[:] = [
        entry for entry in sys.path if not (entry in added and is_users(Path(entry).resolve()))
    ]
    invalidate_caches()


def _refuse_hidden(main: Path, digests: Mapping[str, str]) -> None:
    """Raise InputError if a module beside the user's file `main` is shadowed by a library.

    `digests` has the paths of the user's modules as its keys.
    """
    for path in map(Path, digests):
        name = ".".join(path.relative_to(main.parent).with_suffix("").parts)
        loaded = getattr(sys.modules.get(name.removesuffix(".__init__")), "__file__", None)
        if path != main and loaded and not path.samefile(loaded):
            raise InputError(f"{path}: hidden by another module of its name, {loaded}. Rename it")


@contextmanager
def blaming(file: str, where: Callable[[list[FrameType]], str] = lambda _: "") -> Iterator[None]:
    """Turn an exception from a user's code in this block into an InputError with file and line.

    If `load_keyed` imported `file`, reads of undeclared data files are refused too. `where` is
    given the traceback's frames, and returns text for the end of the message, such as the task that
    was being played.
    """
    try:
        with watching(_watch_of.get(Path(file))):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        stack = list(traceback.walk_tb(error.__traceback__))
        lines = [f"line {n}: " for frame, n in stack if frame.f_code.co_filename == file]
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:_MESSAGE_CHARACTERS]}"
        place = where([frame for frame, _ in stack])
        raise InputError(f"{file}: {''.join(lines[-1:])}{cause}{place}") from error
