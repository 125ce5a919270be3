"""Snapshot a finished run: `python -m turncredit.versioning.snapshot TABLES_ARTIFACT`."""

import sys
from pathlib import Path

from turncredit.exit_status import exit_with_message
from turncredit.provenance.inventory import DATA
from turncredit.provenance.store import verify_with_ancestors
from turncredit.versioning.dvc_cache import POINTER, default_remote, run_dvc


def take_snapshot(*summaries: Path) -> None:
    for summary in summaries:
        verify_with_ancestors(summary)
    run_dvc("add", str(DATA))
    print(f"{POINTER} now names all of {DATA}/. Commit it with the code and settings.", flush=True)


def push_snapshot() -> None:
    if remote := default_remote():
        print(f"Remote {remote}: {run_dvc('push', str(POINTER))}")
    else:
        print("DVC has no default remote, so the snapshot is in its local cache alone.")


if __name__ == "__main__":
    with exit_with_message():
        take_snapshot(Path(sys.argv[1]))
        push_snapshot()
