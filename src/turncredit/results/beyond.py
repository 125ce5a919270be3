"""What the reports of our extra experiments share: a CSV table, a figure and a summary."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from turncredit.results import columns, drawing, listings
from turncredit.results.contrasts import of_seed_scores
from turncredit.results.csv_file import Cell, Cells, csv_text, distinct, read_table
from turncredit.results.estimate_row import EstimateRow
from turncredit.results.experiment import Results, Run, Tables, TargetSettings
from turncredit.results.render import Table, column, latex, print_tables, tabulate, with_interval
from turncredit.results.target import Target
from turncredit.results.terminal import EVIDENCE
from turncredit.settings.claims import Metric
from turncredit.settings.study import StatisticsSettings

MEAN_COLUMNS = (
    *("quantity", "metric", "estimate", "ci_low", "ci_high", "seeds", "kl", "note", "arms"),
    *("setting", "evidence", "scale", "experiment", "policy", "per_seed"),
)
Summarise = Callable[[Sequence[Cells]], Iterable[Table]]  # from a CSV's rows, for the terminal


class BeyondSettings(TargetSettings):
    """The settings for tabulating one of our extra experiments, which the replicated paper lacks.

    They add the score on which arms are compared, and the settings of the bootstrap.
    """

    metric: Metric
    statistics: StatisticsSettings


B = TypeVar("B", bound=BeyondSettings)


def beyond_target(
    settings: type[B],
    name: str,
    table: Callable[[Run[B], Results], str],
    draw: Callable[[Sequence[Cells]], drawing.Drawn],
    summarise: Summarise,
    for_latex: Callable[[Sequence[Cells]], Table] | None = None,
) -> Target[B]:
    """Define the result files of the one experiment called `name`, and how each is made.

    `table` gives the text of NAME.csv. `draw`, `summarise` and `for_latex` take that file's rows,
    and give NAME.png and NAME.pdf, the terminal's summary, and NAME.tex. Each task's score goes to
    NAME_scores.csv.
    """

    def tables(run: Run[B]) -> Tables:
        results = run.experiments[name]
        return {
            f"{name}.csv": lambda: table(run, results),
            f"{name}_scores.csv": lambda: csv_text(listings.task_scores(results)),
        }

    def finish(run: Run[B], out: Path) -> None:
        rows = drawing.draw_table(out / f"{name}.csv", draw)
        if for_latex:
            (out / f"{name}.tex").write_text(latex(name, for_latex(rows)), "utf-8")

    files = [f"{name}{ending}" for ending in (".csv", ".png", ".pdf", "_scores.csv")]
    files += [f"{name}.tex"] if for_latex else []
    return Target(settings, lambda study: files, tables, finish, shown(name, summarise))


def shown(name: str, summarise: Summarise) -> Callable[[Path], None]:
    """Make the function that prints NAME.csv: any warnings, what was run, and then a summary."""

    def show(results: Path) -> None:
        rows = read_table(path := results / f"{name}.csv")
        heading = f"{path}, in held-out {rows[0]['metric']}. Intervals are 95%."
        setting = [f"{text}." for text in distinct(rows, "setting")]
        setting += (EVIDENCE[kind] for kind in distinct(rows, "evidence"))
        print_tables(Table(f"Warning: {warning}.") for warning in distinct(rows, "warning"))
        print_tables([Table(heading, footnote="\n".join(setting)), *summarise(rows)])
        print(f"The figure is {path.with_suffix('.png')}.")

    return show


def estimates(caption: str, rows: Iterable[Cells], spec: str = "+.4f") -> Table:
    """Lay out rows of a results CSV for the terminal: each id, quantity, estimate and interval."""
    layout = {"id": column("id"), "quantity": columns.quantity}
    layout["estimate"] = lambda row: with_interval(row, spec, missing="none")
    return tabulate(caption, rows, layout)


def mean_row(
    row_id: str, results: Results, metric: Metric, arm: str, against: str | None, /, **details: Cell
) -> EstimateRow:
    """Make a results row of an arm's mean score, minus that of the arm `against` if one is named.

    The row has a t interval, the mean KL divergence by which the arm's update moved the policy, and
    `details` as further cells.
    """
    contrast = of_seed_scores(results, metric, arm, against)
    row = contrast.row(row_id, kl=results.mean_report("kl", arm), **details)
    row.note = "without the seeds that diverged" if contrast.diverged else None
    return row
