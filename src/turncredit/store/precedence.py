"""Find which pre-registered analysis plan was in git when some results were first made.

A prediction counts as registered only if its plan was committed before its data existed.
"""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from turncredit.store.inventory import readable_records, short_name, versions_at, without_key
from turncredit.store.machine import committed_text
from turncredit.store.record import Record

PLAN_DIGITS = 16
_FIRST_PLAN = "first_made_under"


def registration_file(scale: str) -> Path:
    """Return the file of the pre-registered analysis plan for a scale, such as `laptop`."""
    return Path("config", "registered", f"{scale}.json")


def committed_plan(scale: str, commit: str = "HEAD") -> str | None:
    """Return the hash of a scale's pre-registered analysis plan, as a git commit has it.

    The result is None if the commit has no such plan, or without git.
    """
    try:
        text = committed_text(registration_file(scale), commit)
        return str(json.loads(text or "")["sha256"][:PLAN_DIGITS])
    except (ValueError, KeyError, TypeError):
        return None


def first_plan(records: Iterable[Record]) -> str | None:
    """Return the hash of the pre-registration that was in git when the oldest output was made.

    `records` are the outputs' record.json. The result is None if no plan was committed then.
    """
    first = min(records, key=lambda record: record["started"])
    git, scale = first["git"], Path(first["path"]).parts[1]
    plan: str | None = git.get("registration")
    if "registration" not in git and git["commit"]:  # an earlier release's names only its commit
        plan = _plan_in(Path.cwd(), scale, git["commit"])
    return first["run"].get(_FIRST_PLAN, plan) or None


def recalling_first_plan(record: Record) -> Record:
    """Note in a rebuilt output's record which pre-registration its first build was made under.

    Returns the record. The note is needed since `turncredit prune` may remove that first build.
    """
    earlier = _earlier_versions(record)
    if not earlier or (plan := first_plan(earlier)) == record["git"].get("registration"):
        return record
    return {**record, "run": record["run"] | {_FIRST_PLAN: plan}}


def held_out_set_of(evaluation: Record) -> int | None:
    """Return the index of the set of held-out tasks on which an evaluation ran.

    `evaluation` is its record.json. An evaluation that was copied out of a joint one of all arms
    takes that one's index, or gives None if that one is gone.
    """
    if batch := evaluation["inputs"].get("batch"):
        return next(map(held_out_set_of, readable_records([Path(batch)])), None)
    return int(evaluation["settings"].get("held_out_set", 0))


def _earlier_versions(record: Record) -> list[Record]:
    stem = Path(without_key(record["path"]))
    match short_name(record["path"]).partition("/")[0]:
        case "rollouts" | "training_run" | "references" | "synthetic":
            return versions_at(stem)
        case "evaluate":
            tasks = held_out_set_of(record)
            return [other for other in versions_at(stem) if held_out_set_of(other) == tasks]
    return []


@cache
def _plan_in(project: Path, scale: str, commit: str) -> str | None:
    return committed_plan(scale, commit)
