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
    """Which published logs of agents' episodes on one benchmark to analyse, and their sources."""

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
        """Build the settings for analysing one benchmark's published logs of agents' episodes.

        `logs` are their entries in config/public_logs.yaml, and `supply` says whether to read them
        from a folder or download them. `committed` is the hash of the project's stored copy of the
        results, which is used if the logs cannot be had.
        """
        files = {url: sha256 for log in logs.values() for url, sha256 in log.files.items()}
        listed = list(logs.items())
        return cls(
            benchmark=benchmark, logs=listed, files=files, committed=committed, **dict(supply)
        )


def logs(settings: PublicLogSettings, context: StageContext, out: Path) -> None:
    """Measure how dense the reward signal is in other people's published logs of one benchmark.

    For each episode it counts the tool calls, and the turns that earn credit from the verifier. The
    logs come from `settings.folder`, or else are downloaded. Failing both, the same counts are
    taken from a copy that is committed with the project.
    Reads an input folder for each benchmark that the logs need, under the benchmark's name.
    Writes `measures.parquet`, with a row for each episode.
    """
    pool = measured(settings, context.inputs.__getitem__) or _committed(settings)
    write_pool(pool, out / MEASURES_FILE)


def measured(settings: PublicLogSettings, benchmarks: Benchmarks) -> Pool | None:
    """Count the tool calls, and the turns that earn reward, in each episode of published logs.

    Returns None if a log is neither in `settings.folder` nor can be downloaded. `benchmarks` gives
    a benchmark's folder by name, for replaying the episodes to score their turns.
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
    """Convert an episode's task number to that of a later release of its benchmark.

    That release removed task number `dropped`, so higher numbers fall by one, and the removed task
    gets the id "dropped". Logs of both releases then agree on which episodes share a task.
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
