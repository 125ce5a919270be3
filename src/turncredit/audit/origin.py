"""Say at which commits and on which machines a run was made, and how to make its table again."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from turncredit.audit.stored_run import StoredRun
from turncredit.credentials import shareable
from turncredit.errors import InputError
from turncredit.store.inventory import RESULTS
from turncredit.store.record import RECORD_FILE, Record, damage_in, read_record
from turncredit.store.uncommitted import DIFF_FILE, files_in, is_unfiltered


def origins(run: StoredRun, records: Iterable[Record]) -> list[dict[str, Any]]:
    """Group cached outputs by the git commit and the machine that made them, oldest first."""
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record["started"]):
        origin = record["git"], record["machine"], record["run"]["device"]
        groups[json.dumps(origin)].append(record)
    return [
        {
            "artifacts": [record["path"] for record in group],
            "first_started": group[0]["started"],
            "last_started": group[-1]["started"],
            "seconds": round(sum(record["seconds"] for record in group), 2),
            "git": checkout_of(group[0], run.archive),
            "device": group[0]["run"]["device"],
            **group[0]["machine"],
        }
        for group in groups.values()
    ]


def checkout_of(record: Record, archive: Path, in_full: bool = False) -> dict[str, Any]:
    """Return the `commit` that made a cached output, its uncommitted `diff`, and `diff_truncated`.

    The diff is sought in data/ and in `archive`, the unpacked archive of committed results. A lost
    one counts as truncated. An earlier release's may hold secrets, so without `in_full` only its
    files are named.
    """
    git, may_hold_secrets = dict(record["git"]), "diff" in record["git"]  # as in record/1
    git.setdefault("diff", git["commit"] and "")
    if changes := git.pop("changes", None):
        folders = (Path(changes), archive / changes)
        found = next((folder for folder in folders if _is_intact(folder)), None)
        if found is None:
            return git | {"diff_truncated": True}
        git["diff"] = (found / DIFF_FILE).read_bytes().decode(errors="surrogateescape")
        may_hold_secrets = is_unfiltered(read_record(found / RECORD_FILE))
    if may_hold_secrets and git["diff"] and not in_full:
        git["diff"] = f"An earlier release stored {', '.join(files_in(git['diff']))}: see --patch."
    return git


def _is_intact(folder: Path) -> bool:
    with suppress(InputError):
        return not damage_in(folder, read_record(folder / RECORD_FILE))
    return False


def rebuild_steps(run: StoredRun, is_current: bool) -> list[str]:
    """List the shell commands that make a results table again.

    They run here if today's code and settings give the table, and else in a clone at its commit.
    """
    record, git = run.record, checkout_of(run.record, run.archive)
    overrides = {**shareable(record["run"]["overrides"]), "scale": record["settings"]["scale"]}
    config = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in overrides.items()]
    target = (RESULTS / run.table.name).as_posix()
    build = shlex.join(["snakemake", "--cores", "all", target, "--config", *config])
    if is_current:
        return [build]
    if git["commit"] is None or git["diff_truncated"]:
        return ["# First restore that run's code and settings: git has no record of them.", build]
    steps = ["git clone . ../rebuild", f"git -C ../rebuild checkout {shlex.quote(git['commit'])}"]
    if git["diff"]:
        patch = shlex.join(["turncredit", "audit", str(run.table), "--patch"])
        steps.append(f"{patch} | git -C ../rebuild apply --whitespace=nowarn")
    if not Path("Makefile").is_file():  # a study that runs on the installed package
        version = record["machine"]["packages"]["turncredit"]
        return [*steps, f"cd ../rebuild  # with turncredit {version} installed", build]
    return [*steps, "cd ../rebuild && make venv", f".venv/bin/{build}"]
