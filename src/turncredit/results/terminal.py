"""The console and the style of table that all of our commands print with."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from turncredit.wording import printable

WIDTH = 100
STYLES = {"supported": "blue", "contradicted": "dark_orange", "no": "dark_orange"}
EVIDENCE = {
    "replication": "The paper's models, on the benchmark's own tasks.",
    "stand-in": "It shows the protocol at work, and is no evidence about large models.",
}


class _Escaping(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        """Escape control characters in every string that is printed, table cells included."""
        return super().render_str(printable(text), **options)


def plain_console() -> Console:
    """Make a console that reads no markup in text, and is 100 columns wide in a file."""
    console = _Escaping(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = WIDTH
    return console


def plain_table(first: str, *others: str) -> Table:
    """Make a table with a column of names under `first`, and one of numbers for each other."""
    table = Table(box=box.SIMPLE, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    table.add_column(first, overflow="fold")
    for header in others:
        table.add_column(header, justify="right", no_wrap=True)
    return table
