"""The stage that runs the paper's synthetic experiments, on a toy task with a tiny network."""

from pathlib import Path

from turncredit.results.sweeps import SWEEP_FILE, run_sweep, write_sweep
from turncredit.section import Section
from turncredit.settings.synthetic import Sweep
from turncredit.stages.context import StageContext


class SweepSettings(Section):
    """The settings of an experiment that compares credit schemes on a toy multi-turn task.

    It sweeps one property of the task, such as the number of turns that matter.
    """

    kind: str
    """What the sweep varies: how many turns matter (`chain_length`), or how many of those the
    verifier sees (`exposure`)."""
    sweep: Sweep
    """The toy task, the network, its training and the seeds, for this condition."""


def synthetic(settings: SweepSettings, context: StageContext, out: Path) -> None:
    """Compare credit schemes by training a tiny network with each on a toy multi-turn task.

    Training is repeated for each seed, and for each value of the swept property: how many turns
    matter, or how many of those the verifier sees.
    Reads no inputs. Writes `sweep.parquet`, with the return that each scheme reached.
    """
    write_sweep(run_sweep(settings.kind, settings.sweep), out / SWEEP_FILE)
