"""Stop a user's credit scheme or benchmark from reading a file that the workflow does not track.

A stage is run again only when its key, a hash of its settings, code and declared files, changes. An
edit to an undeclared file would change results without anything being run again. The watch listens
to Python's audit events. It guards against an oversight, and is no sandbox.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from turncredit.errors import InputError

_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/nix", "/proc", "/sys", "/usr", "/Library", "/System")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages", ".dist-info", ".egg-info")
_TOOL_VARIABLES = ("_HOME", "_CACHE", "_CACHE_DIR")  # how names such as HF_HOME end
_watches: list["Watch | None"] = [None]  # a stack, whose last entry is in force


class Watch:
    """The rules for which files a user's Python file, `main`, may read while it runs.

    It may read `files` as long as they stay unchanged, list `folders`, and use anything under the
    `given` folders. It may also use what is not the user's, such as libraries.
    """

    def __init__(
        self, main: str, files: Iterable[str], folders: Iterable[str], given: Iterable[Path]
    ) -> None:
        self.main, self.fault = main, ""
        self.stamps = {path: _stamp(path) for path in _resolved(files)}
        self._folders = _resolved(folders)
        installed = _resolved([*_SYSTEM, sys.prefix, sys.base_prefix, Path(__file__).parent])
        # Whether a folder is the user's. The innermost decides.
        self._owners = {
            **dict.fromkeys(Path.cwd().parents, True),
            **dict.fromkeys(installed, False),
            **dict.fromkeys(_resolved(given), False),
            **dict.fromkeys(_resolved([".", Path(main).parent]), True),
        }

    def is_users(self, path: Path) -> bool:
        """Whether a path is the user's: not the system's, a library's, a cache or the run's own."""
        for place in (path, *path.parents):
            if place in self._owners:
                return self._owners[place]
            if place.name.endswith(_LIBRARY_FOLDERS) or (
                place.name[:1] == "." and not place.suffix
            ):
                return False
        return True

    def see(self, event: str, arguments: Any, caller: str) -> None:
        """Check one of Python's audit events, which was raised in the module named `caller`.

        Raises InputError if it reads or lists a path of the user's that was not declared, or reads
        a declared file that has since been edited.
        """
        match event, arguments:
            case "open", (name, _, flags) if flags & os.O_TRUNC or flags & os.O_EXCL:
                self._owners |= dict.fromkeys(_resolved([name]), False)
            case "tempfile.mkdtemp", (name,):
                self._owners |= dict.fromkeys(_resolved([name]), False)
            case "open", (name, _, flags) if not flags & os.O_WRONLY:
                self._read([name])
            case ("import", (_, name, *_)) | ("ctypes.dlopen" | "sqlite3.connect", (name,)):
                self._read([name])
            case ("subprocess.Popen", (_, command, *_)) | ("os.system", (command,)):
                parts = command if isinstance(command, list | tuple) else [command]
                self._read(word for part in parts for word in (part, *os.fsdecode(part).split()))
            case "os.listdir" | "os.scandir", (name,) if "importlib" not in caller:
                for path in _resolved([name or "."]):
                    is_keyed = any(map(path.is_relative_to, self._folders))
                    if not is_keyed and path.is_dir() and self._needs_key(path):
                        self._refuse_unkeyed("lists", path)

    def _read(self, names: Iterable[Any]) -> None:
        for path in _resolved(names):
            with suppress(ValueError):
                if path.suffix == ".pyc" and self.is_users(Path(source_from_cache(path))):
                    # Python would trust it after an edit of the same size, in the same second.
                    raise FileNotFoundError(path)
            if path in self.stamps:
                if _stamp(path) != self.stamps[path]:
                    self._refuse(f"{path}: edited while it was in use. Run the workflow again.")
            elif os.path.isfile(path) and self._needs_key(path):  # noqa: PTH113, never raises
                self._refuse_unkeyed("reads", path)

    def _needs_key(self, path: Path) -> bool:
        if not self.is_users(path):
            return False
        named = (v for k, v in os.environ.items() if v and k.endswith(_TOOL_VARIABLES))
        tools = (folder for folder in _resolved(named) if not Path.cwd().is_relative_to(folder))
        return not any(map(path.is_relative_to, tools))

    def _refuse_unkeyed(self, verb: str, path: Path) -> None:
        name = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        self._refuse(
            f"{self.main}: it {verb} {name}, which is not in its key, so that an edit there would "
            "go unnoticed. Name that, or its folder, under `files` in the settings"
        )

    def _refuse(self, message: str) -> None:
        self.fault = self.fault or message
        raise InputError(message)


@contextmanager
def watching(watch: Watch | None) -> Iterator[None]:
    """Check file reads in the block against `watch`. With None, suspend the present watch.

    A read that the watch forbids raises InputError. The error is raised again at the end of the
    block, in case the user's code caught it.
    """
    if watch:
        _add_hook()
    _watches.append(watch)
    try:
        yield
    finally:
        _watches.pop()
        if watch and watch.fault:
            raise InputError(watch.fault)


@cache
def _add_hook() -> None:
    """Install, once, the audit hook that passes file accesses to the `Watch` that is in force.

    Python cannot remove the hook again.
    """

    def hook(event: str, arguments: Any) -> None:
        if (watch := _watches[-1]) and not event.startswith(("sys.", "object.", "builtins.")):
            caller = sys._getframe().f_back
            watch.see(event, arguments, str(caller and caller.f_globals.get("__name__")))

    sys.addaudithook(hook)


def _resolved(names: Iterable[Any]) -> list[Path]:
    """Resolve file names to real paths, skipping entries such as a file descriptor or None."""
    paths = (name for name in names if isinstance(name, str | bytes | os.PathLike))
    return [Path(os.path.realpath(os.fsdecode(path))) for path in paths]


def _stamp(path: Path) -> tuple[int, int] | None:
    """Return a file's size and change time, by which an edit shows, or None if it is missing."""
    with suppress(OSError):
        return path.stat().st_size, path.stat().st_ctime_ns
    return None
