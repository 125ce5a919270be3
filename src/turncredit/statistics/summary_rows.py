"""Notice rows in a user's table of scores that only sum up others, such as a mean over seeds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from turncredit.statistics.inference import Floats

_WORDS = "mean|average|avg|median|iqm|overall|all|total|sum|sd|se|sem|std|stdev|best|worst|max|min"
_ROWS_TRIED = 5  # at each end of the table
_UNUSUAL, _RARE = 0.1, 1e-3
_Summaries = tuple[Callable[..., Any], ...]
_MOMENTS: _Summaries = np.nanmean, np.nansum, np.nanstd, partial(np.nanstd, ddof=1)
_RANKS: _Summaries = np.nanmedian, np.nanmax, np.nanmin


def are_summaries(rows: pd.DataFrame, role: str) -> pd.Series:
    """Flag each row of a user's scores that seems to be a summary of others, such as their mean.

    `role` is the column to examine, `seed` or `task`. Both its labels and the scores are evidence.
    """
    names = rows[role].unique()
    labels = pd.Series(names, names, dtype=object)
    forms = labels.str.replace(r"\d+", "0", regex=True)
    numbered = forms == "0" if (forms == "0").any() else forms.duplicated(keep=False)  # or s1, s2
    if role == "seed":
        named = labels.str.contains(rf"(?i)(?<![a-z])(?:{_WORDS})(?![a-z])") & ~numbered
        stands_out = ~numbered & numbered.any()
    else:  # tasks are often words, so a word stands out only where nearly all are numbered
        named = labels.str.fullmatch(rf"(?i)(?:grand )?(?:{_WORDS})[.:]?")
        stands_out = ~numbered & (forms == labels) & (numbered.mean() >= 0.75)
    columns = ["arm", "task" if role == "seed" else "seed"]
    scores = rows.pivot(index=role, columns=columns, values="score").loc[names].to_numpy(float)
    found = list(labels.index[named | stands_out])
    last = len(names) - 1
    for row in {*range(len(names))[:_ROWS_TRIED], *range(len(names))[-_ROWS_TRIED:]}:
        is_word, others = not numbered.iloc[row], np.delete(scores, row, axis=0)
        # Where a mean is put, or has more decimals, any fit is doubted. Elsewhere it must be rare.
        above = scores[:row] if row > 2 else others
        is_finer = role == "seed" and _step(scores[row]) < _step(above)
        is_last = row == last and (last > 2 if role == "seed" else is_word)
        bar = 1 if is_finer or is_last else _UNUSUAL if is_word and row in (0, last) else _RARE
        bars = dict.fromkeys(_MOMENTS, bar)
        # The hardest task often ties with the next hardest, and where seeds tie, one with the best.
        if role == "seed" and (is_word or is_finer or (is_last and not _has_ties(others))):
            bars |= dict.fromkeys(_RANKS, 1 if is_finer else _UNUSUAL if is_last else _RARE)
        for peers in (scores[:row], others):
            if any(_chance(scores[row], peers, summary) < bars[summary] for summary in bars):
                found.append(names[row])
    return rows[role].isin(found)


def _chance(row: Floats, others: Floats, summary: Callable[..., Any]) -> float:
    """Estimate the chance that a row of scores equals a summary of the other rows by coincidence.

    A small chance suggests that the row is no seed or task, but a line such as "mean" in the user's
    table. `summary` is a function such as the mean. Returns 1 if they differ by more than rounding.
    """
    usable = ~np.isnan(row) & (np.isfinite(others).sum(axis=0) > 1)
    if not usable.any():
        return 1
    row, others = row[usable], others[:, usable]
    error = np.abs(summary(others, axis=0) - row).max()
    # Scores are rounded, and a summary may have been taken before they were.
    finest = 0.6 * min(_step(row), _step(others))
    tolerance = finest if error <= finest else 0.6 * _step(row)
    if error > tolerance:
        return 1
    spread = np.nanmax(others, axis=0) - np.nanmin(others, axis=0)
    # Rates take few values, so no one match is less likely than a tenth.
    return float((2 * tolerance / spread.clip(min=1e-300)).clip(0.1, 1).prod())


def _has_ties(scores: Floats) -> bool:
    return not np.diff(np.sort(scores, axis=0), axis=0).all()


def _step(scores: Floats) -> float:
    """Return the step that some scores seem to be rounded to, such as 0.01."""
    return float(0.1 ** sum((abs(scores - scores.round(n)) > 1e-12).any() for n in range(6)))
