"""The type of row that every table of estimates is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import isfinite

from turncredit.results.csv_file import Cell, csv_text, number_list
from turncredit.statistics.inference import Interval, Verdict, holm


@dataclass(kw_only=True)
class EstimateRow:
    """One estimate with its interval, and with its verdict if something was predicted of it."""

    id: str
    quantity: str | None = None  # what is estimated, in words
    arms: Sequence[str] = ()  # whose scores the estimate rests on
    estimate: float | None = None
    interval: Interval | None = None  # 95%
    p_value: float | None = None
    p_holm: float | None = None
    seeds: int | None = None
    per_seed: Iterable[float] | None = None
    verdict: Verdict | None = None
    reason: str | None = None  # for the verdict, in whole sentences
    note: str | None = None
    details: dict[str, Cell] = field(default_factory=dict)  # cells that only some tables have

    def cells(self, columns: Sequence[str]) -> dict[str, Cell]:
        """Give this estimate as a CSV row with these columns. A column that it lacks is None."""
        cells = vars(self) | interval_cells("ci", self.interval) | self.details
        cells["estimate"] = _if_finite(self.estimate)
        cells["arms"] = " ".join(dict.fromkeys(self.arms))
        cells["per_seed"] = None if self.per_seed is None else number_list(self.per_seed)
        return {column: cells.get(column) for column in columns}


def table_text(rows: Iterable[EstimateRow], columns: Sequence[str]) -> str:
    """Write these columns of the rows as CSV text."""
    return csv_text((row.cells(columns) for row in rows), columns)


def interval_cells(stem: str, interval: Interval | None) -> dict[str, Cell]:
    """Put an interval's ends in the columns STEM_low and STEM_high. An infinite end is empty."""
    low, high = interval or (None, None)
    return {f"{stem}_low": _if_finite(low), f"{stem}_high": _if_finite(high)}


def adjust_p_values(rows: Sequence[EstimateRow]) -> None:
    """Set `p_holm` in each row that has a p-value, by Holm's adjustment over all such rows."""
    p_values = {index: row.p_value for index, row in enumerate(rows) if row.p_value is not None}
    for index, adjusted in zip(p_values, holm(list(p_values.values())), strict=True):
        rows[index].p_holm = float(adjusted)


def _if_finite(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None
