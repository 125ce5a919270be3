"""The command's entry point. Exit status: 0 done, 2 bad input."""

import typer

from turncredit.cli.compare import compare
from turncredit.exit_status import exit_on_bad_input

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(compare)


@app.callback()
def _about() -> None:
    """Tools for per-turn credit assignment. The study itself runs with `snakemake`."""


def main() -> None:
    with exit_on_bad_input():
        app()
