"""Choose and delete cached outputs in data/, for `turncredit prune` and `turncredit discard`."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.results.target import target_names
from turncredit.settings.study import load_study
from turncredit.store.artifact import key_in
from turncredit.store.atomic import scratch_key, set_aside
from turncredit.store.inventory import (
    DATA,
    RESULTS,
    artifacts_under,
    leftovers_under,
    made_from,
    published_records,
    readable_records,
    reference_of,
)
from turncredit.store.record import versions_in
from turncredit.workflow.comparisons import comparisons_of
from turncredit.workflow.links import links_in
from turncredit.workflow.status import Plan, dry_run, last_plan_file, target_folder


def stale_artifacts(scale: str) -> list[Path]:
    """Return the cached outputs in data/SCALE/ that can be deleted because nothing needs them.

    An output is needed if a table in results/ was made from it, or if the present config or the
    latest run uses it. Half-written files that no needed job can resume are returned too.
    """
    plans = [_whole_plan({"scale": scale}), Plan.read(last_plan_file(scale))]
    if load_study(Path("config"), {"scale": scale}).run.only:  # the rest can still be asked for
        plans.append(_whole_plan({"scale": scale, "only": None}))
    needed = {path for plan in plans for path in plan.artifacts}
    # After --touch, the links lead to other artifacts than the settings give.
    outputs = {Path(output) for plan in plans for output in plan.links}
    needed.update(path for output in outputs for path in links_in(output).values())
    published = published_records(RESULTS, RESULTS / scale, reference_of(scale))
    for record in (*published, *readable_records(sorted(needed))):
        needed.update(map(Path, versions_in(record)))
    diffs = {record["git"].get("changes") for record in readable_records(sorted(needed))}
    needed.update(map(Path, filter(None, diffs)))
    unfinished = {key_in(path) for path in needed if not path.is_dir()}
    stale = [folder for folder in artifacts_under(DATA / scale) if folder not in needed]
    return stale + [p for p in leftovers_under(DATA / scale) if scratch_key(p) not in unfinished]


def with_descendants(paths: Sequence[Path]) -> list[Path]:
    """Return the cached output folders under these paths, and all that were made from them."""
    named: set[Path] = set()
    for path in paths:
        inside = path.resolve().is_relative_to(DATA.resolve())
        found = inside and artifacts_under(DATA / path.resolve().relative_to(DATA.resolve()))
        if not found:
            raise InputError(f"{path}: neither an artifact in {DATA}/ nor a folder of them")
        named.update(found)
    return sorted(named.union(made_from(named)))


def bytes_in(path: Path) -> int:
    """Return the size of a file, or of all the files in a folder."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def remove(paths: Sequence[Path]) -> None:
    """Delete these files and folders. A folder is renamed first, so a kill leaves no half."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(set_aside(path))
        else:
            path.unlink()


def _whole_plan(overrides: dict[str, Any]) -> Plan:
    """List the cached outputs needed by every result that the study can build, by a dry run.

    `overrides` are the values of Snakemake's `--config`.
    """
    study = load_study(Path("config"), overrides)
    targets = []
    for target in target_names():
        with suppress(InputError):
            comparisons_of(study, target)
            targets.append(target)
    # A fault in the study must stop the pruning, and not make all of it look stale.
    outputs = [target_folder(study.run.scale, name) for name in {"tables", *targets}]
    return dry_run(outputs, overrides)
