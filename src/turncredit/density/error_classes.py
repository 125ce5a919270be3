"""The classes of a failed episode's first unrecovered error, and their shares of the failures."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from turncredit.density.measures import Measures
from turncredit.density.summary import Estimate, estimate_from


class ErrorClass(StrEnum):
    """What first went wrong in a failed episode, ignoring errors that the agent later corrected.

    It missed a look-up (READ), changed state wrongly (WRITE), omitted a change (MISSING_WRITE), or
    left out something that it had to say (SPEECH).
    """

    READ = "read"  # the agent did not fetch what it needed
    WRITE = "write"  # it had what it needed, and wrote wrongly or unasked
    MISSING_WRITE = "missing_write"  # a write was due, and it never tried
    SPEECH = "speech"  # the state is right, and it left out what it had to say
    UNKNOWN = "unknown"


def error_shares(
    measures: Sequence[Measures], draws: int, rng: np.random.Generator
) -> dict[ErrorClass, Estimate | None]:
    """Estimate the share of failed episodes by kind of first error, such as a missed look-up.

    The 95% intervals come from `draws` bootstrap resamples of the tasks. `measures` has an entry
    for each episode. The shares are None if no episode has a first error recorded.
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
