"""The stage that takes one evaluation out of a training run."""

import shutil
from pathlib import Path

from turncredit.episodes.storage import EPISODES_FILE
from turncredit.settings.sampling import SampleSettings
from turncredit.stages.context import StageContext
from turncredit.training.diagnostics import DIAGNOSTICS_FILE, KEPT_FILE


def run_evaluation(settings: SampleSettings, context: StageContext, out: Path) -> None:
    """Copy one checkpoint's held-out episodes out of a training run, into a folder of their own.

    `settings` are those of the evaluation, and their one policy names it, such as `update10`.
    Reads `run`, the output of `training_run`. The input `benchmark` is there for audits.
    Writes `episodes.parquet`, and `training.json` and `kept.json` where the checkpoint has them.
    """
    (name,) = settings.policies
    for file in (context.inputs["run"] / name).iterdir():
        if file.name in (EPISODES_FILE, DIAGNOSTICS_FILE, KEPT_FILE):
            shutil.copyfile(file, out / file.name)
