"""What `compare` and `power` share: their options, and reading a table into paired scores."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from turncredit.errors import InputError
from turncredit.statistics.contrast import Pairs, pair
from turncredit.text_file import read_text

_ROLES = ("arm", "seed", "score", "task", "metric", "warm_start")
MAX_MEGABYTES = 40

Arm = Annotated[str, typer.Option(help="The arm under test.")]
Against = Annotated[str, typer.Option(help="The arm that is subtracted from it.")]
Metric = Annotated[str | None, typer.Option(help="Needed if the table has several.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="ROLE=NAME", help=f"Such as seed=run. The roles: {', '.join(_ROLES)}."),
]
NoSummaries = Annotated[
    bool, typer.Option("--no-summaries", help="Count rows that look like a summary of others.")
]
OneUnit = Annotated[
    bool, typer.Option("--one-unit", help="Take scores such as 0.4 and 40 as they are written.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class PairedScores:
    """The differences between two arms in a user's table, with what else the table says."""

    metric: str | None
    pairs: Pairs  # without a task column, a seed has one task, ""
    warm_starts: dict[str, str]  # for each seed, the model that it starts from, if that is given
    episodes: float  # the mean number for a task; NaN if the table does not say


def read_pairs(
    path: Path,
    arms: list[str],
    metric: Metric,
    columns: Columns,
    no_summaries: bool,
    one_unit: bool,
    *further: str,
) -> PairedScores:
    """Read a file of scores, and return the first arm's minus the second's, by seed and task.

    `further` names more columns to read. The other arguments are the options of `turncredit
    compare`.
    """
    # Imported here, so that `turncredit --help` does not wait for pandas.
    from turncredit.statistics.scores_file import read_scores, refuse_two_units
    from turncredit.statistics.spreadsheet import folded

    named, arms = {role: role for role in (*_ROLES, *further)}, list(map(folded, arms))
    for role, _, name in (folded(column).partition("=") for column in columns or ()):
        if role not in named or not name:
            raise InputError(f"--column: expected ROLE=NAME, with a role among {', '.join(named)}")
        named[role] = name
    text = read_text(path, MAX_MEGABYTES)
    try:
        if arms[0] == arms[1]:
            raise InputError(f"--arm and --against both name {arms[0]}")
        rows, metric = read_scores(text, arms, metric, named, no_summaries)
        if not one_unit:
            refuse_two_units(rows.score)
        scores: dict[str, dict[str, dict[str, float]]] = {arm: defaultdict(dict) for arm in arms}
        for arm, seed, task, score in rows[["arm", "seed", "task", "score"]].to_numpy():
            scores[arm][seed].update({} if math.isnan(score) else {task: score})
        if not (pairs := pair(*scores.values())).seeds:
            raise InputError(f"{' and '.join(arms)} have no scores in common to pair")
        if 0 < rows.score.abs().max() < 1e-8:
            raise InputError("differences are rounded to 12 decimals, so scale these scores up")
        rows = rows[rows.arm == arms[0]].reindex(columns=["seed", "warm_start", "episodes"])
        starts = rows[["seed", "warm_start"]].dropna().drop_duplicates()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    units = {seed: f"warm start {name}" for seed, name in starts.to_numpy()}
    return PairedScores(metric, pairs, units, rows.episodes[rows.episodes > 0].mean())
