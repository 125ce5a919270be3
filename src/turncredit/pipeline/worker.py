"""Make artifacts in processes of their own, forked from one that has paid for the imports."""

import gc
import logging
import multiprocessing
import multiprocessing.forkserver
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import Any
from unittest.mock import patch

from turncredit.errors import InputError, exit_with_message
from turncredit.pipeline.gpus import gpu_ids, lease_gpu
from turncredit.pipeline.jobs import Job
from turncredit.pipeline.twins import from_twin
from turncredit.stages.context import StageContext
from turncredit.store.artifact import Artifact
from turncredit.store.keys import other_than
from turncredit.store.making import Store

log = logging.getLogger("turncredit.job")
PRELOAD = "TURNCREDIT_PRELOAD"
_LINES_OF_A_FAULT = 40
# A status can be read only once, and starting a process reads those of all that have ended.
_POLLING = Lock()
_RSS_UNITS_A_MB = 2**20 if sys.platform == "darwin" else 2**10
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


@dataclass(frozen=True)
class Workplace:
    """What all of a run's jobs are told."""

    overrides: Mapping[str, Any]
    git: Mapping[str, Any]
    device: str
    gpus: Sequence[str] | None


def prepare(artifacts: Iterable[Artifact], device: str) -> None:
    """Start the process that jobs are forked from, and have it import what these will need."""
    # A process that has touched CUDA cannot be forked, and some libraries do on import.
    modules = {m for a in artifacts if device == "cpu" for m in a.code}
    modules |= {"snakemake.cli"} & sys.modules.keys()  # each child imports its parent's script
    multiprocessing.set_forkserver_preload([f"{__package__}.preloaded"])
    with patch.dict(os.environ, JOB_ENVIRONMENT | {PRELOAD: " ".join(sorted(modules))}):
        multiprocessing.forkserver.ensure_running()


def side_by_side(output: Path, work: Iterable[Sequence[Any]]) -> tuple[list[int | None], list[Any]]:
    """Call each function on its arguments in a new process, which prints to the end of `output`.

    It returns their exit statuses, and for each its peak memory in MB and its processor's seconds.
    """
    context, processes, usages = multiprocessing.get_context("forkserver"), [], []
    with _POLLING:
        for call in work:
            usages.append(context.RawArray("d", 2))
            processes.append(context.Process(target=_as_a_job, args=(output, usages[-1], *call)))
            processes[-1].start()
    for process in processes:
        wait([process.sentinel])
    with _POLLING:
        return [process.exitcode for process in processes], usages


def make(job: Job, artifacts: Sequence[Artifact], threads: int, place: Workplace) -> None:
    """Make these of the job's artifacts. One that exists is made again."""
    if job.needs_gpu:
        log.info("on GPU %s", lease_gpu(gpu_ids(place.gpus)))
    run = {"overrides": place.overrides, "device": place.device, "threads": threads}
    store, vllm = Store(run, place.git), job.experiment.vllm.model_dump() if job.experiment else {}
    load_code(artifacts)
    with ExitStack() as job_end:
        for number, artifact in enumerate(artifacts, start=1):
            started = time.monotonic()
            _label_log(f"{job.rule} {artifact.subject}")
            inputs = {name: needed.path for name, needed in artifact.inputs.items()}
            with store.scratch(artifact) as scratch:
                context = StageContext(inputs, scratch, place.device, threads, vllm, job_end)
                filler = from_twin(artifact) or partial(fill, artifact, context)
                store.create(artifact, filler, context.notes, again=True)
            if job.loads_model and job.is_pretrained:
                gc.collect()  # models in reference cycles would pile up with the seeds
            seconds = time.monotonic() - started
            log.info("%d of %d, %s, %.1f s", number, len(artifacts), artifact.path.name, seconds)


def fill(artifact: Artifact, context: StageContext, out: Path) -> None:
    """Run the artifact's stage, on the very settings that its key holds."""
    resolve_name(artifact.maker)(artifact.schema.model_validate(artifact.settings), context, out)


def load_code(artifacts: Iterable[Artifact]) -> None:
    """Import all that the keys cover, and then check it, so that no later edit can slip in."""
    code = {module: digest for artifact in artifacts for module, digest in artifact.code.items()}
    for module in code:
        import_module(module)
    for module in other_than(code):
        raise InputError(
            f"{sys.modules[module].__file__}: edited while this run started. Run the same command "
            "again."
        )


def fault_in(output: str) -> str:
    """The last message or traceback in what a job printed."""
    lines = output.splitlines()
    starts = [n for n, line in enumerate(lines) if line.startswith(("error: ", "Traceback"))]
    return "\n".join(lines[starts[-1] :][-_LINES_OF_A_FAULT:] if starts else [])


def _as_a_job(output: Path, usage: Any, work: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback from every job
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]
    with output.open("ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
    _label_log("job")
    with exit_with_message():
        work(*arguments)
    used = resource.getrusage(resource.RUSAGE_SELF)
    usage[:] = used.ru_maxrss / _RSS_UNITS_A_MB, used.ru_utime + used.ru_stime


def _label_log(label: str) -> None:
    pattern = f"%(asctime)s %(levelname)s {label}: %(message)s"
    logging.basicConfig(format=pattern, datefmt="%X", force=True)
    logging.getLogger("turncredit").setLevel(logging.INFO)
