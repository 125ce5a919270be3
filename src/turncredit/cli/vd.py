"""`turncredit vd`: measure in anybody's logs how many of an agent's steps the verifier sees."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from turncredit.density.progress import ScoreKind
from turncredit.errors import InputError
from turncredit.logs.files import files_read
from turncredit.logs.options import FIELDS, ReadOptions, RowKind, ScoreUnit
from turncredit.logs.survey import survey_logs
from turncredit.results.vd import VD_FORMAT, episodes_csv, vd_report
from turncredit.results.vd_terminal import one_line, print_vd
from turncredit.store.atomic import write_atomically
from turncredit.store.wheels import benchmark_for_command

_PLOTS = (".png", ".pdf", ".svg")


def vd(
    logs: Annotated[
        list[Path],
        typer.Argument(
            help="Result files of τ²-bench, τ-bench or BFCL, logs of Inspect or Harbor, our "
            "rollouts, or a trainer's dump as JSON or Parquet. Folders and gzip are read too.",
            readable=False,
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    details: Annotated[
        bool, typer.Option("--details", help="Add each file, the variants of C, and all remarks.")
    ] = False,
    episodes: Annotated[
        Path | None, typer.Option(help="Write one row an episode to this CSV file.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a figure: .png, .pdf or .svg.")] = None,
    scores: Annotated[
        ScoreKind | None,
        typer.Option(help="Whether the turns' scores are running totals, or what each added."),
    ] = None,
    scores_per: Annotated[
        ScoreUnit | None,
        typer.Option(help="What has an entry in a list of scores. A turn is an agent's message."),
    ] = None,
    success_at: Annotated[
        float | None, typer.Option(metavar="REWARD", help="The least reward of a success.")
    ] = None,
    rows: Annotated[
        RowKind | None,
        typer.Option(help="Whether each row is an episode, or a step with the history so far."),
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=KEY",
            help=f"Where a trainer's records keep one of: {', '.join(FIELDS)}. Such as "
            "reward=info.score, or messages=steps.-1.chat. May be repeated.",
        ),
    ] = None,
) -> None:
    """Measure verifier density, V_d = k / C, in logs of an agent's episodes.

    It is the share of the agent's tool calls that the verifier can see. k counts the turns that
    raise the verifier's score, and C the tool calls of a successful episode.
    """
    if plot and plot.suffix.lower() not in _PLOTS:
        raise InputError(f"{plot}: a plot's name ends in {', '.join(_PLOTS)}")
    _check_outputs([path for path in (episodes, plot) if path], logs)
    fields = dict(pair.partition("=")[::2] for pair in field or ())
    reading = ReadOptions(scores, fields, success_at, scores_per, rows)
    with Console(stderr=True).status("Reading") as status:

        def show(path: Path, index: int) -> None:
            if index % 50 == 0:
                status.update(Text(f"{one_line(path.name)}: episode {index:,}"))

        survey = survey_logs(logs, benchmark_for_command, show, reading)
    report = vd_report(survey)
    if episodes:
        _write(episodes, episodes_csv(survey))
    if plot:
        from turncredit.results.vd_figure import vd_figure  # seaborn takes a second to import

        _write(plot, vd_figure(report, plot.suffix[1:].lower()))
    if as_json:
        print(json.dumps({"format": VD_FORMAT, **report}, indent=2, allow_nan=False))
    else:
        print_vd(report, details)


def _check_outputs(outputs: Sequence[Path], logs: Sequence[Path]) -> None:
    """Refuse an output's path that would overwrite a log, or that cannot be a file of its own."""
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: a folder. Name a file")
        if output.exists() and any(map(output.samefile, files_read(logs))):
            raise InputError(f"{output}: one of the logs, which would be overwritten")
        if output.name.lower().endswith((".json", ".jsonl", ".gz", ".parquet", ".eval")):
            raise InputError(f"{output}: named like a log, but --episodes writes CSV")
    if len({os.path.realpath(output) for output in outputs}) < len(outputs):
        raise InputError(f"{outputs[0]}: named for both --episodes and --plot")


def _write(path: Path, content: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must stay what it is
            path.write_bytes(content)
        else:
            write_atomically(path.resolve(), content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
