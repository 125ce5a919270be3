"""Copy finished tables and figures from the cache in data/ to plain names in results/."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from turncredit.errors import InputError
from turncredit.results.target import holds_task_scores, target_named, target_names
from turncredit.settings.study import Study
from turncredit.store.atomic import write_atomically
from turncredit.store.inventory import RESULTS, published_records, record_copy
from turncredit.store.making import verify_with_ancestors
from turncredit.store.record import RECORD_FILE, Record
from turncredit.workflow.job import Job
from turncredit.workflow.links import links_in

_CATEGORIES = {".csv": "Tables", ".png": "Figures", ".pdf": "Report"}


def copies_of(study: Study, target: str) -> list[Path]:
    """Return the paths to which a set of finished tables and figures, such as `curves`, is copied.

    Each file goes to both results/SCALE/ and results/. So does the set's record.json, which says
    what made the files.
    """
    names = target_named(target).files(study)
    folders = (RESULTS / study.run.scale, RESULTS)
    files = [folder / name for folder in folders for name in names]
    return files + [record_copy(folder, target) for folder in folders]


def require_distinct_names(study: Study) -> None:
    """Raise InputError if a table defined in config/claims.yaml would overwrite another result.

    That happens if its NAME.csv is also the name of another file in results/.
    """
    files = [name for target in target_names() for name in target_named(target).files(study)]
    if taken := [name for name in study.claims.tables if files.count(f"{name}.csv") > 1]:
        raise InputError(f"config/claims.yaml: tables.{taken[0]}: another table has this name")


def report_category(copy: Path, copies: Sequence[Path]) -> str | None:
    """Return the heading under which `snakemake --report` shows a file. None if it does not."""
    is_twin = copy.suffix == ".pdf" and copy.with_suffix(".png") in copies
    is_figures_data = copy.name.startswith("figure") and copy.suffix == ".csv"
    if copy.parent != RESULTS or is_twin or is_figures_data or holds_task_scores(copy.name):
        return None
    return _CATEGORIES.get(copy.suffix)


def publish(artifact: Path, copies: Iterable[Path]) -> None:
    """Copy files from a cached output folder to the paths `copies`, after checking every hash.

    The check covers all the outputs that the folder was made from.
    """
    verify_with_ancestors(artifact)
    for copy in copies:
        source = artifact / (RECORD_FILE if copy.name.endswith(RECORD_FILE) else copy.name)
        write_atomically(copy, source.read_bytes())


def outdated_copies(jobs: Sequence[Job]) -> dict[str, list[Path]]:
    """Return the files in results/ that were made from something that these jobs will replace.

    They are grouped by the name of their set, such as `tables` or `curves`.
    """
    planned = {path for job in jobs for path in job.links.values()}
    replaced = {job: set(links_in(job.output).values()) - planned for job in jobs}

    def is_outdated(record: Record, by: Job) -> bool:
        if record["stage"] == by.first.stage and Path(record["path"]) not in planned:
            return True
        # Experiments share artifacts, so one that a job drops may still be another's.
        experiment = by.output.parts[2]
        is_its_own = experiment.partition("-")[0] in (record["stage"], "shared")
        is_its_own |= experiment in dict(record["settings"].get("experiments", ()))
        return is_its_own and any(path.as_posix() in record["lineage"] for path in replaced[by])

    outdated: dict[str, list[Path]] = {}
    for folder in {RESULTS, *(RESULTS / job.study.run.scale for job in jobs)}:
        records = list(published_records(folder))
        own = [job for job in jobs if folder.name in (RESULTS.name, job.study.run.scale)]
        stale = {r["path"] for r in records if any(is_outdated(r, job) for job in own)}
        for record in records:
            if not stale.isdisjoint([record["path"], *record["lineage"]]):
                files = [folder / Path(name).name for name in record["files"]]
                files.append(record_copy(folder, record["stage"]))
                outdated.setdefault(record["stage"], []).extend(files)
    return outdated
