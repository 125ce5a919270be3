"""One condition of one of the synthetic sweeps."""

from pathlib import Path

from turncredit.results.sweeps import SWEEP_FILE, run_sweep, write_sweep
from turncredit.section import Section
from turncredit.settings.synthetic import Sweep
from turncredit.stages.context import StageContext


class SweepSettings(Section):
    kind: str
    sweep: Sweep


def synthetic(settings: SweepSettings, context: StageContext, out: Path) -> None:
    """Train the toy's arms on every seed."""
    write_sweep(run_sweep(settings.kind, settings.sweep), out / SWEEP_FILE)
