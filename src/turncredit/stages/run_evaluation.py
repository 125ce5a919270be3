"""The stage that takes one evaluation out of a training run."""

import shutil
from pathlib import Path

from turncredit.episodes.storage import EPISODES_FILE
from turncredit.settings.sampling import SampleSettings
from turncredit.stages.context import StageContext
from turncredit.training.diagnostics import DIAGNOSTICS_FILE, KEPT_FILE


def run_evaluation(settings: SampleSettings, context: StageContext, out: Path) -> None:
    """Copy one checkpoint's held-out episodes out of a training run, into a folder of their own.

    `settings.policies` holds the checkpoint's name, such as `update10`.
    Reads the input folder `run`, the output of `training_run`. The input `benchmark` is only
    recorded, so that the episodes can be audited later.
    Writes `episodes.parquet` and, where the checkpoint has them, `training.json` (the update's
    statistics) and `kept.json` (how much of the update survived the sampler's rounding).
    """
    (name,) = settings.policies
    for file in (context.inputs["run"] / name).iterdir():
        if file.name in (EPISODES_FILE, DIAGNOSTICS_FILE, KEPT_FILE):
            shutil.copyfile(file, out / file.name)
