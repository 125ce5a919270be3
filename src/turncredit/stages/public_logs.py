"""Measure a benchmark's public logs: from a folder, else downloaded, else as committed."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from turncredit.density.measures import Measures
from turncredit.density.storage import MEASURES_FILE
from turncredit.errors import InputError
from turncredit.logs.interface import Benchmarks
from turncredit.logs.survey import survey_logs
from turncredit.results.log_pool import Entry, Pool, read_pool, write_pool
from turncredit.settings.public_logs import PublicLog, Supply, committed_measures
from turncredit.stages.context import StageContext
from turncredit.store.downloads import by_hash, downloaded
from turncredit.store.record import damage_to

FROM_FOLDER, DOWNLOADED = "logs in a local folder", "downloaded logs"
COMMITTED = "from the committed measures, without reading the logs"
_REMEDY = "`python -m turncredit.pipeline.remeasure` makes it from the logs"


class PublicLogSettings(Supply):
    benchmark: str
    logs: list[tuple[str, PublicLog]]
    files: dict[str, str]  # the hash of each, by its address
    committed: str | None = None  # the hash of the committed measures

    @classmethod
    def of(
        cls, benchmark: str, logs: Mapping[str, PublicLog], supply: Supply, committed: str | None
    ) -> "PublicLogSettings":
        """From a benchmark's part of config/public_logs.yaml."""
        files = {url: sha256 for log in logs.values() for url, sha256 in log.files.items()}
        listed = list(logs.items())
        return cls(
            benchmark=benchmark, logs=listed, files=files, committed=committed, **dict(supply)
        )


def logs(settings: PublicLogSettings, context: StageContext, out: Path) -> None:
    """The key does not hold the route that was taken, since each gives the same measures."""
    pool = measured(settings, context.inputs.__getitem__) or _committed(settings)
    write_pool(pool, out / MEASURES_FILE)


def measured(settings: PublicLogSettings, benchmarks: Benchmarks) -> Pool | None:
    """Afresh. None, unless every file can be had."""
    local = by_hash(Path(settings.folder).expanduser()) if settings.folder else {}
    found: dict[str, Path] = {}
    for url, sha256 in settings.files.items():
        file = local.get(sha256) or (downloaded(url, sha256) if settings.download else None)
        if file is None:
            return None
        found[url] = file
    routes = {FROM_FOLDER if sha256 in local else DOWNLOADED for sha256 in settings.files.values()}
    each = [_measure(name, log, found, benchmarks) for name, log in settings.logs]
    return Pool(f"measured on {' and '.join(sorted(routes))}", each)


def _measure(
    name: str, log: PublicLog, found: Mapping[str, Path], benchmarks: Benchmarks
) -> tuple[Entry, list[Measures]]:
    # Readers take hints from a file's name and neighbours, which must not depend on the route.
    with TemporaryDirectory() as scratch:
        for url in log.files:
            shutil.copyfile(found[url], Path(scratch, Path(unquote(url)).name))
        survey = survey_logs(sorted(Path(scratch).iterdir()), benchmarks)
    episodes = [episode for file in survey.files for episode in file.episodes]
    entry = Entry(
        name=name,
        log=log,
        episodes=len(episodes),
        skipped=sum(len(file.skipped) for file in survey.files),
        verdicts=sum(e.logged_success is not None for e in episodes),
        agreeing=sum(e.logged_success == e.measures.success for e in episodes),
    )
    return entry, [_renumbered(measures, log.dropped_task) for measures in survey.measures]


def _renumbered(episode: Measures, dropped: int | None) -> Measures:
    """So that a task's episodes are resampled together, whichever release they are from."""
    if dropped is None or (number := int(episode.task_id)) < dropped:
        return episode
    return replace(episode, task_id=str(number - 1) if number > dropped else "dropped")


def _committed(settings: PublicLogSettings) -> Pool:
    file = committed_measures(settings.benchmark)
    if settings.committed is None:
        raise InputError(f"{file}: no such file, and the logs are not at hand. {_REMEDY}")
    if damage_to(file, settings.committed):
        raise InputError(f"{file}: no longer the file whose hash the key holds")

    def identity(log: PublicLog) -> object:
        return frozenset(log.files.values()), log.dropped_task

    kept = {identity(entry.log): (entry, episodes) for entry, episodes in read_pool(file).logs}
    chosen = []
    for name, log in settings.logs:
        if identity(log) not in kept:
            raise InputError(f"{file}: lacks the log {name}, as config pins it. {_REMEDY}")
        entry, episodes = kept[identity(log)]
        chosen.append((entry.model_copy(update={"name": name, "log": log}), episodes))
    return Pool(COMMITTED, chosen)
