"""Run one job: `python -m turncredit.workflow.job MANIFEST THREADS OVERRIDES`.

The job plans the study again and looks itself up. So if the code or the settings have changed
since Snakemake planned it, it stops, and new code never writes under an old key.
"""

import gc
import json
import logging
import os
import sys
import time
from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from turncredit.errors import InputError
from turncredit.provenance.atomic import write_atomically
from turncredit.provenance.store import Store
from turncredit.settings.study import load_study
from turncredit.stages.recipe import Recipe
from turncredit.versioned_json import to_json
from turncredit.workflow.plan import Plan

log = logging.getLogger("turncredit.job")

_ENVIRONMENT = {
    # Sums depend on the number of threads. Cores are used by running jobs side by side.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


def run_job(manifest: Path, threads: int, overrides: Mapping[str, Any]) -> None:
    plan = Plan(load_study(Path("config"), overrides))
    job, device = plan.job(manifest), plan.study.run.device
    store = Store({"overrides": overrides, "device": device, "threads": threads})
    for done, artifact in enumerate(job.artifacts, start=1):
        if artifact.path.exists():
            continue
        started = time.monotonic()
        stage = _import_stage(artifact.stage)
        inputs = {name: needed.path for name, needed in artifact.inputs.items()}
        store.create(
            artifact, partial(stage.make, Recipe(artifact.settings, inputs, device, threads))
        )
        seconds = time.monotonic() - started
        log.info("%d of %d, %s, %.1f s", done, len(job.artifacts), artifact.path.name, seconds)
    listing = {"artifacts": [artifact.path.as_posix() for artifact in job.artifacts]}
    write_atomically(manifest, to_json(listing, "manifest/1"))


@cache
def _import_stage(name: str) -> ModuleType:
    # Collecting garbage among torch's long-lived objects is a third of a job's start-up and exit.
    gc.disable()
    try:
        return import_module(f"turncredit.stages.{name}")
    finally:
        gc.freeze()
        gc.enable()


def main(manifest: Path, threads: int, overrides: Mapping[str, Any]) -> None:
    os.environ.update(_ENVIRONMENT)
    label = f"{manifest.parent.name} {manifest.stem.rpartition('-')[0]}"
    logging.basicConfig(format=f"%(asctime)s {label}: %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("turncredit").setLevel(logging.INFO)
    try:
        run_job(manifest, threads, overrides)
    except InputError as error:
        log.error("error: %s", error)
        sys.exit(2)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3]))
