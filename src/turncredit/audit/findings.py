"""The audit of a table or of one row, as plain data: `audit --json` prints it as it is."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from turncredit.audit.earlier_format import comparable_cells, is_earlier
from turncredit.audit.evidence import Evidence, Failure, restore_advice
from turncredit.audit.origin import current_overrides, moved_on, origins, rebuild_steps
from turncredit.audit.recompute import Recomputed, differing_cells, recompute
from turncredit.audit.regrade import regrade
from turncredit.credentials import shareable
from turncredit.episodes.first_error import BASE_EPISODES_FILE
from turncredit.episodes.storage import EPISODES_FILE
from turncredit.errors import InputError
from turncredit.results.csv_file import Cells, parse_rows
from turncredit.results.rows import find_row, row_id
from turncredit.results.target import Provenance, target_named
from turncredit.settings.claims import BASE, GREEDY
from turncredit.store.dvc import snapshot_id
from turncredit.store.inventory import holds_episodes
from turncredit.store.record import Record, versions_in
from turncredit.text_file import read_text

Findings = dict[str, Any]

_MAX_TABLE_MEGABYTES = 200


def audit_table(evidence: Evidence, wanted: str | None, replay: bool) -> Findings:
    """Every hash behind the table is checked. `wanted` is the row to recompute, show and replay."""
    table, record = evidence.table, evidence.record
    printed = printed_rows(table)
    if is_narrowed := wanted is not None and evidence.table_intact:
        printed = [printed[find_row(table, [row_id(table, row) for row in printed], str(wanted))]]
    recomputed = recompute(evidence, printed[0] if is_narrowed else None)
    # A table that has been tampered with cannot be trusted to name its own rows.
    rows = printed if evidence.table_intact else recomputed.rows if recomputed else []
    ids = [row_id(table, cells) for cells in rows]
    disagreeing = dict(_disagreements(evidence, printed, recomputed.rows)) if recomputed else {}
    failures = evidence.failures + [
        Failure(f"{table}: row {name}: {cause}", _disagreement_advice(evidence))
        for name, cause in disagreeing.items()
    ]
    if wanted is not None and rows:
        index = find_row(table, ids, wanted)
        rows, ids = [rows[index]], [ids[index]]
    findings = [
        {"id": name, "cells": cells, "recomputes": recomputed and name not in disagreeing}
        for name, cells in zip(ids, rows, strict=True)
    ]

    target = target_named(record["stage"])
    settings = target.settings(**record["settings"])
    bases = [target.provenance(table.stem, cells, settings) for cells in rows]
    one = bases[0] if wanted is not None and bases else None
    read = list(
        dict.fromkeys(record["inputs"][n] for provenance in bases for n in provenance.input_names)
    )
    chain = _ancestry(evidence, read) if one else versions_in(record)
    if one:
        findings[0] |= _chain_of(one, evidence, recomputed)
    replayed = None
    if replay:
        regraded = regrade(evidence, _episode_sources(evidence, read), one.task if one else None)
        failures += regraded.failures
        replayed = {"episodes": regraded.episodes, "distinct": regraded.distinct}

    records = {path: evidence.records[path] for path in chain if path in evidence.records}
    current = current_overrides(record)
    return {
        "table": table.as_posix(),
        "scale": record["settings"]["scale"],
        "passed": not failures,
        "failures": [asdict(failure) for failure in failures],
        "current": current is not None,
        "code_moved_on": moved_on(records.values()),
        "in_snapshot": _names_this_run(evidence) if evidence.is_reference else None,
        "checks": {
            "artifacts": len(versions_in(record)),
            "verified": len(evidence.folders),
            "files": sum(len(evidence.records[path]["files"]) for path in evidence.folders),
            "table_intact": evidence.table_intact,
            "numbers_only": is_earlier(record),
            "recomputed_from": recomputed
            and ("episodes" if recomputed.from_episodes else "scores"),
            "replayed": replayed,
        },
        "rows": findings,
        "artifacts": {path: _artifact(evidence, path, chain[path]) for path in chain},
        "settings": _settings(record, one),
        "origins": origins(evidence, (records | {record["path"]: record}).values()),
        "base_episodes_kept": BASE_EPISODES_FILE in record["files"],
        "rebuild": rebuild_steps(evidence, current),
    }


def printed_rows(table: Path) -> list[Cells]:
    """The table as it stands on disk. None, if it cannot be read."""
    try:
        return parse_rows(read_text(table, _MAX_TABLE_MEGABYTES))
    except (InputError, csv.Error):
        return []  # its hash has failed already


def _disagreements(
    evidence: Evidence, printed: Sequence[Cells], recomputed: Sequence[Cells]
) -> Iterator[tuple[str, str]]:
    if evidence.table_intact:  # so any further rows are those that a later release has added
        by_id = {row_id(evidence.table, cells): cells for cells in recomputed}
        ids = [row_id(evidence.table, cells) for cells in printed]
        recomputed = [by_id.get(name, {}) for name in ids]
    else:
        ids = [row_id(evidence.table, cells) for cells in recomputed]
    if len(printed) != len(recomputed):
        cause = f"the file has {len(printed)} rows, but {len(recomputed)} are recomputed"
        yield from ((name, cause) for name in ids)
        return
    for name, cells, again in zip(ids, printed, recomputed, strict=True):
        if is_earlier(evidence.record):
            cells = comparable_cells(evidence.table, name, cells, again)
        if cause := "; ".join(differing_cells(cells, again)):
            yield name, cause


def _disagreement_advice(evidence: Evidence) -> str:
    if evidence.table_intact:
        return "The present code gives other numbers. Audit it in the checkout that Rebuild makes."
    return restore_advice(evidence.table)


def _ancestry(evidence: Evidence, paths: Sequence[str]) -> dict[str, str]:
    versions = versions_in(evidence.record)
    known = [evidence.records[path] for path in paths if path in evidence.records]
    ancestors = [ancestor for record in known for ancestor in record["lineage"]]
    return {path: versions[path] for path in (*paths, *ancestors, evidence.record["path"])}


def _episode_sources(evidence: Evidence, paths: Sequence[str]) -> list[str]:
    """Each artifact's own episodes, or the nearest that it was made from."""
    sources: list[str] = []
    for path in paths:
        record = evidence.records.get(path)
        if holds_episodes(path) or (record and record["stage"] == "logs"):
            sources.append(path)
        elif record:
            sources += _episode_sources(evidence, list(record["inputs"].values()))
    return list(dict.fromkeys(sources))


