"""Take a DVC snapshot of data/, and check it, since DVC can succeed without copying a file."""

import errno
import hashlib
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from turncredit.errors import InputError
from turncredit.store.atomic import PARTIAL_PREFIX
from turncredit.store.dvc import (
    POINTER,
    cached_snapshot,
    default_remote,
    object_in,
    run_dvc,
    snapshot_id,
)
from turncredit.store.inventory import DATA, artifacts_under
from turncredit.store.making import verify_with_ancestors
from turncredit.store.uncommitted import private_leftovers
from turncredit.wording import counted, listed, printable


@contextmanager
def taking_snapshot(summaries: Sequence[Path]) -> Iterator[None]:
    """Verify the output folders `summaries` and their inputs, add data/ to DVC, and push it.

    The body runs once the snapshot is known to be whole. If anything fails, data.dvc is as it was.
    """
    for summary in summaries:
        verify_with_ancestors(summary)
    _ask_about_private_leftovers()
    with _restoring_pointer():
        run_dvc("add", str(DATA))
        hashes = _require_whole_cache()
        if remote := default_remote():
            pushed = _push(remote)
            _require_whole_remote(remote, hashes)
        yield
    print(f"{POINTER} now names all of {DATA}/. Commit it with the code and settings.")
    if remote:
        print(f"Remote {remote}: {pushed}", flush=True)
    else:
        print("DVC has no default remote, so the snapshot is in its local cache alone.", flush=True)


def _ask_about_private_leftovers() -> None:
    holders = defaultdict(list)
    for folder, content in private_leftovers():
        holders[content].append(str(folder))
    if not holders:
        return
    print("An earlier release stored what may be private, and the snapshot would hold it:")
    for content, folders in holders.items():
        print(printable(f"  {content}, in {listed(folders, 2)}"))
    with suppress(EOFError):
        if input("Take the snapshot with it? [y/N] ").strip().lower() in ("y", "yes"):
            return
    raise InputError(
        f"{DATA}/: no snapshot was taken. Remove those artifacts with `turncredit discard`, or "
        "run this command again and answer y"
    )


@contextmanager
def _restoring_pointer() -> Iterator[None]:
    # Copied beforehand, since a full disk would have no room to write it back.
    earlier = POINTER.with_name(f"{PARTIAL_PREFIX}pointer")
    had_one = POINTER.exists()
    if had_one:
        shutil.copy2(POINTER, earlier)
    try:
        yield
    except BaseException:
        if had_one:
            earlier.replace(POINTER)
        else:
            POINTER.unlink(missing_ok=True)
        raise
    earlier.unlink(missing_ok=True)


def _require_whole_cache() -> set[str]:
    """Check that DVC's cache holds the whole snapshot, and return the hashes of its files."""
    cache, hashes = Path(run_dvc("cache", "dir")), {snapshot_id()}
    if not _faulty_in(cache, hashes):
        listing = json.loads(object_in(cache, snapshot_id()).read_bytes())
        hashes.update(entry["md5"] for entry in listing)
    if faulty := _faulty_in(cache, hashes):
        for file in faulty:  # DVC would trust a damaged copy, and never replace it
            file.unlink(missing_ok=True)
        raise _not_kept(
            f"DVC's cache, {cache}, lacks {counted(len(faulty), 'file')} of it. Its disk has "
            f"{shutil.disk_usage(cache).free / 1e6:,.0f} MB free. Make room, or move the cache "
            "with `dvc cache dir FOLDER`, and run the same command again"
        )
    held = {folder / name for folder, files in (cached_snapshot() or {}).items() for name in files}
    present = (file for folder in artifacts_under(DATA) for file in sorted(folder.rglob("*")))
    if omitted := [str(file) for file in present if file not in held and file.is_file()]:
        raise _not_kept(f"DVC passed over {listed(omitted, 3)}. Does .dvcignore name them?")
    return hashes


def _push(remote: str) -> str:
    try:
        return run_dvc("push", str(POINTER))
    except InputError as error:
        if os.strerror(errno.ENOSPC) in str(error):  # which would be taken for this machine's disk
            raise _not_kept(f"the remote {remote} is full") from error
        raise


def _require_whole_remote(remote: str, hashes: set[str]) -> None:
    """Check that the remote has every file. A folder is read back, and any other remote asked."""
    place = run_dvc("config", f"remote.{remote}.url")
    if "://" in place:
        status = run_dvc("data", "status", "--not-in-remote", "--granular", "--json")
        names = json.loads(status).get("not_in_remote", [])
        faulty = [name for name in names if Path(name).is_relative_to(DATA)]
    else:  # DVC notes a relative path as seen from its own folder
        faulty = list(map(str, _faulty_in(Path(".dvc", place).resolve(), hashes)))
    if faulty:
        raise _not_kept(
            f"the remote {remote} has no sound copy of {listed(faulty, 3)}. DVC does not mend a "
            f"remote by itself: delete any damaged file there, and also "
            f"{object_in(Path(), snapshot_id())}, and run the same command again"
        )


def _faulty_in(store: Path, hashes: set[str]) -> list[Path]:
    """Return the files that a cache or a remote folder lacks, or holds with other bytes."""

    def is_sound(md5: str) -> bool:
        with suppress(OSError), object_in(store, md5).open("rb") as stream:
            found = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
            return found.hexdigest() == md5.removesuffix(".dir")
        return False

    return [object_in(store, md5) for md5 in sorted(hashes) if not is_sound(md5)]


def _not_kept(cause: str) -> InputError:
    return InputError(f"{POINTER}: unchanged, since the snapshot is not whole: {cause}")
