"""Numbers, intervals and tables as text for a reader: in the terminal, Markdown and LaTeX.

Typst is handed a `Table` as JSON, so that no cell is ever read as markup.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from turncredit.results.csv_file import Cells
from turncredit.results.latex_text import latex_escaped
from turncredit.results.terminal import STYLES, plain_console, plain_table
from turncredit.wording import printable

NOTHING = "–"
Layout = Mapping[str, Callable[[Cells], str]]  # each heading, and how it writes a row's cell


@dataclass(frozen=True)
class Table:
    """A table whose cells are finished text. A cell may have several lines."""

    caption: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    footnote: str = ""


def tabulate(caption: str, rows: Iterable[Cells], layout: Layout, footnote: str = "") -> Table:
    """Lay out the rows of a CSV file as a table for a reader."""
    body = [[write(row) for write in layout.values()] for row in rows]
    return Table(caption, list(layout), body, footnote)


def column(name: str, spec: str | None = None) -> Callable[[Cells], str]:
    """Return a function that formats a CSV row's cell `name`: as a number by `spec`, or as is."""
    return lambda row: written(row.get(name), spec) if spec else row[name] or NOTHING


def written(cell: str | None, spec: str, missing: str = NOTHING) -> str:
    """Write the number in a cell by a format `spec`, with a true minus sign and no sign on zero."""
    if not cell:
        return missing
    text = format(float(cell), spec)
    return (text.lstrip("+-") if float(text.rstrip("%")) == 0 else text).replace("-", "−")


def spec_for(row: Cells) -> str:
    """Choose the number format for a results row, such as `+.3f` for a gap between two arms.

    A gap whose interval is narrow or ends near 0 gets four decimals.
    """
    if "predicts" not in row or row.get("metric") == "":
        return ".3g"
    ends = [float(row[end]) for end in ("ci_low", "ci_high") if row.get("ci_low")]
    is_fine = ends and (ends[1] - ends[0] < 0.02 or any(map(_would_lose_its_sign, ends)))
    return "+.4f" if is_fine else "+.3f"


def with_interval(
    row: Cells, spec: str | None = None, name: str = "estimate", missing: str = NOTHING
) -> str:
    """Write a row's value with its interval, if it has one, such as `−0.018 [−0.031, −0.006]`.

    The ends are in the columns NAME_low and NAME_high, or else in ci_low and ci_high.
    """
    stem, spec = name if f"{name}_low" in row else "ci", spec or spec_for(row)
    ends = row.get(f"{stem}_low"), row.get(f"{stem}_high")
    if spec == "+.3f" and any(_would_lose_its_sign(float(end)) for end in ends if end):
        spec = "+.4f"
    value, low, high = (written(cell, spec, missing) for cell in (row.get(name), *ends))
    return f"{value} [{low}, {high}]" if any(ends) else value


def _would_lose_its_sign(end: float) -> bool:
    return end != 0 and round(end, 3) == 0


def print_tables(tables: Iterable[Table]) -> None:
    """Print tables in the terminal. A row that ends in a verdict gets that verdict's colour."""
    console = plain_console()
    for table in tables:
        console.print(f"\n{table.caption}", style="bold")
        if table.rows:
            grid = plain_table(*table.header)
            for row in table.rows:
                grid.add_row(*row, style=STYLES.get(row[-1]))
            console.print(grid)
        if table.footnote:
            console.print(table.footnote)


def markdown(table: Table) -> str:
    """Write a table as a Markdown page, with every cell escaped and the verdicts in bold."""

    def escaped(text: str) -> str:
        lines = (" ".join(printable(line).split()) for line in text.split("\n"))
        return "<br>".join(re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", line) for line in lines)

    lines = [f"# {escaped(table.caption)}", "", f"| {' | '.join(map(escaped, table.header))} |"]
    lines.append("|---" * len(table.header) + "|")
    for row in table.rows:
        cells = (
            f"**{escaped(cell)}**" if heading == "Verdict" else escaped(cell)
            for heading, cell in zip(table.header, row, strict=True)
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", escaped(table.footnote), ""])


def latex(name: str, table: Table) -> str:
    """Write a table for LaTeX's booktabs, with every cell escaped. `name` goes into its label."""

    def cell(text: str) -> str:
        lines = r" \\ ".join(map(latex_escaped, text.split("\n")))
        stacked = rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{lines}\end{{tabular}}"
        return stacked if "\n" in text else lines

    def line(cells: Sequence[str]) -> str:
        space = r" \addlinespace" if any("\n" in text for text in cells) else ""
        return " & ".join(map(cell, cells)) + r" \\" + space

    columns = len(table.header)
    body = list(map(line, table.rows)) or [rf"\multicolumn{{{columns}}}{{l}}{{not run}} \\"]
    lines = [
        r"% Needs \usepackage{booktabs, graphicx}.",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{latex_escaped(table.caption)} {latex_escaped(table.footnote)}}}",
        rf"\label{{tab:turncredit-{name.replace('_', '-')}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * columns}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
