"""Estimate verifier information density over many episodes, with intervals from resampling tasks.

The density is V_d = k / C, where k is the number of turns at which the verifier's score rises, and
C is the number of tool calls in a successful episode.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from turncredit.credit.array_inputs import by_episode, task_names, verdicts_in
from turncredit.credit.checks import plain
from turncredit.density.measures import Measures, participation_ratio
from turncredit.density.progress import LARGEST_SCORE, ScoreKind, kinds_that_fit, progress_from
from turncredit.seeding import generator_for

Floats = NDArray[np.float64]

QUANTITIES = {
    "k_median": "median k",
    "k1_share": "share of episodes with k = 1",
    "calls": "median C (executed calls)",
    "tools": "median C (distinct tools)",
    "ancestors": "median C (ancestors of the writes)",
    "vd": "V_d",
    "vd_tools": "V_d (distinct tools)",
    "vd_ancestors": "V_d (ancestors of the writes)",
    "k_per_call_turn": "median of k / turns with calls",
    "vd_with_progress": "V_d (C from episodes with progress)",
    "write_fraction": "median share of calls that write",
    "chain_completion": "share of episodes with an accepted write",
    "grounded_share": "share of write arguments from earlier reads",
    "grounded_id_share": "share of the writes' ids from earlier reads",
}
CHAINS = {"calls": "vd", "tools": "vd_tools", "ancestors": "vd_ancestors"}  # each C, and its V_d
_VALUES_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its 95% bootstrap interval.

    The interval is None if the statistic was undefined in every resample.
    """

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Density:
    """Estimates of verifier information density, V_d = k / C, and its parts, over some episodes.

    k is the number of turns at which the verifier's score rises, and C is the number of tool calls.
    """

    episodes: int
    with_progress: int  # the number of episodes from which k is taken
    successful: int  # the number from which C is taken. If it is 0, C is taken from all
    estimates: dict[str, Estimate | None]  # for each of `QUANTITIES`; None where it is undefined
    quartiles: dict[str, tuple[float, float]] = field(default_factory=dict)  # for each known C
    paired: bool = False  # whether C was taken from the episodes with progress instead


