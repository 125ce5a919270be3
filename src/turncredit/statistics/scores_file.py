"""Read the scores of two training methods (arms) from a user's CSV or JSON table.

The table may have a row for each score, or a column for each method.
"""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from turncredit.errors import InputError
from turncredit.statistics.spreadsheet import folded, numbers, read_table, refuse
from turncredit.statistics.summary_rows import are_summaries
from turncredit.wording import listed

_INDEX = "index"
_DECIMAL = r"-?\d*[.,]\d*[1-9]\d*%?"
_is_model = re.compile(r"(base_?)?(model|checkpoint|ckpt|init)(_?(name|id|path))?").fullmatch
_has_seed = re.compile(r"(?<![a-z])seed(?![a-z])").search  # as random_seed has


def read_scores(
    text: str, arms: list[str], metric: str | None, named: Mapping[str, str], no_summaries: bool
) -> tuple[pd.DataFrame, str | None]:
    """Read two training methods' (arms') scores from a user's table, refusing any ambiguity.

    Args:
        text: The table, as delimited text or as JSON records.
        arms: The two arms' names, in lower case.
        metric: The metric to read, if the table has several.
        named: For each role, such as `seed` or `task`, the name of its column.
        no_summaries: Whether to count rows that look like a summary of other rows.

    Returns:
        A row for each score, indexed by its line, with a column for each role; and the metric.
    """

    def rank_as_header(names: list[str]) -> tuple[int, ...]:
        is_plain = {named["arm"], named["seed"], named["score"]} <= set(names)
        filled = 3 if set(arms) <= set(names) else min(3, 1 + sum(map(bool, names[1:])))
        return is_plain, filled, named["seed"] in names, any(map(_has_seed, names))

    table, delimiter = read_table(text, rank_as_header)
    table = _with_index_named(table)
    if named["warm_start"] == "warm_start":
        table = table.rename(columns=lambda name: re.sub(r"^warm\W?start$", "warm_start", name))
    columns = _columns(table, arms, metric, named)
    used = [*columns.values(), *(() if "arm" in columns else arms)]
    for name in used:
        if name not in table:
            raise InputError(f"no column is named {name}")
        if list(table).count(name) > 1 or used.count(name) > 1:
            raise InputError(f"two columns are named {name}")
    rows = table[list(columns.values())].set_axis(list(columns), axis=1)
    if "arm" not in columns:
        rows = pd.concat([rows.assign(arm=arm, score=table[arm].fillna("")) for arm in arms])
    if delimiter == ",":
        for name in [columns["score"]] if "score" in columns else arms:
            _refuse_spilt(table, name, {*columns.values(), *{table.columns[-1]} & set(arms)})
    refuse(rows.score, rows.score.isna(), "is not there")

    if "metric" in rows:
        if metric is None and len(known := rows.metric.str.casefold().dropna().unique()) > 1:
            raise InputError(f"choose a metric with --metric: {listed(known, 20)}")
        metric = metric or rows.metric.iloc[0] or ""
        rows = _select(rows, "metric", [folded(metric)])
    elif columns.get("score", "score") != "score":
        metric = metric or columns["score"]
    rows = _select(rows.assign(score=numbers(rows.score, delimiter)), "arm", arms)
    for role in rows.columns.intersection(["seed", "task"]):
        refuse(rows[role], rows[role].fillna("") == "", "is empty")
        rows[role] = rows[role].str.replace(r"^0*([1-9]\d*|0)([.,]0+)?$", r"\1", regex=True)  # 1.0
    if "episodes" in rows:
        rows["episodes"] = numbers(rows.episodes, delimiter)
    rows["task"] = rows.get("task", "")
    if "warm_start" in rows:
        rows["warm_start"] = _warm_starts(rows)
    else:
        _refuse_shared_models(rows, table.drop(columns=used))
    hint = " and task" if "task" in columns else ". If the tasks differ, give --column task=NAME"
    refuse(rows.seed, rows.duplicated(["arm", "seed", "task"]), f"is repeated for this arm{hint}")
    if no_summaries:
        return rows, metric
    for role in ("seed", "task"):
        advice = f"Remove it, or if it is a {role}, give --no-summaries"
        is_paired = rows.groupby(role).arm.transform("nunique") > 1  # the others are left out
        is_summary = are_summaries(rows, role) & is_paired
        refuse(rows[role], is_summary, f"seems to sum up other rows. {advice}")
    return rows, metric


def _warm_starts(rows: pd.DataFrame) -> pd.Series:
    """Return, for each row of a user's scores, the name of the base model that its seed used.

    The name is in the column `warm_start`, in any row of that seed. A seed with two is refused.
    """
    starts = rows[rows.warm_start.fillna("") != ""].drop_duplicates(["seed", "warm_start"])
    cause = "has two warm starts. Give each warm start's seeds numbers of their own"
    refuse(starts.seed, starts.seed.duplicated(), cause)
    names = rows.seed.map(starts.set_index("seed").warm_start)
    if len(starts) and starts.warm_start.is_unique:  # as a spreadsheet saves merged cells
        refuse(rows.seed, names.isna(), "has no warm start. Name one in every row")
    return names


