"""Summarise a batch's turn advantages: how concentrated and large they are, and how many are 0."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from turncredit.credit.assign import Credit
from turncredit.credit.concentration import effective_turns, gini
from turncredit.credit.group import Group
from turncredit.formats import read_json, to_json
from turncredit.user_code import blaming

PROFILE_FILE = "credit.json"
_FORMAT = "credit/2"


def write_profile(
    credits: Sequence[Credit], groups: Iterable[Group], scheme: Any, folder: Path
) -> None:
    """Write how concentrated and how large a batch's turn advantages are to `folder`/credit.json.

    Over the episodes with any credit, it averages the number of turns, the effective number that
    share the credit, and the credit's Gini coefficient. The size, called `budget`, is Σ|turn
    advantage| / Σ|episode advantage|, for all episodes, for successes and for failures. If the
    credit `scheme` has a function `diagnostics(group)`, its means over `groups` are added.
    """
    groups, diagnostics = list(groups), defaultdict(list)
    if hasattr(scheme, "diagnostics"):
        with blaming(scheme.__file__):
            for group in groups:
                for name, value in scheme.diagnostics(group).items():
                    diagnostics[str(name)].append(float(value) if isfinite(value) else None)
    won = {(e.task_id, e.replicate) for group in groups for e in group.episodes if e.success}
    credited = [credit.turn_advantages for credit in credits if credit.turn_advantages.any()]
    profile = {
        "turns": mean_of(map(len, credited)),
        "effective_turns": mean_of(map(effective_turns, credited)),
        "gini": mean_of(map(gini, credited)),
        "budget": _budget(credits),
        "budget_on_successes": _budget([c for c in credits if (c.task_id, c.replicate) in won]),
        "budget_on_failures": _budget([c for c in credits if (c.task_id, c.replicate) not in won]),
        "diagnostics": {name: mean_of(values) for name, values in diagnostics.items()},
    }
    (folder / PROFILE_FILE).write_bytes(to_json(profile, _FORMAT))


def _budget(credits: Sequence[Credit]) -> float | None:
    spent = sum(np.abs(credit.turn_advantages).sum() for credit in credits)
    whole = sum(abs(credit.advantage) for credit in credits)
    return float(spent / whole) if whole else None


def read_profile(folder: Path) -> dict[str, Any]:
    """Read the statistics of a batch's turn advantages from `folder`/credit.json, by name.

    A file of the older format `credit/1` lacks `budget_on_successes` and `budget_on_failures`.
    """
    return read_json(folder / PROFILE_FILE, _FORMAT, ["credit/1"])


def mean_of(values: Iterable[float | None]) -> float | None:
    """Average the values that are not None. If there are no such values, return None."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def summarise_credit(credits: Sequence[Credit]) -> dict[str, float]:
    """Measure how much learning signal a batch's advantages hold, as three shares by name.

    They are the share of groups whose rewards vary, the share of episodes in which the credit
    scheme found no turn to credit, and those episodes' share of all absolute turn advantages.
    """
    groups = {credit.task_id for credit in credits}
    varying = {credit.task_id for credit in credits if credit.advantage != 0}
    totals = np.array([np.abs(credit.turn_advantages).sum() for credit in credits])
    no_progress = np.array([credit.no_progress for credit in credits])
    return {
        "groups_with_variance": len(varying) / len(groups),
        "no_progress_episodes": float(no_progress.mean()),
        "no_progress_credit": float(totals[no_progress].sum() / (totals.sum() or 1.0)),
    }
