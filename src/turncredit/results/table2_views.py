"""Format Table 2, our test of the paper's eight predictions: CSV, Markdown, LaTeX, PNG and text."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple

import typst
from rich.text import Text

from turncredit.results import render
from turncredit.results.csv_file import Cells, csv_text, where
from turncredit.results.predictions import TITLE, Prediction
from turncredit.results.terminal import STYLES
from turncredit.wording import printable

SHORT_COLUMNS = (
    *("id", "claim", "prediction", "quantity", "metric", "paper", "estimate", "ci_low", "ci_high"),
    *("seeds", "verdict", "reason", "evidence", "policy"),
)
_OURS = "Ours [95% interval]"
_HEADER = ["Prediction", "Regime", "Observed", "Paper", _OURS, "", "Verdict"]
_TERMINAL_WIDTH = 80
_PICTURE = b"""
#let shown = json(bytes(sys.inputs.shown))
#set page(width: 290mm, height: auto, margin: 8mm)
#set text(size: 11pt)
#show "V_d": $V_d$
#show regex("\\\\w = \\\\d+( to \\\\d+)?|per-turn"): box
#let colours = (supported: rgb("#0072B2"), contradicted: rgb("#B34700"))
#let coloured(words) = text(fill: colours.at(words.trim("*"), default: black), words)
#let lines(cell, look: box) = cell.split("\\n").map(look).join(linebreak())
#text(size: 14pt, strong(shown.caption))
#table(
  columns: (5fr, 3fr, ..(auto,) * 5),
  align: (left, left, left, right, left, left, left),
  inset: 6pt,
  stroke: (_, y) => (bottom: if y == 0 { 0.8pt } else { 0.4pt + luma(170) }),
  ..shown.header.slice(0, -2).map(strong), strong[Each test], strong[Verdict],
  ..shown.rows.map(((prediction, regime, ..numbers, verdicts, joint)) => (
    prediction, regime, ..numbers.map(lines),
    lines(verdicts, look: coloured), strong(coloured(joint)),
  )).flatten(),
)
#text(size: 10pt, shown.footnote)
"""


def short_table(details: Iterable[Cells]) -> str:
    """Return the text of table2.csv, from the rows of table2_details.csv.

    It keeps the rows that test the paper's own predictions, with fewer columns and rounded numbers.
    """
    rows = []
    for row in where(details, section="rows"):
        cells = {column: row[column] for column in SHORT_COLUMNS} | {"policy": row["short_policy"]}
        spec = render.spec_for(row).removeprefix("+")
        for column in ("estimate", "ci_low", "ci_high"):
            cells[column] = render.written(row[column], spec, missing="").replace("−", "-")
        rows.append(cells)
    return csv_text(rows, SHORT_COLUMNS)


def markdown(predictions: Iterable[Prediction], note: str) -> str:
    """Return the text of table2.md, a table with a line for each of the paper's predictions."""
    rows = []
    for prediction in predictions:
        parts = ("{}: paper {}, ours {}, {}".format(*astuple(part)) for part in prediction.parts)
        rows.append([prediction.text, prediction.regime, "\n".join(parts), prediction.verdict])
    header = ["Prediction", "Regime", "Observed", "Verdict"]
    return render.markdown(
        render.Table(TITLE, header, rows, f"Brackets hold 95% intervals. {note}")
    )


def latex(predictions: Iterable[Prediction], note: str) -> str:
    """Return the text of table2.tex, a table of the paper's predictions and each test of them."""
    rows = [
        [textwrap.fill(text, 32), textwrap.fill(regime, 18), *parts, joint.replace("ly ", "ly\n")]
        for text, regime, *parts, joint in map(_cells, predictions)
    ]
    caption = "The eight predictions of “Coverage, Not Targeting”, and what we observed."
    return render.latex("table2", render.Table(caption, _HEADER, rows, note))


def picture(predictions: Iterable[Prediction], note: str) -> bytes:
    """Typeset the table of the paper's predictions and our verdicts, and return it as a PNG."""
    table = render.Table(TITLE, _HEADER, list(map(_cells, predictions)), note)
    inputs = {"shown": json.dumps(asdict(table))}
    png = typst.compile(
        _PICTURE, format="png", ppi=160, ignore_system_fonts=True, sys_inputs=inputs
    )
    assert isinstance(png, bytes)  # since the page is as high as its content
    return png


def terminal_lines(predictions: Sequence[Prediction], note: str) -> Iterator[Text]:
    """Yield Table 2 for an 80-column terminal: each prediction, the tests of it, and the `note`."""
    width = max((len(part.label) for p in predictions for part in p.parts), default=0)

    def line(label: str, paper: str, ours: str) -> str:
        estimate, _, interval = ours.partition(" ")
        return printable(f"  {label:<{width}} {paper:>6} {estimate:>6} {interval:<16} ")

    yield Text(TITLE, "bold")
    yield Text(line("", "paper", _OURS.lower()) + "verdict")
    for prediction in predictions:
        joint = (prediction.verdict.upper(), f"bold {STYLES.get(prediction.verdict, '')}")
        yield Text.assemble((f"{prediction.text}: ", "bold"), joint)
        for part in prediction.parts:
            verdict = (part.verdict, STYLES.get(part.verdict.rstrip("*"), ""))
            yield Text.assemble(line(part.label, part.paper, part.ours), verdict)
    yield from map(Text, textwrap.wrap(printable(note), _TERMINAL_WIDTH, break_on_hyphens=False))


def _cells(prediction: Prediction) -> list[str]:
    """Give a prediction's seven cells in Table 2. The four about its tests have a line for each."""
    parts = map("\n".join, zip(*map(astuple, prediction.parts), strict=True))
    return [prediction.text, prediction.regime, *parts, prediction.verdict]