def summarise_density(
    measures: Sequence[Measures], draws: int, rng: np.random.Generator, guarded: bool = False
) -> Density:
    """Estimate verifier information density, V_d = k / C, with 95% intervals from resampling tasks.

    k counts the turns at which the verifier's score rises, and C the tool calls.

    Following the paper, k is the median over the episodes with progress, and C is the median over
    the successful ones.

    Args:
        measures: An entry for each episode.
        draws: The number of resamples.
        rng: The source of the resamples.
        guarded: Whether to guard against a ratio that describes no episode. V_d is then at most 1,
            and C comes from the episodes with progress if those are unrelated to the successes.
    """
    numbers = {task: n for n, task in enumerate(sorted({episode.task_id for episode in measures}))}
    tasks = np.array([numbers[episode.task_id] for episode in measures])

    def column(name: str) -> Floats:
        return np.array([getattr(episode, name) for episode in measures], dtype=np.float64)

    k, success = column("k"), column("success") > 0
    in_chain, has_k = success if success.any() else ~success, ~np.isnan(k)
    paired = guarded and _are_unrelated(k, column("calls"), in_chain)
    in_chain, earned = (has_k, has_k) if paired else (in_chain, success & has_k)
    chains = {name: np.where(in_chain, column(name), np.nan) for name in CHAINS}
    writing = column("writes") / column("calls").clip(min=1)
    medians = {
        "k_median": k,
        "k_per_call_turn": k / column("turns_with_calls").clip(min=1),
        "write_fraction": np.where(has_k, writing, np.nan),
        **chains,
        "calls_with_progress": np.where(earned if earned.any() else has_k, column("calls"), np.nan),
    }
    shares = {
        "k1_share": (k == 1, has_k),
        "chain_completion": (np.sign(column("accepted_writes")), np.ones(len(k))),
        "grounded_share": (column("grounded_arguments"), column("arguments")),
        "grounded_id_share": (column("grounded_ids"), column("ids")),
    }
    tallies = {name: _Tally(values, tasks, len(numbers)) for name, values in medians.items()}
    totals = {name: [np.bincount(tasks, side) for side in pair] for name, pair in shares.items()}

    def quantities(task_counts: Floats) -> Floats:
        """Compute the reported statistics, such as the median calls, on each bootstrap resample.

        `task_counts`, of shape (resamples, tasks), says how often each task was drawn. The result
        has a row for each name in `QUANTITIES`, and a column for each resample.
        """
        found = {name: tally.median(task_counts) for name, tally in tallies.items()}
        for name, (part, whole) in totals.items():
            found[name] = task_counts @ part / (task_counts @ whole)
        found |= {name: found["k_median"] / found[chain] for chain, name in CHAINS.items()}
        found["vd_with_progress"] = found["k_median"] / found["calls_with_progress"]
        # k exceeds C where turns without a call earn progress. With C = 0 V_d stays undefined.
        if guarded:
            for name in ("vd", "vd_with_progress"):
                found[name] = np.where(np.isfinite(found[name]), found[name].clip(max=1), np.nan)
        return np.array([found[name] for name in QUANTITIES])

    equal_odds = np.full(len(numbers), 1 / len(numbers))
    block = max(1, _VALUES_PER_BLOCK // len(measures))
    sizes = [min(block, draws - done) for done in range(0, draws, block)]
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = quantities(np.ones((1, len(numbers))))[:, 0]
        resampled = np.hstack(
            [quantities(rng.multinomial(len(numbers), equal_odds, n).astype(float)) for n in sizes]
        )
    return Density(
        episodes=len(measures),
        with_progress=int(has_k.sum()),
        successful=int(success.sum()),
        estimates=dict(zip(QUANTITIES, map(estimate_from, observed, resampled), strict=True)),
        quartiles={
            name: tuple(np.nanquantile(chain, [0.25, 0.75]).tolist())
            for name, chain in chains.items()
            if not np.isnan(chain).all()
        },
        paired=paired,
    )


def _are_unrelated(k: Floats, calls: Floats, in_chain: NDArray[np.bool_]) -> bool:
    """Whether median(k) / median(calls), the share of calls that raise the score, would mislead.

    `k` is each episode's number of score-raising turns, or NaN without any. The median of `calls`
    is taken over the episodes flagged `in_chain`, usually the successes. The ratio misleads where
    the two medians come from mostly different episodes, or where it exceeds 1.
    """
    has_k = ~np.isnan(k)
    if not has_k.any():
        return False
    both = (has_k & in_chain).sum()
    k_median, chain = np.median(k[has_k]), np.median(calls[in_chain])
    if 2 * both <= in_chain.sum() or k_median > chain:
        return True
    # A few successes among many failures are the usual case, unless no episode has such a ratio.
    ratios = k[has_k] / calls[has_k].clip(min=1)
    is_possible = ratios.min() - 1e-9 <= k_median / chain <= ratios.max() + 1e-9
    return bool(2 * both < has_k.sum() and not is_possible)


class _Tally:
    """Counts how often each value occurs in each task, for fast medians of resampled tasks.

    `values` and `tasks` have an entry for each episode. A value of NaN is left out.
    """

    def __init__(self, values: Floats, tasks: NDArray[np.intp], task_count: int) -> None:
        defined = ~np.isnan(values)
        self._values, columns = np.unique(values[defined], return_inverse=True)
        cells = np.ones(len(columns)), (tasks[defined], columns)
        self._counts = csr_array(cells, shape=(task_count, len(self._values)))

    def median(self, task_counts: Floats) -> Floats:
        """Return the median of the episodes' values in each bootstrap resample of the tasks.

        `task_counts`, of shape (resamples, tasks), says how often each task was drawn.
        """
        if not self._values.size:
            return np.full(len(task_counts), np.nan)
        cumulative = (task_counts @ self._counts).cumsum(axis=1)
        half = cumulative[:, -1:] / 2
        lower = self._values[(cumulative >= half).argmax(axis=1)]
        upper = self._values[(cumulative > half).argmax(axis=1)]
        return np.where(half[:, 0] > 0, (lower + upper) / 2, np.nan)


def estimate_from(observed: float, resampled: Floats) -> Estimate | None:
    """Pair an `observed` value with the 95% percentile interval of its bootstrap resamples.

    Resamples that are not finite are left out. Returns None if `observed` is not finite.
    """
    if not np.isfinite(observed):
        return None
    defined = resampled[np.isfinite(resampled)]
    if not defined.size:
        return Estimate(float(observed), None)
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return Estimate(float(observed), (low, high))


def verifier_density(
    progress: Sequence[ArrayLike],
    calls: Sequence[int],
    success: Sequence[bool],
    tasks: Sequence[Hashable] | None = None,
    *,
    scores: ScoreKind | None = None,
    rewards: Sequence[float] | None = None,
    draws: int = 2000,
    seed: int = 0,
) -> Estimate | None:
    """Estimate verifier information density, V_d: how much of an agent's work the verifier sees.

    V_d is the median k of the episodes with progress, over the median C of the successful ones.

    k is the effective number of turns at which the verifier's score rises, and C the number of
    calls. Without any success, C comes from all episodes. If the successes are unrelated to the
    episodes with progress, C comes from the episodes with progress.

    Args:
        progress: For each episode, the verifier's score at each turn, with no padding.
        calls: For each episode, the number of executed tool calls.
        success: For each episode, whether it succeeded.
        tasks: For each episode, its task. By default all the tasks are different.
        scores: "cumulative" if `progress` holds running totals, or "per_turn" if it holds what
            each turn added. By default it must hold running totals that end at `rewards`.
        rewards: For each episode, its reward. By default a success has 1, and a failure any.
        draws: The number of resamples of the tasks, for the interval.
        seed: The seed of those resamples.

    Returns:
        V_d, which is at most 1, with its 95% interval. None if no episode has progress, or if the
        median C is 0.

    Raises:
        ValueError: If the arguments differ in length, or the scores are not what `scores` says.
    """
    if scores not in (None, *get_args(ScoreKind)):
        raise ValueError(f"unknown scores {scores!r}; choose cumulative or per_turn")
    names = range(len(progress)) if tasks is None else task_names(by_episode("tasks", tasks))
    progress, calls = by_episode("progress", progress), by_episode("calls", calls)
    success = verdicts_in(plain(by_episode("success", success)))
    ends = [1.0 if won else None for won in success] if rewards is None else list(rewards)
    if not len(progress) == len(calls) == len(success) == len(names) == len(ends) > 0:
        raise ValueError("expected one entry an episode in each argument, and at least one episode")
    measures = []
    episodes = zip(progress, calls, success, names, ends, strict=True)
    for index, (given, chain, won, task, end) in enumerate(episodes):
        values, where = np.asarray(given, dtype=np.float64), f"episode {index}"
        is_finite = values.ndim == 1 and (abs(values) <= LARGEST_SCORE).all()
        if not (is_finite and 0 <= np.float64(chain) < np.inf and chain % 1 == 0):
            raise ValueError(f"{where}: expected a finite score a turn, and a count of calls")
        if not (scores or end is None or "cumulative" in kinds_that_fit(values.tolist(), end)):
            raise ValueError(
                f"{where}: its progress does not end at {end:g}. Say what it holds, with "
                'scores="cumulative" or scores="per_turn"'
            )
        totals = progress_from(values.tolist(), scores or "cumulative")
        k = participation_ratio(np.diff(totals, prepend=0))
        measures.append(Measures(str(task), won, k, int(chain), 0, 0, 0))
    rng = generator_for("density", seed)
    return summarise_density(measures, draws, rng, guarded=True).estimates["vd"]
