"""Test the user's schemes on the confirming seeds and tasks."""

from collections.abc import Sequence

from rich.console import Console

from turncredit.results.beyond import beyond_target
from turncredit.results.csv_file import Cells
from turncredit.results.scheme_test import SchemeSettings, scheme_table
from turncredit.results.scheme_views import draw_schemes, latex_schemes, show_scheme, show_standing


def _show(console: Console, rows: Sequence[Cells]) -> None:
    for row in rows:
        show_scheme(console, row)
    show_standing(console, rows)


TARGET = beyond_target(
    SchemeSettings,
    "confirmation",
    scheme_table,
    draw_schemes,
    _show,
    latex_schemes,
)
