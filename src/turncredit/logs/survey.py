"""Count the calls and the turns with progress of every episode in some logs of agents.

A bad episode is skipped, and its fault is recorded.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from turncredit.density.measures import Measures
from turncredit.errors import InputError
from turncredit.logs.bfcl.results import BfclResults
from turncredit.logs.bfcl.scores import ScoreFile
from turncredit.logs.dialects import atif
from turncredit.logs.faults import BadEpisode, NotALog
from turncredit.logs.files import bfcl_counterparts, files_under, trial_result
from turncredit.logs.interface import Benchmarks, Log, MeasuredEpisode
from turncredit.logs.json_stream import MalformedJson
from turncredit.logs.messages import TrajectoryLog
from turncredit.logs.options import ReadOptions
from turncredit.logs.recognise import Reader, reader_for
from turncredit.logs.tau.replay import DOMAINS
from turncredit.wording import counted, listed

_REPEATED = "an id that an earlier episode has too; both are counted"


@dataclass(frozen=True)
class SurveyedFile:
    """The result of reading one log file: each episode's scores and counts of turns and calls.

    It also keeps the file's reader, which names the format, and why any episodes were skipped.
    """

    log: Log
    episodes: Sequence[MeasuredEpisode]
    skipped: Mapping[int, str]  # the cause for each skipped episode, by its position in the file


@dataclass
class Survey:
    """The result of reading some agent logs: each episode's scores and counts of turns and calls.

    They are grouped by file. `passed_over` says why each other file was not read as a log.
    """

    files: list[SurveyedFile] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)  # the cause, for each such file

    @property
    def measures(self) -> list[Measures]:
        """The counts of tool calls and of turns that advanced the task, for each episode read."""
        return [episode.measures for file in self.files for episode in file.episodes]


def survey_logs(
    paths: Sequence[Path],
    benchmarks: Benchmarks,
    on_episode: Callable[[Path, int], None] = lambda path, index: None,
    reading: ReadOptions | None = None,
) -> Survey:
    """Grade each episode in some agent logs, and count its calls and turns that advance the task.

    Args:
        paths: Files and folders. A file that is no log is an error if it was named itself, and is
            passed over if it was found in a folder.
        benchmarks: Gives a benchmark's folder by its name, for the logs that are replayed.
        on_episode: Called with the file and the episode's position, to show progress.
        reading: The user's options for logs that hold their own scores.

    Returns:
        The measured episodes, by file. If no file holds any, `InputError` is raised.
    """
    survey, is_named, options = Survey(), files_under(paths), reading or ReadOptions()

    @contextmanager
    def passing_over(path: Path) -> Iterator[None]:
        try:
            yield
        except NotALog as error:
            if is_named.get(path):
                raise
            survey.passed_over[path] = error.cause

    readers = {}
    for path in is_named:
        with passing_over(path):
            readers[path] = reader_for(path, options)
    _set_trajectory_parts_aside(readers, survey)
    score_files, identities = _score_files(readers, survey), set[str]()
    for path, reader in readers.items():
        with passing_over(path):
            if reader is BfclResults:
                results = BfclResults(path, benchmarks, options, score_files)
                survey.files.append(_survey_file(results, identities, on_episode))
                for used in results.score_files.values():
                    is_named.pop(used.path, None)
            elif issubclass(reader, Log):
                log = reader(path, benchmarks, options)
                survey.files.append(_survey_file(log, identities, on_episode))
    for path in is_named.keys() & {file.path for file in score_files}:
        with passing_over(path):
            cause = "a BFCL score file lists only failures, and none of these results fits it"
            raise NotALog(path, f"{cause}. Name its result file too")
    if not survey.files:
        others = [f"{path}: {cause}" for path, cause in survey.passed_over.items()]
        raise InputError(f"{paths[0]}: holds no log. {listed(others, 3, '; ')}")
    return survey


def _set_trajectory_parts_aside(readers: dict[Path, Reader], survey: Survey) -> None:
    """Keep the extra files of an episode logged by the Harbor harness from counting as episodes.

    Files that continue it, or hold a subagent's steps, move from `readers` to the skipped files in
    `survey.passed_over`. Its result.json is taken off that list, since its reward is read from it.
    """
    trajectories = [path for path, reader in readers.items() if reader is TrajectoryLog]
    results = {file.resolve() for path in trajectories for file in trial_result(path)}
    survey.passed_over = {p: c for p, c in survey.passed_over.items() if p.resolve() not in results}
    owners = {part.resolve(): path for path in trajectories for part in atif.parts_of(path)}
    for path in trajectories:
        if (owner := owners.get(path.resolve(), path)) != path:
            survey.passed_over[path] = f"a part of {owner.name}"
            del readers[path]


def _score_files(readers: Mapping[Path, Reader], survey: Survey) -> list[ScoreFile]:
    """Read the BFCL score files that were given, and those that lie where BFCL puts them."""
    found = [ScoreFile(path) for path, reader in readers.items() if reader is ScoreFile]
    given = {path.resolve() for path in readers}
    results = (path for path, reader in readers.items() if reader is BfclResults)
    for other in (other for path in results for other in bfcl_counterparts(path)):
        try:
            if other.resolve() not in given and reader_for(other, ReadOptions()) is ScoreFile:
                found.append(ScoreFile(other))
        except InputError as error:  # nobody asked for this file, so it does not end the run
            survey.passed_over[other] = str(error).removeprefix(f"{other}: ")
    return found


def _survey_file(
    log: Log, identities: set[str], on_episode: Callable[[Path, int], None]
) -> SurveyedFile:
    """Grade and count each episode of one log file, skipping the bad ones with their causes.

    `identities` has the ids of the episodes seen so far, to notice repeats, and gains this file's.
    """
    episodes, skipped = [], {}
    for index, record in enumerate(log.records()):
        on_episode(log.path, index)
        try:
            episode = record if isinstance(record, Exception) else log.measure(record)
        except (InputError, ModuleNotFoundError):
            raise
        except Exception as error:
            episode = error
        if isinstance(episode, Exception):
            skipped[index] = _cause(episode)
            continue
        if episode.identity in identities:
            episode.remarks.append(_REPEATED)
        elif episode.identity:
            identities.add(episode.identity)
        episode.index, episode.remarks = index, sorted(episode.remarks)
        episodes.append(episode)
    if not episodes:
        causes = [cause for cause, _ in Counter(skipped.values()).most_common(1)]
        unusable = f"none of its {counted(len(skipped), 'episode')} can be used: "
        raise NotALog(log.path, unusable + causes[0] if causes else "it holds no episode")
    named = _domains_in(log.path.name)
    held = _domains_in(" ".join({str(episode.measures.domain) for episode in episodes}))
    if named and held and not set(named) & set(held):
        conflict = f"its name says {listed(named)}, but its episodes are of {listed(held)}"
        log.notes.append(f"WARNING: {conflict}.")
    return SurveyedFile(log, episodes, skipped)


def _domains_in(text: str) -> list[str]:
    return [domain for domain in DOMAINS if domain in re.findall("[a-z]+", text.lower())]


def _cause(error: Exception) -> str:
    """Turn the exception that made us skip a logged episode into a short reason for the report.

    Line numbers and list indices are left out, so that episodes with one fault are counted
    together.
    """
    match error:
        case BadEpisode():
            return str(error)
        case MalformedJson():
            return "its line is not valid JSON"
        case ValidationError():
            first = error.errors()[0]
            where = ".".join(str(key)[:40] for key in first["loc"] if not isinstance(key, int))
            return f"`{where}`: {first['msg'][:100]}" if where else "it is not a JSON object"
    # The benchmarks' own code can fail in any way on what another release logged.
    return f"its replay failed with {type(error).__name__}: {str(error)[:100]}"