def _chain_of(
    provenance: Provenance, evidence: Evidence, recomputed: Recomputed | None
) -> dict[str, Any]:
    inputs = evidence.record["inputs"]
    seeds = []
    for seed in provenance.seeds:
        scores = {arm: _score(provenance, arm, seed, recomputed) for arm in provenance.arms}
        known = [score for score in scores.values() if score is not None]
        difference = known[0] - known[1] if provenance.is_contrast and len(known) == 2 else None
        reads = {arm: inputs[provenance.input_name(arm, seed)] for arm in provenance.arms}
        seeds.append({"seed": seed, "scores": scores, "difference": difference, "reads": reads})
    density = provenance.density and inputs[provenance.density]
    return {"statistic": provenance.statistic, "seeds": seeds, "density": density}


def _score(
    provenance: Provenance, arm: str, seed: str, recomputed: Recomputed | None
) -> float | None:
    if recomputed is None or provenance.metric is None or provenance.experiment is None:
        return None
    scores: Any = recomputed.experiments[provenance.experiment].scores
    tasks: dict[str, float] = scores[provenance.metric, arm][seed]
    return (
        tasks.get(provenance.task) if provenance.task else fmean(tasks.values()) if tasks else None
    )


def _artifact(evidence: Evidence, path: str, content: str) -> dict[str, Any]:
    described = {"content": content, "verified": path in evidence.folders}
    if path in evidence.kept and (evidence.kept[path] / EPISODES_FILE).is_file():
        described["episodes_kept"] = True
    record: Any = evidence.records.get(path)
    fields = ("stage", "files", "inputs", "settings", "code", "started", "seconds", "adopted")
    return described | {name: record[name] for name in fields if name in (record or ())}


def _settings(record: Record, provenance: Provenance | None) -> dict[str, Any]:
    """Those of the experiments and arms that are shown."""
    experiments = {}
    for name, experiment in record["settings"]["experiments"]:
        if provenance is None or provenance.experiment == name:
            shown = provenance.arms if provenance else experiment["arms"]
            arms = [arm for arm in shown if arm not in (BASE, GREEDY)]
            experiments[name] = {
                "policy": experiment["policy"],
                "seeds": experiment["seeds"],
                **experiment["settings"],
                "arms": {arm: experiment["arm_settings"][arm] for arm in arms},
            }
    return {
        "overrides": shareable(record["run"]["overrides"]),
        "statistics": record["settings"].get("statistics"),
        "experiments": experiments,
    }


def _names_this_run(evidence: Evidence) -> bool:
    try:
        return snapshot_id() == evidence.snapshot
    except InputError:
        return False
