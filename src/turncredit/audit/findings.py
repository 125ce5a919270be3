"""Audit a file of results, or one of its rows. `audit --json` prints the findings as they are."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from turncredit.audit.derived import table_behind
from turncredit.audit.evidence import Evidence, collect_evidence
from turncredit.audit.origin import checkout_of, origins, rebuild_steps
from turncredit.audit.recompute import Recomputed, differing_cells, is_numbers_only, recompute
from turncredit.audit.regrade import regrade
from turncredit.audit.stored_run import Failure, StoredRun, open_run
from turncredit.credentials import shareable
from turncredit.episodes.first_error import BASE_EPISODES_FILE
from turncredit.episodes.storage import EPISODES_FILE
from turncredit.errors import InputError
from turncredit.results.csv_file import Cells, read_table
from turncredit.results.reference import INDEX_FILE
from turncredit.results.rows import find_row, row_id
from turncredit.results.target import Provenance, target_named
from turncredit.store.dvc import snapshot_id
from turncredit.store.keys import other_than
from turncredit.store.record import Record
from turncredit.wording import listed
from turncredit.workflow.status import table_status

Findings = dict[str, Any]

_STATUS_FIELDS = ("current", "status", "git", "code_moved_on")
_TRACED_FIELDS = ("checks", "rows", "artifacts", "settings", "origins", "rebuild")
_RECORD_FIELDS = ("stage", "files", "inputs", "settings", "code", "started", "seconds", "adopted")


def audit_file(file: Path, row: str | None, replay: bool, scratch: Path) -> Findings:
    """Check every hash behind a file of results, recompute its numbers, and return the findings.

    With `row`, only the row of that id is checked. `replay` also grades the episodes again.
    `scratch` is an empty folder to unpack into. If a table, its record.json or its archive is
    damaged, the audit ends there, and only `passed` and `failures` have values.
    """
    try:
        asked = open_run(file, scratch)
        run, row = table_behind(asked, row)
        if run.is_reference:
            run.require_intact()
        rows, evidence = rows_of(run.table, row), collect_evidence(run)
    except Failure as failure:
        unknown = dict.fromkeys(_STATUS_FIELDS + _TRACED_FIELDS)
        return {"table": file.as_posix(), **_outcome([failure]), **unknown}
    findings = _trace_rows(evidence, rows, is_one_row=row is not None, replay=replay)
    status = None if asked.is_reference else table_status(asked.record)
    if status and status.state == "outdated":
        problem = f"{file}: OUTDATED: {listed(status.causes, 3, '; ')}"
        evidence.failures.append(Failure(problem, "Run the workflow again, or undo the change."))
    is_current = status and status.state == "current"
    return {
        "table": run.table.as_posix(),
        "scale": run.record["settings"]["scale"],
        "git": checkout_of(run.record, run.archive),
        **_outcome(evidence.failures),
        "current": is_current,
        "status": status and asdict(status),
        "in_snapshot": _is_in_snapshot(run) if run.is_reference else None,
        **findings,
        "base_episodes_kept": BASE_EPISODES_FILE in run.record["files"],
        "rebuild": rebuild_steps(run, bool(is_current) and not run.is_reference),
    }


def rows_of(table: Path, wanted: str | None = None) -> dict[str, Cells]:
    """Read a CSV file of results into rows by id, or just the row whose id ends in `wanted`."""
    rows = {row_id(table, cells): cells for cells in read_table(table)}
    if wanted is None:
        return rows
    found = list(rows)[find_row(table, list(rows), wanted)]
    return {found: rows[found]}


def _outcome(failures: list[Failure]) -> Findings:
    listing = [{"problem": failure.problem, "remedy": failure.remedy} for failure in failures]
    return {"passed": not failures, "failures": listing}


def _trace_rows(
    evidence: Evidence, rows: dict[str, Cells], is_one_row: bool, replay: bool
) -> Findings:
    """Recompute these rows of a results table, and describe the files and settings behind them.

    Returns that part of the audit's findings, and adds each mismatch to `evidence.failures`.
    """
    run, record = evidence.run, evidence.run.record
    target = target_named(record["stage"])
    settings = target.settings(**record["settings"])
    provenances = [target.provenance(run.table.stem, cells, settings) for cells in rows.values()]
    read = [record["inputs"][name] for provenance in provenances for name in provenance.input_names]
    recomputed = recompute(evidence, *(rows.values() if is_one_row else ()))
    checked = [_check_row(evidence, name, cells, recomputed) for name, cells in rows.items()]
    provenance, paths = None, list(run.versions)
    if is_one_row:
        (provenance,) = provenances
        checked[0] |= _values_by_seed(provenance, record, recomputed)
        lineages = [evidence.records[path]["lineage"] for path in read if path in evidence.records]
        paths = [*read, *(path for lineage in lineages for path in lineage), record["path"]]
    replayed = None
    if replay:
        try:
            replayed = regrade(evidence, read, provenance.task if provenance else None)
        except Failure as failure:
            evidence.failures.append(failure)
    records = {path: evidence.records[path] for path in paths if path in evidence.records}
    code = {entry for used in records.values() for entry in used["code"].items()}
    whole = [evidence.records[path] for path in run.versions if evidence.is_whole(path)]
    return {
        "code_moved_on": sorted({name for name, digest in code if other_than({name: digest})}),
        "checks": {
            "artifacts": len(run.versions),
            "verified": len(whole),
            "archived": len(evidence.folders) - len(whole),
            "files": sum(len(artifact["files"]) for artifact in whole),
            "numbers_only": is_numbers_only(record),
            "recomputed_from": recomputed and recomputed.source,
            "replayed": replayed,
        },
        "rows": checked,
        "artifacts": {path: _describe_artifact(evidence, path) for path in paths},
        "settings": _settings_behind(record, provenance),
        "origins": origins(run, (records | {record["path"]: record}).values()),
    }


def _check_row(
    evidence: Evidence, name: str, cells: Cells, recomputed: Recomputed | None
) -> dict[str, Any]:
    differences = recomputed and differing_cells(evidence, cells, recomputed.rows.get(name, {}))
    if differences:
        problem = f"{evidence.run.table}: row {name}: {'; '.join(differences)}"
        remedy = "The present code gives other numbers. --full says how to rebuild the table."
        evidence.failures.append(Failure(problem, remedy))
    return {"id": name, "cells": cells, "recomputes": recomputed and not differences}


def _values_by_seed(
    provenance: Provenance, record: Record, recomputed: Recomputed | None
) -> dict[str, Any]:
    """Break one row of a results table down into each seed's scores, for the audit to show.

    Returns a dict. `statistic` says in words what the row estimates. `seeds` has each arm's score,
    their difference and the folders that they were read from. `density` is the one input folder of
    a row that has no seeds.
    """

    def score(arm: str, seed: str) -> float | None:
        if not (recomputed and provenance.metric and provenance.experiment):
            return None
        scores: Any = recomputed.experiments[provenance.experiment].scores
        by_task = scores[provenance.metric, arm][seed]
        values = [value for task, value in by_task.items() if provenance.task in (None, task)]
        return fmean(values) if values else None

    inputs, seeds = record["inputs"], []
    for seed in provenance.seeds:
        scores = {arm: score(arm, seed) for arm in provenance.arms}
        known = [value for value in scores.values() if value is not None]
        difference = known[0] - known[1] if provenance.is_contrast and len(known) == 2 else None
        reads = {arm: inputs[provenance.input_name(arm, seed)] for arm in provenance.arms}
        seeds.append({"seed": seed, "scores": scores, "difference": difference, "reads": reads})
    density = provenance.density and inputs[provenance.density]
    return {"statistic": provenance.statistic, "seeds": seeds, "density": density}


def _describe_artifact(evidence: Evidence, path: str) -> dict[str, Any]:
    record: Any = evidence.records.get(path, {})
    folder = evidence.folders.get(path)
    return {
        "content": evidence.run.versions[path],
        "verified": evidence.is_whole(path),
        "episodes_kept": bool(folder and (folder / EPISODES_FILE).is_file()),
        **{name: record[name] for name in _RECORD_FIELDS if name in record},
    }


def _settings_behind(record: Record, provenance: Provenance | None) -> dict[str, Any]:
    """Collect the settings of the experiment and arms behind one row of a results table.

    Without `provenance`, which describes that row, those of all the experiments are returned.
    """
    experiments = {}
    for name, experiment in record["settings"]["experiments"]:
        if provenance is None or provenance.experiment == name:
            arms = provenance.arms if provenance else experiment["arms"]
            trained = experiment["arm_settings"]
            experiments[name] = {
                "policy": experiment["policy"],
                "seeds": experiment["seeds"],
                **experiment["settings"],
                "arms": {arm: trained[arm] for arm in arms if arm in trained},
            }
    return {
        "overrides": shareable(record["run"]["overrides"]),
        "statistics": record["settings"].get("statistics"),
        "experiments": experiments,
    }


def _is_in_snapshot(run: StoredRun) -> bool:
    """Whether the DVC snapshot in data.dvc is the one that these committed results came from."""
    with suppress(InputError):
        index = json.loads(run.table.with_name(INDEX_FILE).read_bytes())
        return bool(snapshot_id() == index.get("snapshot"))
    return False
