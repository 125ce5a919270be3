"""Measure every episode in some logs. A bad episode is skipped and counted."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from turncredit.density.measures import Measures, measure
from turncredit.errors import InputError
from turncredit.logs.bfcl.results import BfclResults
from turncredit.logs.bfcl.scores import Scores, read_scores
from turncredit.logs.dialects import atif
from turncredit.logs.files import counterparts, files_under, trial_result
from turncredit.logs.interface import (
    UNANSWERED,
    BadEpisode,
    Benchmarks,
    Log,
    Measured,
    NotALog,
    Replayed,
)
from turncredit.logs.json_stream import MalformedJson
from turncredit.logs.options import ReadOptions
from turncredit.logs.recognise import Kind, kind_of, open_log
from turncredit.logs.tau.replay import DOMAINS
from turncredit.wording import counted, listed

REPEATED = "an id that an earlier episode has too; both are counted"
_WITHOUT_WRITES = ("task_id", "success", "k", "calls", "tools", "turns_with_calls")


@dataclass(frozen=True)
class SurveyedFile:
    path: Path
    format: str
    policy: str | None
    release: str | None
    notes: Sequence[str]
    episodes: Sequence[Measured]
    skipped: Mapping[int, str]  # the cause, by index


@dataclass
class Survey:
    files: list[SurveyedFile] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)  # other files in the folders

    @property
    def measures(self) -> list[Measures]:
        """Those of every file's episodes."""
        return [episode.measures for file in self.files for episode in file.episodes]


def survey_logs(
    paths: Sequence[Path],
    benchmarks: Benchmarks,
    on_episode: Callable[[Path, int], None] = lambda path, index: None,
    reading: ReadOptions | None = None,
) -> Survey:
    """Replay and measure every log under these paths."""
    survey, named, reading = Survey(), files_under(paths), reading or ReadOptions()

    @contextmanager
    def passing_over(path: Path) -> Iterator[None]:
        try:
            yield
        except NotALog as error:
            if named.get(path):
                raise
            survey.passed_over[path] = error.cause

    kinds = {}
    for path in named:
        with passing_over(path):
            kinds[path] = kind_of(path, reading)
    _set_parts_aside(kinds, survey)
    scores, identities = _score_files(kinds, survey), set[str]()
    for path, kind in kinds.items():
        with passing_over(path):
            if kind is not Kind.BFCL_SCORES:
                log = open_log(path, kind, list(scores.values()), benchmarks, reading)
                survey.files.append(_survey_file(path, log, identities, on_episode))
                for used in log.scores.values() if isinstance(log, BfclResults) else ():
                    named.pop(used.path, None)
    for path in named.keys() & scores.keys():
        with passing_over(path):
            cause = "a BFCL score file lists only failures, and none of these results fits it"
            raise NotALog(path, f"{cause}. Name its result file too")
    if not survey.files:
        others = [f"{path}: {cause}" for path, cause in survey.passed_over.items()]
        raise InputError(f"{paths[0]}: holds no log. {listed(others, 3, '; ')}")
    return survey


def _set_parts_aside(kinds: dict[Path, Kind], survey: Survey) -> None:
    """A trajectory's continuations, subagents and result are read with it, or not at all."""
    trajectories = [path for path, kind in kinds.items() if kind is Kind.ATIF]
    results = {file.resolve() for path in trajectories for file in trial_result(path)}
    survey.passed_over = {p: c for p, c in survey.passed_over.items() if p.resolve() not in results}
    owners = {part.resolve(): path for path in trajectories for part in atif.parts_of(path)}
    for path in trajectories:
        if (owner := owners.get(path.resolve(), path)) != path:
            survey.passed_over[path] = f"a part of {owner.name}"
            del kinds[path]


def _score_files(kinds: Mapping[Path, Kind], survey: Survey) -> dict[Path, Scores]:
    """Those that were given, and those that lie where BFCL puts them."""
    scores = {path: read_scores(path) for path, kind in kinds.items() if kind is Kind.BFCL_SCORES}
    given = {path.resolve() for path in kinds}
    results = (path for path, kind in kinds.items() if kind is Kind.BFCL_RESULTS)
    for other in (other for path in results for other in counterparts(path)):
        try:
            if other.resolve() not in given and kind_of(other, ReadOptions()) is Kind.BFCL_SCORES:
                scores[other] = read_scores(other)
        except InputError as error:  # nobody asked for it, so it does not end the run
            survey.passed_over[other] = str(error).removeprefix(f"{other}: ")
    return scores


def _survey_file(
    path: Path, log: Log, identities: set[str], on_episode: Callable[[Path, int], None]
) -> SurveyedFile:
    episodes, skipped = [], {}
    for index, record in enumerate(log.records()):
        on_episode(path, index)
        try:
            if isinstance(record, Exception):
                raise record
            episode = log.replay(record)
            if isinstance(episode, Replayed):
                episode = _measured(episode, identities)
            episode.index = index
            episodes.append(episode)
        except Exception as error:
            if isinstance(error, InputError | ModuleNotFoundError) and error is not record:
                raise
            skipped[index] = _cause(error)
    if not episodes:
        causes = [cause for cause, _ in Counter(skipped.values()).most_common(1)]
        unusable = f"none of its {counted(len(skipped), 'episode')} can be used: "
        raise NotALog(path, unusable + causes[0] if causes else "it holds no episode")
    notes = [*log.notes, *_name_conflict(path, episodes)]
    return SurveyedFile(path, log.format, log.policy, log.release, notes, episodes, skipped)


def _name_conflict(path: Path, episodes: Sequence[Measured]) -> Iterator[str]:
    domains = sorted({str(episode.measures.domain) for episode in episodes})
    named, held = (
        [domain for domain in DOMAINS if domain in re.findall("[a-z]+", text.lower())]
        for text in (path.name, " ".join(domains))
    )
    if named and held and not set(named) & set(held):
        yield f"WARNING: its name says {listed(named)}, but its episodes are of {listed(held)}."


def _measured(replayed: Replayed, identities: set[str]) -> Measured:
    episode, repeated = replayed.episode, [REPEATED] * (replayed.identity in identities)
    if not episode.turns:
        raise BadEpisode(UNANSWERED)
    measures = measure(episode, replayed.k_counts_writes)
    if not (replayed.scored or measures.writes):  # nothing tells which of its calls write
        measures = Measures(**{n: getattr(measures, n) for n in _WITHOUT_WRITES}, ancestors=None)
    first_error = None if episode.success else replayed.first_error.value
    identities.update(filter(None, [replayed.identity]))
    return Measured(
        replace(
            measures,
            domain=replayed.domain,
            first_error=first_error,
            gold_writes=replayed.gold_writes,
        ),
        len(episode.turns),
        episode.state_match,
        episode.support,
        episode.training_support,
        tuple((turn, gain) for turn, gain in enumerate(episode.progress_deltas.tolist()) if gain),
        tuple(sorted([*replayed.remarks, *repeated])),
        replayed.scored,
        replayed.logged_success,
        replayed.logged_state_match,
        replayed.gold_is_idle,
    )


def _cause(error: Exception) -> str:
    """Without positions or values, so that like faults are counted together."""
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
