"""Summarise how much the verifier sees in some logs, as `turncredit vd --json` prints it.

k counts the turns that its score responds to, C the tool calls, and V_d is k / C.

A summary, of a file or of a domain's pool, has these fields. What is undefined is null.

- Counts: episodes, skipped, with_progress, successful, scored, tasks; graded, the episodes whose
  outcome is known; and idle_tasks, which pass without a change.
- Estimates, with their `intervals`: k_median, k1_share, calls, tools, ancestors, vd, vd_tools,
  vd_ancestors, vd_with_progress (C from episodes with progress), k_per_call_turn, write_fraction,
  chain_completion (the share with an accepted write), and grounded_share and grounded_id_share (of
  the writes' values, or ids alone, that an earlier read returned).
  Only vd and vd_with_progress are capped at 1.
- vd_bounds, if no episode is scored: 1 / C, and the median number of turns over C.
- chain_from, the episodes behind C; and chain_without_progress, their share with no k.
- first_error and first_error_shares, by class.
- verdicts and state_verdicts: how many were logged, and how many agree.
- skipped_causes, no_progress_causes and remarks: episodes by cause.
- For a file: file, kind, policy, release, notes and disagreements.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from turncredit.benchmarks.bfcl.benchmark import scenario_of
from turncredit.density.error_classes import ErrorClass, error_shares
from turncredit.density.measures import Measures
from turncredit.density.summary import Density, Estimate, summarise_density
from turncredit.logs.interface import MeasuredEpisode
from turncredit.logs.survey import Survey
from turncredit.results.csv_file import Row, csv_text
from turncredit.results.published import CROSSOVER
from turncredit.seeding import generator_for

Report = dict[str, Any]

VD_FILE, VD_FORMAT = "vd.json", "vd/2"
EARLIER_VD_FORMATS = ("vd/1",)  # which also had `regime`
BFCL_DOMAINS = ("bfcl_v3", "bfcl_v4")

_EPISODE_COLUMNS = (
    *("file", "index", "task_id", "logged_success", "success", "state_match", "support", "k"),
    *("calls", "tools", "ancestors", "training_support", "progress", "turns_with_calls", "writes"),
    *("accepted_writes", "arguments", "grounded_arguments", "ids", "grounded_ids", "domain"),
    *("remarks", "skipped", "first_error", "gold_writes"),
)
_TITLES = {"tau2": "τ²-bench", "tau": "τ-bench", "bfcl": "BFCL multi-turn"}
_DRAWS, _FEWEST_DRAWS = 2000, 200
_EPISODES_DRAWN = 20_000_000  # over all draws, unless that leaves too few
_LISTED_DISAGREEMENTS = 100


def vd_report(survey: Survey) -> Report:
    """Build the JSON report of `turncredit vd`, which measures verifier density in agent logs.

    Verifier density, V_d, is the number of turns at which the verifier's score rises, over the
    number of tool calls. The report has it and related counts for each file, and for each benchmark
    domain over all files. A file with several domains has an entry for each, and its skipped
    episodes are counted in the first.
    """
    draws = min(_DRAWS, max(_FEWEST_DRAWS, _EPISODES_DRAWN // len(survey.measures)))
    files, summaries = [], defaultdict(list)
    all_episodes: dict[str | None, list[MeasuredEpisode]] = defaultdict(list)
    all_skipped: dict[str | None, list[str]] = defaultdict(list)
    for file in survey.files:
        log, by_domain = file.log, defaultdict(list)
        origin: Report = {"file": str(log.path), "kind": log.format, "policy": log.policy}
        origin |= {"release": log.release, "notes": log.notes}
        for episode in file.episodes:
            by_domain[episode.measures.domain].append(episode)
        for number, (domain, episodes) in enumerate(by_domain.items()):
            skipped = [] if number else list(file.skipped.values())
            summary = _summary(domain, episodes, skipped, draws)
            files.append(origin | summary | {"disagreements": _disagreements(episodes)})
            summaries[domain].append(summary)
            all_episodes[domain] += episodes
            all_skipped[domain] += skipped
    pooled: dict[str | None, Report] = {}
    for domain, (whole, *others) in summaries.items():
        if others:
            whole = _summary(domain, all_episodes[domain], all_skipped[domain], draws)
        pooled[domain] = {"files": 1 + len(others)} | whole
    # V_d over different benchmarks would mean nothing, so only a single domain is repeated here.
    only = next(iter(pooled.values())) if len(pooled) == 1 else {}
    return {
        **{name: sum(pool[name] for pool in pooled.values()) for name in ("episodes", "skipped")},
        **{name: only.get(name) for name in ("k_median", "k1_share", "vd")},
        "first_error": _error_counts(survey.measures),
        "crossover": CROSSOVER,
        "pooled": pooled,
        "files": files,
        "passed_over": {str(path): cause for path, cause in survey.passed_over.items()},
    }


def log_density(
    measures: Sequence[Measures], draws: int, seed: int, guarded: bool = False
) -> Density:
    """Estimate verifier density, with intervals, from one benchmark domain's logged episodes.

    That density is V_d = k / C, where k counts the turns at which the verifier's score rises, and C
    the tool calls of a successful episode. With `guarded`, V_d is at most 1, and C is taken from
    the episodes whose score rose if those are unrelated to the successful ones.
    """
    rng = generator_for("density", seed)
    return summarise_density(_by_scenario(measures), draws, rng, guarded)


def log_error_shares(measures: Sequence[Measures], draws: int) -> dict[ErrorClass, Estimate | None]:
    """Estimate what share of a log's failed episodes began with each kind of error, with intervals.

    The kinds include a missed look-up and a wrong change of state. `measures` has a record for each
    episode of one benchmark domain, and `draws` is the number of bootstrap resamples.
    """
    return error_shares(_by_scenario(measures), draws, generator_for("first errors", 0))


def _by_scenario(measures: Sequence[Measures]) -> Sequence[Measures]:
    """Relabel BFCL episodes so that the variants of one scenario count as one task in a bootstrap.

    The benchmark repeats each scenario in several categories, so those tasks are not independent.
    Other benchmarks' episodes are returned unchanged.
    """
    if measures[0].domain in BFCL_DOMAINS:
        return [replace(m, task_id=scenario_of(m.task_id)) for m in measures]
    return measures


def title_of(domain: str) -> str:
    """Return a domain's name for a reader, such as `τ²-bench retail` for `tau2_retail`."""
    family, _, name = domain.partition("_")
    if family not in _TITLES:
        return domain
    return f"{_TITLES[family]} {name.upper() if family == 'bfcl' else name}"