def _refuse_shared_models(rows: pd.DataFrame, unused: pd.DataFrame) -> None:
    """Raise InputError if an `unused` column of a user's scores shows that seeds share models.

    Such seeds are not independent, so the user must say whether to test over models or over seeds.
    """
    for name, cells in unused.items():
        if _is_model(str(name)) and not cells.str.fullmatch(_DECIMAL, na=True).all():
            counts = rows.assign(model=cells).groupby("arm")[["model", "seed"]].nunique()
            if counts.model.between(2, counts.seed - 1).any():
                raise InputError(
                    f"its seeds share the models in the column `{name}`. To test over those, give "
                    f"--column warm_start={name}. To test over seeds, delete that column"
                )


def refuse_two_units(scores: pd.Series) -> None:
    """Refuse scores that seem to mix rates with percentages, such as 0.44 beside 41."""
    rates, percentages = scores.between(0, 1, "right"), scores > 1
    is_split = scores[rates].min() < 1 and scores[percentages].min() > 10 * scores[rates].max()
    if is_split and scores.min() >= 0 and scores.max() <= 100:
        cause = "seems to be in another unit: some are rates, and some percentages. Write all in "
        odd = rates if rates.sum() < percentages.sum() else percentages
        refuse(scores.map("{:g}".format), odd, f"{cause}one way, or if they are, give --one-unit")


def _with_index_named(table: pd.DataFrame) -> pd.DataFrame:
    """Give the name `index` to the unnamed column in which pandas and R write the rows' labels."""
    names = list(table)
    for number, name in enumerate(names[:2]):  # a Markdown table's first column is empty
        if name in ("", "unnamed: 0") and _INDEX not in names and table.iloc[:, number].any():
            names[number] = _INDEX
    return table.set_axis(names, axis=1)


def _columns(
    table: pd.DataFrame, arms: list[str], metric: str | None, named: Mapping[str, str]
) -> dict[str, str]:
    """Find the columns of a user's table of scores, as {role: column name}.

    The roles are `seed`, `task`, `arm` (the training method), `score` and so on, and `named` has
    the name to expect for each. If each of the `arms` has a column of its own, there is no `arm` or
    `score`.
    """
    found = {role: name for role, name in named.items() if name in table or name != role}

    def others() -> list[str]:
        return [name for name in table if name and name not in found.values()]

    def find(role: str, candidates: list[str], option: str = "") -> None:
        if role not in found and len(candidates) != 1:
            if not set(others()) - set(arms):
                raise InputError(f"found no column {role}. Add one")
            names = listed(list(filter(None, table)), 20)
            advice = f"Give {option}--column {role}=NAME; there are {names}"
            raise InputError(f"found no column {role}. {advice}")
        found[role] = found.get(role) or candidates[0]

    is_wide = "arm" not in found and set(arms) <= set(table)
    seeds = list(filter(_has_seed, others()))
    if is_wide and not seeds and _INDEX in table and "task" not in found:
        # A row is a seed, unless a column that holds no scores, such as `step`, may say otherwise.
        rest = table[[name for name in others() if name not in (_INDEX, *arms)]].fillna("")
        if all(cells.str.fullmatch(_DECIMAL).any() for _, cells in rest.items()):
            seeds = [_INDEX]
    find("seed", seeds)
    if metric and "metric" not in found:
        if is_wide or folded(metric) not in table:
            raise InputError(f"--metric {metric}: there is no metric column, nor one of that name")
        found["score"] = folded(metric)
    if not is_wide:
        cells = ((n, column.dropna().unique()) for n, column in table[others()].items())
        find("arm", [n for n, labels in cells if set(arms) & set(map(folded, labels))])
        find("score", others(), "" if "metric" in found else "--metric NAME or ")
    return found


def _refuse_spilt(table: pd.DataFrame, name: str, never_empty: Collection[str]) -> None:
    """Refuse a column of scores whose decimal commas, as in 0,55, spilt into the next column."""
    cells = table.iloc[:, list(table).index(name) :].iloc[:, :2].fillna("")
    whole, rest = cells.iloc[:, 0], cells.iloc[:, -1]
    joined = (whole + "," + rest).rename("score")
    if rest.name not in (name, *never_empty) and joined.str.fullmatch(r"(-?\d+)?,\d*").all():
        is_odd = set(whole) <= {"0", ""} or joined.str.match(r"-0,|.*,0\d").any()
        if (is_odd and rest.nunique() > 1) or re.match("note|comment|remark", rest.name):
            refuse(joined, rest != "", f"is ambiguous: is its end the {rest.name}? Write a point")


def _select(rows: pd.DataFrame, role: str, wanted: list[str]) -> pd.DataFrame:
    """Keep the rows of a user's scores whose value in the column `role` is one of `wanted`.

    The column names the training method (`arm`) or the `metric`. A wanted value that no row has is
    an InputError.
    """
    refuse(rows[role], rows[role].fillna("") == "", "is empty")
    labels = rows[role].map(folded)
    if absent := sorted(set(wanted) - set(labels.unique())):
        raise InputError(f"no {role} {absent[0]!r}; choose from {listed(rows[role].unique(), 20)}")
    return rows.assign(**{role: labels})[labels.isin(wanted)].copy()
