"""The stage that measures, in published logs, how much of each episode the verifier sees."""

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
_REMEDY = "`python -m turncredit.cli.remeasure` makes it from the logs"


class PublicLogSettings(Supply):
    """Which public logs of one benchmark to measure, and where they may be got."""

    benchmark: str
    """The benchmark whose episodes the logs hold."""
    logs: list[tuple[str, PublicLog]]
    """Each log's name, with its entry in config/public_logs.yaml."""
    files: dict[str, str]
    """The SHA-256 of each of the logs' files, by its URL."""
    committed: str | None = None
    """The SHA-256 of the logs' measures that are committed with the project, if there are any."""

    @classmethod
    def of(
        cls, benchmark: str, logs: Mapping[str, PublicLog], supply: Supply, committed: str | None
    ) -> "PublicLogSettings":
        """Build the stage's settings from one benchmark's entries in config/public_logs.yaml."""
        files = {url: sha256 for log in logs.values() for url, sha256 in log.files.items()}
        listed = list(logs.items())
        return cls(
            benchmark=benchmark, logs=listed, files=files, committed=committed, **dict(supply)
        )


def logs(settings: PublicLogSettings, context: StageContext, out: Path) -> None:
    """Measure how much of each episode the verifier sees, in one benchmark's published logs.

    The logs come from `settings.folder`, or else are downloaded. Failing both, the measures that
    are committed with the project are used, which give the same numbers.

    Reads each benchmark that the logs need, under its own name.
    Writes `measures.parquet`, with a row for each episode.
    """
    pool = measured(settings, context.inputs.__getitem__) or _committed(settings)
    write_pool(pool, out / MEASURES_FILE)


def measured(settings: PublicLogSettings, benchmarks: Benchmarks) -> Pool | None:
    """Measure each episode of the published logs, or return None if a file cannot be had.

    `benchmarks` gives a benchmark's folder by name, for replaying the episodes.
    """
    local = by_hash(Path(settings.folder).expanduser()) if settings.folder else {}
    found: dict[str, Path] = {}
    for url, sha256 in settings.files.items():
        file = local.get(sha256) or (downloaded(url, sha256) if settings.download else None)
        if file is None:
            return None
        found[url] = file
    routes = {FROM_FOLDER if sha256 in local else DOWNLOADED for sha256 in settings.files.values()}
    measures = [_measure(name, log, found, benchmarks) for name, log in settings.logs]
    return Pool(f"measured on {' and '.join(sorted(routes))}", measures)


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
    """Give an episode the id that its task has in the benchmark's release that dropped a task.

    A task's episodes are then resampled together, whichever release their log is from.
    """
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
