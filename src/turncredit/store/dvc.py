"""Run DVC's commands, and read the snapshot of data/ that the file data.dvc names."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from turncredit.credentials import without_url_secrets
from turncredit.errors import InputError
from turncredit.settings.layers import read_layer
from turncredit.store.inventory import DATA, has_key

POINTER = Path("data.dvc")

_MD5 = re.compile(r"[0-9a-f]{32}(\.dir)?")


def run_dvc(*arguments: str) -> str:
    """Run a DVC command, and return what it printed. A failure becomes one message."""
    run = _dvc(*arguments)
    if run.returncode:
        cause = " ".join(run.stderr.partition("ERROR: ")[2].split() or run.stderr.split())
        cause = without_url_secrets(cause)
        raise InputError(f"{POINTER}: `dvc {' '.join(arguments)}` failed: {cause}")
    return run.stdout.strip()


def default_remote() -> str | None:
    """Return the name of DVC's default remote, if it has one."""
    return _dvc("config", "core.remote").stdout.strip() or None


def snapshot_id() -> str:
    """Return the hash of the snapshot that data.dvc names."""
    match read_layer(POINTER).values:
        case {"outs": [{"md5": str(md5)}]} if _MD5.fullmatch(md5):
            return md5
    raise InputError(f"{POINTER}: names no snapshot of {DATA}/")


def object_in(store: Path, md5: str) -> Path:
    """Return where DVC's cache, or a remote, keeps the file with this hash."""
    return store / "files" / "md5" / md5[:2] / md5[2:]


def cached_snapshot(ask_remote: bool = False) -> dict[Path, dict[str, Path]] | None:
    """Map each output folder in DVC's snapshot of data/ to its files' paths in DVC's cache.

    If the cache lacks the snapshot's list of files, the result is None, or with `ask_remote` the
    remote is asked for the list. This reads the layout that DVC documents under "Internal files",
    because each of its own ways to check out a folder deletes what the snapshot lacks.
    """
    cached = partial(object_in, Path(run_dvc("cache", "dir")))
    listing = cached(snapshot_id())
    if not (listing.is_file() or ask_remote):
        return None
    artifacts: dict[Path, dict[str, Path]] = defaultdict(dict)
    try:
        for entry in json.loads(listing.read_bytes()) if listing.is_file() else _remote_listing():
            file = DATA / entry["relpath"]
            if ".." in file.parts or not file.is_relative_to(DATA):
                raise ValueError(f"{file} is outside {DATA}/")
            for folder in [parent for parent in file.parents if has_key(parent.name)][-1:]:
                artifacts[folder][file.relative_to(folder).as_posix()] = cached(entry["md5"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{listing}: not a listing ({error}). Delete it, and pull again."
        ) from None
    return artifacts


def _remote_listing() -> list[dict[str, str]]:
    """Ask the DVC remote for the path and MD5 of each file in the stored snapshot of data/.

    After a partial fetch, DVC's local cache lacks that list.
    """
    listed = run_dvc("list", "--recursive", "--dvc-only", "--show-hash", "--json", ".", str(DATA))
    return [{"relpath": entry["path"], "md5": entry["md5"]} for entry in json.loads(listed)]


def _dvc(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, capture_output=True, text=True)
