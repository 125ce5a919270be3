"""What the targets beyond the paper share: one experiment, two tables, and the figure of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console

from turncredit.results import listings
from turncredit.results.csv_file import Cells, Row, csv_text, number_list, read_table
from turncredit.results.experiment import Results, Run, Tables, TargetSettings
from turncredit.results.target import Target
from turncredit.results.terminal import EVIDENCE, formatted, plain_console, plain_table
from turncredit.settings.claims import Metric
from turncredit.settings.study import StatisticsSettings
from turncredit.statistics.inference import t_test
from turncredit.wording import printable

if TYPE_CHECKING:
    from turncredit.results.drawing import Drawn

MEAN_COLUMNS = (
    *("quantity", "metric", "estimate", "ci_low", "ci_high", "seeds", "kl", "note", "arms"),
    *("setting", "evidence", "scale", "experiment", "policy", "per_seed"),
)


class BeyondSettings(TargetSettings):
    metric: Metric
    statistics: StatisticsSettings


B = TypeVar("B", bound=BeyondSettings)


def beyond_target(
    settings: type[B],
    name: str,
    table: Callable[[Run[B], Results], str],
    draw: Callable[[Sequence[Cells]], Drawn],
    show: Callable[[Console, Sequence[Cells]], None],
    latex: Callable[[Sequence[Cells]], str] | None = None,
) -> Target[B]:
    """`draw`, `show` and `latex` are given the rows of `table`, as printed."""

    def tables(run: Run[B]) -> Tables:
        results = run.experiments[name]
        return {
            f"{name}.csv": lambda: table(run, results),
            f"{name}_scores.csv": lambda: csv_text(list(listings.task_scores(results))),
        }

    def finish(run: Run[B], out: Path) -> None:
        from turncredit.results import drawing  # slow to import

        rows = read_table(out / f"{name}.csv")
        with drawing.styled():
            drawing.save(draw(rows).figure, out / name)
        if latex:
            (out / f"{name}.tex").write_text(latex(rows), "utf-8")

    def show_whole(results: Path) -> None:
        rows, console = read_table(path := results / f"{name}.csv"), plain_console()
        first = rows[0]
        for warning in filter(None, dict.fromkeys(row.get("warning") for row in rows)):
            console.print(printable(f"\nWarning: {warning}."), style="bold dark_orange")
        console.print(f"\n{path}, in held-out {first['metric']}. Intervals are 95%.", style="bold")
        console.print(printable(f"{first['setting']}.\n{EVIDENCE[first['evidence']]}"))
        show(console, rows)
        console.print(f"The figure is {path.with_suffix('.png')}.")

    files = [f"{name}{ending}" for ending in (".csv", ".png", ".pdf", "_scores.csv")]
    files += [f"{name}.tex"] if latex else []
    return Target(settings, lambda study: files, tables, finish, show_whole)


def gaps_by_unit(results: Results, metric: Any, arm: str, against: str | None) -> dict[str, float]:
    """The arm's score less the other's, or alone, on each warm start or else on each seed."""
    return results.per_unit(_gaps_by_seed(results, metric, arm, against))


def _gaps_by_seed(results: Results, metric: Any, arm: str, against: str | None) -> dict[str, float]:
    ours = results.per_seed(metric, arm)
    theirs = results.per_seed(metric, against) if against else dict.fromkeys(ours, 0.0)
    return {seed: round(ours[seed] - theirs[seed], 12) for seed in ours if seed in theirs}


def interval_cells(column: str, values: Sequence[float]) -> dict[str, float | None]:
    """Their mean under this name, with its t interval."""
    test, stem = t_test(values) if len(values) else None, "ci" if column == "estimate" else column
    low, high = (test and test.ci95) or (None, None)
    return {column: test.estimate if test else None, f"{stem}_low": low, f"{stem}_high": high}


def mean_row(results: Results, metric: str, arm: str, against: str | None = None) -> Row:
    """The mean of `gaps_by_unit`, with its t interval."""
    gaps = _gaps_by_seed(results, metric, arm, against)
    return {
        **origin_of(results, f"{arm} - {against}" if against else f"the mean of {arm}", metric),
        **interval_cells("estimate", list(results.per_unit(gaps).values())),
        **{"seeds": len(gaps), "kl": results.mean_kl(arm, results.seeds)},
        "note": "without the seeds that diverged" if len(gaps) < len(results.seeds) else None,
        "arms": " ".join(dict.fromkeys(filter(None, [arm, against]))),
        "per_seed": number_list(gaps.values()),
    }


def origin_of(results: Results, quantity: str, metric: str) -> Row:
    """The cells that say what was measured, and on what."""
    setting = {"setting": results.setting, "evidence": results.evidence}
    return {"quantity": quantity, "metric": metric, **setting, **results.origin}


def estimate_in(row: Cells, column: str, spec: str = "+.4f") -> str:
    """A column's value, with its interval."""
    stem = "ci" if column == "estimate" else column
    value, low, high = (formatted(row[c], spec) for c in (column, f"{stem}_low", f"{stem}_high"))
    return (value or "none") + (f" [{low}, {high or 'none'}]" if low else "")


def show_estimates(console: Console, rows: Iterable[Cells], spec: str = "+.4f") -> None:
    """A line for each row."""
    table = plain_table("id", "quantity", "estimate, with its interval")
    for row in rows:
        table.add_row(row["id"], row["quantity"], estimate_in(row, "estimate", spec))
    console.print(table)
