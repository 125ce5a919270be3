"""The workflow's own artifacts, for the cases that work on them."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from turncredit.pipeline import worker
from turncredit.pipeline.jobs import Job
from turncredit.pipeline.plan import Plan

from turncredit.store.artifact import Artifact, with_ancestors
from turncredit.store.uncommitted import store_checkout


def make_missing(plan: Plan, wanted: Iterable[Artifact]) -> None:
    """Untimed, and in another process, whose memory is not the case's."""
    missing = [artifact for artifact in with_ancestors(*wanted) if not artifact.path.is_dir()]
    with NamedTemporaryFile() as log:
        worker.prepare(missing, "cpu")
        if any(worker.side_by_side(Path(log.name), [(make, plan, missing)])[0]):
            sys.exit(worker.fault_in(log.read().decode()))


def make(plan: Plan, artifacts: Sequence[Artifact]) -> None:
    """As one job does. One that exists is made again."""
    place = worker.Workplace(
        {"scale": plan.study.run.scale}, store_checkout(plan.data, artifacts), "cpu", None
    )
    worker.make(Job("benchmark", tuple(artifacts)), artifacts, 1, place)
