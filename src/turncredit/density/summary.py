"""V_d and its parts over many episodes, with intervals from resampling tasks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from turncredit.density.measures import Measures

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
}
_DRAWS_PER_BLOCK = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Density:
    episodes: int
    with_progress: int  # k comes from these
    successful: int  # C comes from these, or from all episodes if there are none
    estimates: dict[str, Estimate | None]  # None where undefined


def summarise_density(
    measures: Sequence[Measures], draws: int, rng: np.random.Generator
) -> Density:
    task_ids, tasks = np.unique([episode.task_id for episode in measures], return_inverse=True)
    success = np.array([episode.success for episode in measures])

    def tally(values: Sequence[float | None]) -> _Tally:
        return _Tally(np.array(values, dtype=np.float64), tasks, len(task_ids))

    in_chain = success if success.any() else ~success
    k = tally([episode.k for episode in measures])
    k_per_turn = tally([e.k and e.k / max(e.turns_with_calls, 1) for e in measures])
    chains = {
        name: tally(
            [getattr(e, name) if used else None for e, used in zip(measures, in_chain, strict=True)]
        )
        for name in ("calls", "tools", "ancestors")
    }

    def quantities(task_counts: NDArray[np.int64]) -> Floats:
        """One row a quantity, one column for each way of counting the tasks."""
        found = {name: chain.median(task_counts) for name, chain in chains.items()}
        found["k_median"] = k.median(task_counts)
        found["k1_share"] = k.share_equal_to(1.0, task_counts)
        found["k_per_call_turn"] = k_per_turn.median(task_counts)
        for name, chain in (("vd", "calls"), ("vd_tools", "tools"), ("vd_ancestors", "ancestors")):
            found[name] = found["k_median"] / found[chain]
        return np.array([found[name] for name in QUANTITIES])

    equal_odds = np.full(len(task_ids), 1 / len(task_ids))
    blocks = [min(_DRAWS_PER_BLOCK, draws - done) for done in range(0, draws, _DRAWS_PER_BLOCK)]
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = quantities(np.ones((1, len(task_ids)), dtype=np.int64))[:, 0]
        resampled = np.hstack(
            [quantities(rng.multinomial(len(task_ids), equal_odds, size)) for size in blocks]
        )
    return Density(
        episodes=len(measures),
        with_progress=sum(episode.k is not None for episode in measures),
        successful=int(success.sum()),
        estimates=dict(zip(QUANTITIES, map(_estimate, observed, resampled), strict=True)),
    )


class _Tally:
    """How often each task shows each distinct value, so that a resample is a matrix product."""

    def __init__(self, values: Floats, tasks: NDArray[np.intp], task_count: int) -> None:
        defined = ~np.isnan(values)
        self._values, columns = np.unique(values[defined], return_inverse=True)
        self._counts = np.zeros((task_count, len(self._values)))
        np.add.at(self._counts, (tasks[defined], columns), 1)

    def median(self, task_counts: NDArray[np.int64]) -> Floats:
        if not self._values.size:
            return np.full(len(task_counts), np.nan)
        cumulative = (task_counts @ self._counts).cumsum(axis=1)
        half = cumulative[:, -1:] / 2
        lower = self._values[(cumulative >= half).argmax(axis=1)]
        upper = self._values[(cumulative > half).argmax(axis=1)]
        return np.where(half[:, 0] > 0, (lower + upper) / 2, np.nan)

    def share_equal_to(self, value: float, task_counts: NDArray[np.int64]) -> Floats:
        counts: Floats = task_counts @ self._counts
        share: Floats = counts[:, self._values == value].sum(axis=1) / counts.sum(axis=1)
        return share


def _estimate(observed: float, resampled: Floats) -> Estimate | None:
    if not np.isfinite(observed):
        return None
    defined = resampled[np.isfinite(resampled)]
    if not defined.size:
        return Estimate(float(observed), None)
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return Estimate(float(observed), (low, high))
