"""Text from a file stays text, in the terminal and in LaTeX."""

import pytest

from turncredit.results.render import Table, latex
from turncredit.results.terminal import plain_console, plain_table


def test_the_console_escapes_lines_headings_and_cells(capsys):
    table, console = plain_table("\x1b[31mname", "\x9b2J"), plain_console()
    table.add_row("[bold]a\x1b]0;title\x07", "\u202e1")
    console.print("one\rtwo", table)
    out = capsys.readouterr().out
    assert out.replace("\n", "").isprintable()
    for shown in (r"one\rtwo", r"\x1b[31mname", r"[bold]a\x1b]0;title\x07", r"\u202e1"):
        assert shown in out


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("Müller, Erdős", r"M\"{u}ller, Erd\H{o}s"),
        ("garc\u0327on", r"gar\c{c}on"),
        ("Łódź, Straße", r"\L{}\'{o}d\'{z}, Stra\ss{}e"),
        ("Việt", r"Vi\^{\d{e}}t"),
        ("--config", "-{}-config"),
        ("a\x1b漢≠", "a{[U+001B]}{[U+6F22]}{[U+2260]}"),
    ],
)
def test_latex_loses_no_letter(text, source):
    assert f"\n{source} \\\\\n" in latex("t", Table("", ["x"], [[text]], ""))
