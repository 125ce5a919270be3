"""The classes of a failed episode's first unrecovered error, and their shares of the failures."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from turncredit.density.measures import Measures
from turncredit.density.summary import Estimate, estimate_from


class ErrorClass(StrEnum):
    """The kind of the first error that a failed episode did not make good."""

    READ = "read"  # the agent did not fetch what it needed
    WRITE = "write"  # it had what it needed, and wrote wrongly or unasked
    MISSING_WRITE = "missing_write"  # a write was due, and it never tried
    SPEECH = "speech"  # the state is right, and it left out what it had to say
    UNKNOWN = "unknown"


def error_shares(
    measures: Sequence[Measures], draws: int, rng: np.random.Generator
) -> dict[ErrorClass, Estimate | None]:
    """Estimate each error class's share of the failures, with intervals from resampling tasks.

    `measures` has an entry for each episode, and `draws` is the number of resamples. A share is
    None if no episode has a classed error.
    """
    by_task = defaultdict(list)
    for episode in measures:
        by_task[episode.task_id].append(episode.first_error)
    counts = [[errors.count(name) for name in ErrorClass] for errors in by_task.values()]
    # Tasks with equal counts are interchangeable, which keeps a resample small.
    rows, tasks = np.unique(counts, axis=0, return_counts=True)
    totals = np.vstack([tasks, rng.multinomial(len(counts), tasks / len(counts), draws)]) @ rows
    with np.errstate(invalid="ignore"):
        shares = totals / totals.sum(axis=1, keepdims=True)
    return dict(zip(ErrorClass, map(estimate_from, shares[0], shares[1:].T), strict=True))
