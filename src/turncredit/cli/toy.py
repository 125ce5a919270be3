"""`turncredit tune-toy` finds a learning rate for each condition of the paper's toy task."""

from pathlib import Path
from typing import Annotated

import typer

from turncredit.cli.project import in_project
from turncredit.errors import InputError
from turncredit.results.sweeps import PILOT_RATES, pilot_return
from turncredit.settings.layers import unknown
from turncredit.settings.study import load_study
from turncredit.settings.synthetic import PAPER_RATE


def tune_toy(
    conditions: Annotated[
        list[str] | None,
        typer.Argument(
            help="Such as exposure/reinforce. By default, all whose rate is not the paper's."
        ),
    ] = None,
) -> None:
    """Find the best learning rate for each variant of the paper's synthetic toy environment.

    It prints the mean return of the two compared arms at each rate, on seeds kept for tuning.
    """
    with in_project():
        sweeps = load_study(Path("config"), {}).synthetic
    names = conditions or [name for name in sweeps if sweeps[name].learning_rate != PAPER_RATE]
    for name in names:
        if name not in sweeps:
            raise InputError(f"config: synthetic: {unknown('condition', name, list(sweeps))}")
    width = max(map(len, ["learning rate", *names]))
    rates = "".join(f"{rate:7g}" for rate in PILOT_RATES)
    print(f"{'learning rate':{width}}{rates}   best  in config")
    for name in names:
        sweep, kind = sweeps[name], name.partition("/")[0]
        returns = [pilot_return(kind, sweep, rate) for rate in PILOT_RATES]
        cells = "".join(f"{value:7.3f}" for value in returns)
        best = PILOT_RATES[returns.index(max(returns))]
        print(f"{name:{width}}{cells}{best:7g}{sweep.learning_rate:11g}", flush=True)
