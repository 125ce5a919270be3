"""The stage that runs the paper's synthetic experiments, on a toy task with a tiny network."""

from pathlib import Path

from turncredit.results.sweeps import SWEEP_FILE, run_sweep, write_sweep
from turncredit.section import Section
from turncredit.settings.synthetic import Sweep
from turncredit.stages.context import StageContext


class SweepSettings(Section):
    """The settings of the stage `synthetic`: one condition of one sweep on the toy task."""

    kind: str
    """What the sweep varies: how many turns matter (`chain_length`), or how many of those the
    verifier sees (`exposure`)."""
    sweep: Sweep
    """The toy task, the network, its training and the seeds, for this condition."""


def synthetic(settings: SweepSettings, context: StageContext, out: Path) -> None:
    """Train every arm on the synthetic task, for each seed and each point of one sweep.

    Reads no inputs. Writes `sweep.parquet`, with the return that each arm reached.
    """
    write_sweep(run_sweep(settings.kind, settings.sweep), out / SWEEP_FILE)
