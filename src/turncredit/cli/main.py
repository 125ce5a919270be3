"""The command's entry point. Exit status: 0 done, 2 bad input."""

import sys

import typer

from turncredit.cli.compare import compare
from turncredit.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(compare)


@app.callback()
def _about() -> None:
    """Tools for per-turn credit assignment. The study itself runs with `snakemake`."""


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