def episodes_csv(survey: Survey) -> bytes:
    """Return a CSV file with a row for each episode of a user's agent logs, as bytes.

    A row has the episode's success, its number of tool calls, and the turns that changed the
    verifier's score. `turncredit vd --episodes` writes this file.
    """
    return csv_text(list(_episode_rows(survey)), _EPISODE_COLUMNS).encode(errors="backslashreplace")


def _episode_rows(survey: Survey) -> Iterator[Row]:
    """Yield a CSV row for each logged episode, with its scores and counts such as tool calls.

    Booleans are written as 0 or 1. An episode that could not be measured has only its file, its
    index and the reason.
    """
    for file in survey.files:
        rows: dict[int, Row] = {index: {"skipped": cause} for index, cause in file.skipped.items()}
        for episode in file.episodes:
            cells = vars(episode.measures) | {
                "logged_success": episode.logged_success,
                "state_match": episode.state_match,
                "support": episode.support,
                "training_support": episode.training_support,
                "progress": " ".join(f"{turn}:{gain:+.4g}" for turn, gain in episode.gains),
                "remarks": "; ".join(episode.remarks),
            }
            if not episode.graded:
                cells |= dict.fromkeys(("success", "state_match", "support", "training_support"))
            flags = {name: int(cell) for name, cell in cells.items() if isinstance(cell, bool)}
            rows[episode.index] = cells | flags
        yield from ({"file": str(file.log.path), "index": i, **rows[i]} for i in sorted(rows))


