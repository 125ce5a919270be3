"""The command's entry point. Exit status: 0 done, 1 a check failed, 2 bad input."""

import gc
import io
import sys
from importlib import import_module

from turncredit.cli.missing_packages import saying_what_to_install
from turncredit.errors import exit_with_message

with saying_what_to_install():
    import typer

# Each command, and its module here. A command is imported only when it is needed, since `vd`,
# `compare` and `power` have to run where the workflow's dependencies are not installed.
_COMMANDS = {
    **dict.fromkeys(("init", "upgrade"), "study"),
    **{name: name for name in ("vd", "compare", "power")},
    "tune-toy": "toy",
    "freeze": "study",
    **dict.fromkeys(("audit", "episode", "explain", "diff"), "audit"),
    **dict.fromkeys(("pull", "prune", "discard"), "artifacts"),
}


def make_app(asked: str = "") -> typer.Typer:
    """Build the command line, with only the command that was asked for, or else with all."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_about)
    for name in [asked] if asked in _COMMANDS else _COMMANDS:
        try:
            module = import_module(f"turncredit.cli.{_COMMANDS[name]}")
            app.command()(getattr(module, name.replace("-", "_")))
        except ModuleNotFoundError as error:
            if name == asked:
                raise
            app.command(name, help=f"Needs {error.name}, which is not installed.")(_about)
    return app


def _about() -> None:
    """Tools for per-turn credit assignment. The study itself runs with `snakemake`."""


def main() -> None:
    """Run `turncredit` on the process's arguments. Bad input gives one message and the status 2."""
    gc.set_threshold(100_000)  # records and rows are all alive at once, and form few cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    with saying_what_to_install(), exit_with_message():
        make_app("".join(sys.argv[1:2]))()
