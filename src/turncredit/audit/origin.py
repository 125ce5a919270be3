"""Where a run's artifacts were made, and how to make its table again."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from turncredit.audit.evidence import Evidence
from turncredit.credentials import shareable
from turncredit.store.inventory import RESULTS
from turncredit.store.keys import other_than
from turncredit.store.record import Record
from turncredit.workflow.status import table_status


def origins(evidence: Evidence, records: Iterable[Record]) -> list[dict[str, Any]]:
    """One entry for each checkout and machine that made any of the artifacts, oldest first."""
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record["started"]):
        adoption = {k: v for k, v in record.get("adopted", {}).items() if k in ("started", "git")}
        place = [record["git"], record["machine"], record["run"]["device"], adoption]
        groups[json.dumps(place)].append(record)
    return [
        {
            "artifacts": [record["path"] for record in group],
            "first_started": group[0]["started"],
            "last_started": group[-1]["started"],
            "seconds": round(sum(record["seconds"] for record in group), 2),
            "git": evidence.checkout_of(group[0]),
            "adopted": _adoption(group),
            "device": group[0]["run"]["device"],
            **group[0]["machine"],
        }
        for group in groups.values()
    ]


def current_overrides(record: Record) -> dict[str, Any] | None:
    """Overrides under which the present code and settings give the record's key, if any do."""
    is_current = not other_than(record["code"]) and table_status(record).state == "current"
    return _overrides(record) if is_current else None


def moved_on(records: Iterable[Record]) -> list[str]:
    """The modules that made these artifacts, and have since been edited or removed."""
    used = {entry for record in records for entry in record["code"].items()}
    return sorted({module for module, digest in used if other_than({module: digest})})


def rebuild_steps(evidence: Evidence, current: dict[str, Any] | None) -> list[str]:
    """Commands that make the table again: here if `current`, and otherwise in a clone."""
    table, record = evidence.table, evidence.record
    settings = [
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in (current or _overrides(record)).items()
    ]
    target = (RESULTS / table.name).as_posix()
    run = shlex.join(["snakemake", "--cores", "all", target, "--config", *settings])
    git = evidence.checkout_of(record)
    if scored := record["run"].get("scores_from"):
        return [
            f"# The tables were made from the stored scores of a run at commit {scored[:12]}.",
            "git clone . ../rebuild",
            shlex.join(["git", "-C", "../rebuild", "checkout", git["commit"]]),
            "cd ../rebuild && make venv",
            shlex.join(
                [".venv/bin/python", "-m", "turncredit.audit.retabulate", str(table.parent)]
            ),
        ]
    if current:
        return [run]
    if git["commit"] is None or git["diff_truncated"]:
        return [
            "# First restore the code and settings of that run: git has no record of them.",
            run,
        ]
    steps = [
        "git clone . ../rebuild",
        shlex.join(["git", "-C", "../rebuild", "checkout", git["commit"]]),
    ]
    if git["diff"]:
        patch = shlex.join(["turncredit", "audit", str(table), "--patch"])
        steps.append(f"{patch} | git -C ../rebuild apply --whitespace=nowarn")
    if not Path("Makefile").is_file():  # a study that runs on the installed package
        version = record["machine"]["packages"]["turncredit"]
        return [*steps, f"cd ../rebuild  # with turncredit {version} installed", run]
    return [*steps, "cd ../rebuild && make venv", f".venv/bin/{run}"]


def _adoption(alike: Sequence[Record]) -> dict[str, Any] | None:
    if not (adopted := alike[0].get("adopted")):
        return None
    remade = sum(record["adopted"]["made_again"] for record in alike)
    return {"started": adopted["started"], "commit": adopted["git"]["commit"], "made_again": remade}


def _overrides(record: Record) -> dict[str, Any]:
    return {**shareable(record["run"]["overrides"]), "scale": record["settings"]["scale"]}