def _summary(
    domain: str | None, episodes: Sequence[MeasuredEpisode], skipped: Sequence[str], draws: int
) -> Report:
    """Summarise what the verifier sees in one domain's logged episodes, as a dict for the report.

    `skipped` has the cause for each episode that could not be measured.
    """
    measures = [episode.measures for episode in episodes]
    density = log_density(measures, draws, 0, guarded=True)
    in_chain = [e for e in episodes if e.measures.success or not density.successful]
    chain_from = "successful" if density.successful else "all"
    scored = sum(episode.scored for episode in episodes)
    return {
        "domain": domain,
        "episodes": len(episodes),
        "skipped": len(skipped),
        "with_progress": density.with_progress,
        "successful": density.successful,
        "tasks": len({episode.task_id for episode in measures}),
        "idle_tasks": len({e.measures.task_id for e in episodes if e.gold_is_idle}),
        **{name: found and found.value for name, found in density.estimates.items()},
        "intervals": {name: found and found.interval for name, found in density.estimates.items()},
        "scored": scored,
        "graded": sum(episode.graded for episode in episodes),
        "vd_bounds": None if scored else _bounds(in_chain),
        "chain_from": "with_progress" if density.paired else chain_from,
        "chain_without_progress": sum(e.measures.k is None for e in in_chain) / len(in_chain),
        "first_error": _error_counts(measures),
        "first_error_shares": {
            name.value: share and {"share": share.value, "interval": share.interval}
            for name, share in log_error_shares(measures, draws).items()
        },
        "verdicts": _agreement((e.logged_success, e.measures.success) for e in episodes),
        "state_verdicts": _agreement((e.logged_state_match, e.state_match) for e in episodes),
        "skipped_causes": _ranked(skipped),
        "no_progress_causes": _ranked(_why_no_k(e) for e in episodes if e.measures.k is None),
        "remarks": _ranked(remark for episode in episodes for remark in episode.remarks),
    }


def _bounds(episodes: Sequence[MeasuredEpisode]) -> tuple[float, float] | None:
    """Bound verifier density (scored turns over tool calls) for logs without per-turn scores.

    The verifier scores at least one turn and at most all, so the bounds are 1 / calls and turns /
    calls, from the medians and capped at 1. The result is None if the median of calls is 0.
    """
    calls = median(episode.measures.calls for episode in episodes)
    turns = median(episode.turns for episode in episodes)
    return (min(1.0, 1 / calls), min(1.0, turns / calls)) if calls else None


def _error_counts(measures: Sequence[Measures]) -> dict[str, int]:
    counts = Counter(episode.first_error for episode in measures)
    return {name.value: counts[name] for name in ErrorClass}


def _agreement(pairs: Iterable[tuple[bool | None, bool]]) -> dict[str, int]:
    equal = [logged == ours for logged, ours in pairs if logged is not None]
    return {"logged": len(equal), "agree": sum(equal)}


def _disagreements(episodes: Sequence[MeasuredEpisode]) -> list[Report]:
    """List the first episodes whose logged success differs from what our replay of them gives."""
    differing = [e for e in episodes if e.logged_success not in (None, e.measures.success)]
    return [
        {"index": e.index, "task_id": e.measures.task_id, "logged_success": e.logged_success}
        for e in differing[:_LISTED_DISAGREEMENTS]
    ]


def _why_no_k(episode: MeasuredEpisode) -> str:
    if not episode.scored:
        return "its turns have no scores"
    if episode.measures.writes is None:
        return "no turn's score rose"
    if episode.gold_is_idle:
        return "the task needs no change"
    if not episode.measures.writes:
        return "nothing was written"
    if not episode.measures.accepted_writes:
        return "every write was refused"
    return "no write moved toward the goal"


def _ranked(texts: Iterable[str]) -> dict[str, int]:
    return dict(Counter(texts).most_common())
