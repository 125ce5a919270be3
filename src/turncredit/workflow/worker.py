"""Compute a job's outputs in worker processes, forked from one that has done the imports."""

import gc
import logging
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock, Thread
from typing import Any
from unittest.mock import patch

import psutil
from filelock import FileLock, Timeout

from turncredit.errors import InputError, exit_with_message
from turncredit.stages.context import StageContext
from turncredit.store.artifact import Artifact
from turncredit.store.atomic import STATE
from turncredit.store.keys import other_than
from turncredit.store.making import Store
from turncredit.store.record import RECORD_FILE
from turncredit.workflow.gpus import lease_gpu

log = logging.getLogger("turncredit.job")
PRELOAD = "TURNCREDIT_PRELOAD"
JOB_ENVIRONMENT = {
    # Sums depend on the number of threads. Cores are used by running processes side by side.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # glibc would hand each freed tensor back to the kernel, and fault the next one in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_TOP_PAD_": str(2**26),
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "PYTHONHASHSEED": "0",  # so that a set in a user's code has one order
    "PYTHONSAFEPATH": "1",  # so that a user's random.py hides no library
}
# An exit status can be read only once, and starting a process reads those of all that have ended.
_POLLING = Lock()


@dataclass(frozen=True)
class Order:
    """All that a job's worker processes are given: the outputs to make, and their resources."""

    label: str  # such as `train retail uniform`
    artifacts: Sequence[Artifact]
    log: Path
    threads: int
    made_since: float  # an artifact that was made before this time is made again
    overrides: Mapping[str, Any]
    git: Mapping[str, Any]
    device: str
    gpus: Sequence[str] | None  # of which each process takes one. None: it needs none
    vllm: Mapping[str, Any]
    frees_memory: bool  # after each artifact, since pretrained models would pile up

    def lacking(self) -> list[Artifact]:
        """Return the job's outputs that are still to be made."""
        return [artifact for artifact in self.artifacts if not self.is_made(artifact)]

    def is_made(self, artifact: Artifact) -> bool:
        """Return whether an output is in data/, and after a forced rerun, whether it is new."""
        if self.made_since and artifact.path.is_dir():
            return (artifact.path / RECORD_FILE).stat().st_mtime >= self.made_since
        return artifact.path.is_dir()


@dataclass(frozen=True)
class Failure:
    """The exit status of a worker process that failed, and the output that it was making."""

    status: int  # negative for a signal
    artifact: Artifact


def prepare(artifacts: Iterable[Artifact], device: str) -> None:
    """Start the process that workers are forked from, with the imports that these outputs need."""
    # A process that has touched CUDA cannot be forked, and some libraries do on import.
    modules = {module for artifact in artifacts for module in artifact.code if device == "cpu"}
    modules |= {"snakemake.cli"} & sys.modules.keys()  # each child imports its parent's script
    multiprocessing.set_forkserver_preload([f"{__package__}.preloaded"])
    with patch.dict(os.environ, JOB_ENVIRONMENT | {PRELOAD: " ".join(sorted(modules))}):
        multiprocessing.forkserver.ensure_running()


def make_all(order: Order) -> Failure | None:
    """Make a job's missing outputs, with up to one process for each of its threads.

    Each process takes the next output that no other is making. So two jobs that need the same
    outputs share the work, and wait for each other. Returns the first failure, or None.
    """
    while lacking := order.lacking():
        free = [artifact for artifact in lacking if not is_being_made(artifact)]
        if not free:
            time.sleep(0.1)
        elif failure := _run_processes(order, min(order.threads, len(free))):
            return failure
    return None


def is_being_made(artifact: Artifact) -> bool:
    """Return whether some process is making this output now, and so holds its lock."""
    with suppress(Timeout), _lock_of(artifact):
        return False
    return True


def _lock_of(artifact: Artifact) -> FileLock:
    return FileLock(STATE / "making" / artifact.path.name, blocking=False)


def _run_processes(order: Order, count: int) -> Failure | None:
    forks = multiprocessing.get_context("forkserver")
    positions = [forks.RawValue("i", 0) for _ in range(count)]  # of the artifact in progress
    threads = order.threads // count
    processes = [forks.Process(target=_work, args=(order, threads, at)) for at in positions]
    with _POLLING:
        for process in processes:
            process.start()
    for process in processes:
        wait([process.sentinel])
    with _POLLING:
        for process, position in zip(processes, positions, strict=True):
            if process.exitcode:
                return Failure(process.exitcode, order.artifacts[position.value])
    return None


@exit_with_message()
def _work(order: Order, threads: int, position: Any) -> None:
    """Run a worker process: make each output of the job that no other has made or is making.

    `position` is shared with the parent, and holds the index of the output in progress.
    """
    _become_a_worker(order)
    if order.gpus is not None:
        gpu = lease_gpu(order.gpus, while_needed=lambda: bool(order.lacking()))
        log.info("on GPU %s", gpu)
    _load_code(order.artifacts)
    run = {"overrides": order.overrides, "device": order.device, "threads": threads}
    store = Store(run, order.git)
    with ExitStack() as job_end:
        for number, artifact in enumerate(order.artifacts):
            position.value, started = number, time.monotonic()
            with ExitStack() as held:
                try:
                    held.enter_context(_lock_of(artifact))
                except Timeout:
                    continue
                if order.is_made(artifact):
                    continue
                log.info("making %s", artifact.path)
                scratch = held.enter_context(store.scratch(artifact))
                logs = order.log.with_suffix("") / artifact.path.name
                where = (order.device, threads, order.vllm, job_end, logs)
                context = StageContext(artifact.inputs, scratch, *where)
                store.create(artifact, partial(fill, artifact, context), context.notes, again=True)
            log.info("made %s in %.1f s", artifact.path, time.monotonic() - started)
            if order.frees_memory:
                gc.collect()


def fill(artifact: Artifact, context: StageContext, out: Path) -> None:
    """Call the function that makes `artifact`, with its settings, to write its files into `out`."""
    resolve_name(artifact.maker)(artifact.schema.model_validate(artifact.settings), context, out)


def _load_code(artifacts: Iterable[Artifact]) -> None:
    """Import the modules that make these outputs, and refuse any edited since they were hashed."""
    code = {module: digest for artifact in artifacts for module, digest in artifact.code.items()}
    for module in code:
        import_module(module)
    if edited := other_than(code):
        file = sys.modules[edited[0]].__file__
        raise InputError(f"{file}: edited while this run started. Run the same command again.")


def _become_a_worker(order: Order) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback from every job
    Thread(target=_end_with_snakemake, daemon=True).start()
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]
    with order.log.open("ab") as stream:
        os.dup2(stream.fileno(), sys.stdout.fileno())
        os.dup2(stream.fileno(), sys.stderr.fileno())
    pattern = f"%(asctime)s %(levelname)s {order.label}: %(message)s"
    logging.basicConfig(format=pattern, datefmt="%X", force=True)
    logging.getLogger("turncredit").setLevel(logging.INFO)


def _end_with_snakemake() -> None:
    """Wait until Snakemake is gone, and then kill this process and all that it has started."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    this = psutil.Process()
    for process in (*this.children(recursive=True), this):
        with suppress(psutil.NoSuchProcess):
            process.kill()
