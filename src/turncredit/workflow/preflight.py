"""Find what a run lacks and what it will cost, before any long job starts."""

import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from turncredit.errors import InputError
from turncredit.policies.hub import bytes_to_fetch, cache_folder, model_config
from turncredit.policies.vllm_client import VllmClient
from turncredit.settings.experiment import Experiment
from turncredit.settings.model import ModelSettings
from turncredit.settings.study import Study
from turncredit.settings.vllm import VllmSettings
from turncredit.statistics.power import POWER, detectable_effect
from turncredit.store.dvc import run_dvc
from turncredit.store.inventory import DATA
from turncredit.training.footprint import SHAPES, Shape
from turncredit.wording import counted
from turncredit.workflow.estimate import Work, loads_in, paper_noise, work_for
from turncredit.workflow.gpu_memory import card_bytes
from turncredit.workflow.gpus import gpu_ids, least_of_gpus
from turncredit.workflow.job import Job

_CUDA_CHECK = "import sys, torch; sys.exit(not torch.cuda.is_available())"
_VLLM_CHECK = "import importlib.util as u, sys; sys.exit(not u.find_spec('vllm'))"
_HEADER_CHECK = "import sysconfig as s; open(s.get_path('include', 'posix_prefix') + '/Python.h')"
_REMEDIES = {  # by whether it is an update that does not fit
    True: "Set `update.gradient_checkpointing`, lower `update.max_tokens` and "
    "`update.micro_batch_tokens`, or take a smaller `model`, as scale=gpu24 does",
    False: "Lower `sampling.max_episode_tokens`, or on torch `sampling.batch_episodes`, or take a "
    "smaller `model`, as scale=gpu24 does",
}
_FIRST_WITH_BFLOAT16 = 8.0  # of CUDA's compute capabilities


@dataclass(frozen=True)
class Preflight:
    """What a check before a run found, as lines of text: estimated costs, and what is missing."""

    estimates: list[str]
    missing: list[str]

    def __str__(self) -> str:
        findings = [f"MISSING {line}" for line in self.missing] or ["Nothing is missing."]
        return "\n".join(["Preflight:", *(f"  {line}" for line in (*self.estimates, *findings))])


class _Ahead:
    """The estimated work of the jobs still to run, by experiment, and the sizes of their models."""

    def __init__(self, study: Study, jobs: Sequence[Job]) -> None:
        self.experiments: dict[str, Experiment] = {}
        self.jobs: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            if job.experiment:
                self.experiments[job.wildcards["experiment"]] = job.experiment
                self.jobs[job.wildcards["experiment"]].append(job)
        self.models = study.run.models
        used = {n for e in self.experiments.values() for n in (e.model, e.user_model) if n}
        self.shapes = {name: _shape_of(self.models[name]) for name in used}
        self.work = {name: sum(map(self._work, own), Work()) for name, own in self.jobs.items()}

    def billions(self, experiment: Experiment) -> float | None:
        """Return the billions of parameters in an experiment's model, if that is known."""
        if not experiment.model:
            return 0.0
        shape = self.shapes[experiment.model]
        return shape.parameters / 1e9 if shape else self.models[experiment.model].billions

    def need(self, job: Job) -> float | None:
        """Return the memory of the smallest GPU that can run a job, if that is known."""
        return card_bytes(job, job.experiment, self.shapes) if job.experiment else 0

    def peak(self, jobs: Sequence[Job]) -> float | None:
        """Return the most GPU memory that any of these jobs needs. None unless all are known."""
        known = [need for job in jobs if (need := self.need(job)) is not None]
        return max(known, default=0) if len(known) == len(jobs) else None

    def _work(self, job: Job) -> Work:
        experiment = job.experiment
        assert experiment is not None
        size = self.billions(experiment) or 0.0, self.shapes.get(experiment.model or "")
        start = Work(gpu_jobs=job.needs_gpu, loads=loads_in(job))
        return sum((work_for(artifact, experiment, *size) for artifact in job.due), start)


def preflight(
    study: Study, jobs: Sequence[Job], on_this_machine: bool, with_snapshot: bool = False
) -> Preflight:
    """Estimate what these jobs will cost, and list what this machine lacks for them."""
    jobs = _without_repeats(jobs)
    ahead, on_gpu = _Ahead(study, jobs), any(job.needs_gpu for job in jobs)
    missing: list[str] = []
    card = free = None
    if on_this_machine and on_gpu:
        ids = gpu_ids(study.run.gpus)
        card, free = (_bytes_of_gpus(field, ids) for field in ("memory.total", "memory.free"))
        missing += _missing_gpu(ids, ahead)
        missing += _missing_memory(ahead, card, free) if card else ()
    missing += _missing_vllm(jobs, on_this_machine and on_gpu)
    downloads = 0
    for model in (a.settings for job in jobs if job.rule == "model" for a in job.due):
        try:
            downloads += bytes_to_fetch(model["name"], model["revision"])
        except InputError as error:
            missing.append(f"model access: {error}")

    total, peak = sum(ahead.work.values(), Work()), ahead.peak(jobs)
    is_sized = all(ahead.billions(each) is not None for each in ahead.experiments.values())
    card = (card or peak) if on_gpu else None
    estimates = [_estimate(ahead, name, card, on_gpu) for name in ahead.experiments]
    if on_gpu:
        hours = "an unknown number of hours"
        if card and is_sized:
            hours = f"about {total.hours(card):.1f} hours on cards of {card / 1e9:.0f} GB"
        memory = f"needs {peak / 1e9:.1f} GB" if peak else "of memory is unknown"
        estimates.append(
            f"GPU: {hours}, in {counted(total.gpu_jobs, 'job')} with "
            f"{counted(total.loads, 'model load')}. The peak {memory}."
        )
        if on_this_machine and free is None:
            estimates.append("The GPU's free memory was not checked: nvidia-smi does not give it.")
    stored = total.stored_bytes
    estimates += [
        f"Disk: {(2 * stored + downloads) / 1e9:.1f} GB, for {stored / 1e9:.1f} GB of artifacts, "
        f"DVC's copy of them, and {downloads / 1e9:.1f} GB of reachable models to fetch."
        if is_sized
        else "Disk: unknown, without each model's `billions`.",
        f"All are rough. Effects are for {POWER:.0%} power, if seeds vary as the paper's do.",
    ]
    needs = [(DATA, stored), (cache_folder(), downloads)]
    if short := list(_short_disks(needs)):
        missing += (
            f"disk: {s}. Move the study to a larger one, or set HF_HUB_CACHE" for s in short
        )
    for lack in () if short else _short_disks([*needs, (_dvc_cache(), stored)]):
        lack = f"room for DVC's copy: {lack}. `dvc cache dir FOLDER` moves it"
        if with_snapshot:
            missing.append(lack)
        else:
            estimates.append(f"The run fits, but a snapshot would lack {lack}.")
    return Preflight(estimates, missing)


def _without_repeats(jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs that have work to do, leaving a shared output to the first that needs it.

    A cost estimate then counts no output twice.
    """
    seen: set[Path] = set()
    kept = []
    for job in jobs:
        if due := {str(a.path): a for a in job.due if a.path not in seen}:
            kept.append(replace(job, artifacts=due))
            seen.update(artifact.path for artifact in due.values())
    return kept


def _shape_of(model: ModelSettings) -> Shape | None:
    if model.revision and model.name in SHAPES:
        return SHAPES[model.name]
    return Shape.of(model_config(model.name, model.revision))


def _estimate(ahead: _Ahead, name: str, card: float | None, on_gpu: bool) -> str:
    experiment, work = ahead.experiments[name], ahead.work[name]
    costs = [f"{work.sampled_tokens / 1e6:.2g}M tokens to sample"]
    costs.append(f"{work.trained_tokens / 1e6:.3g}M to train on")
    if ahead.billions(experiment) is None:
        costs.append("and no hours or bytes without the model's `billions`")
    elif on_gpu:
        peak = ahead.peak(ahead.jobs[name])
        costs.append(f"{peak / 1e9:.0f} GB at the peak" if peak else "no estimate of memory")
        costs.append(f"{work.hours(card):.1f} GPU hours" if card else "no estimate of hours")
    effect = detectable_effect(paper_noise(experiment), len(experiment.seeds))
    power = "no interval" if effect is None else f"effects from {effect:.3f}"
    return f"{name}: {', '.join(costs)}; {counted(len(experiment.seeds), 'seed')}, so {power}"


def _missing_gpu(ids: Sequence[str], ahead: _Ahead) -> Iterator[str]:
    if not ids:
        yield "a GPU: `device` is cuda, but neither CUDA_VISIBLE_DEVICES nor nvidia-smi lists one"
        return
    if not _succeeds(sys.executable, _CUDA_CHECK):
        yield "a GPU: PyTorch cannot use it. Is this its CPU build, or the driver too old?"
    is_old = (least_of_gpus("compute_cap", ids) or _FIRST_WITH_BFLOAT16) < _FIRST_WITH_BFLOAT16
    if is_old and any(each.precision == "bfloat16" for each in ahead.experiments.values()):
        yield "bfloat16, which this GPU is too old for. Set precision=float16"


def _bytes_of_gpus(field: str, ids: Sequence[str]) -> float | None:
    mebibytes = least_of_gpus(field, ids)
    return None if mebibytes is None else mebibytes * 2**20


def _missing_memory(ahead: _Ahead, card: float, free: float | None) -> Iterator[str]:
    for name, jobs in ahead.jobs.items():
        for doing, is_update in (("an update", True), ("sampling", False)):
            alike = (j for j in jobs if j.needs_gpu and j.rule.startswith("train") == is_update)
            job = max(alike, key=lambda job: ahead.need(job) or 0, default=None)
            if not (job and job.experiment):
                continue
            need = ahead.need(job) or 0
            # vLLM takes its share of the card at the start, whatever the model needs.
            taken = job.experiment.vllm.memory * card if job.uses_vllm else need
            if need > card:
                yield (
                    f"GPU memory: in {name}, {doing} needs {need / 1e9:.1f} GB, and the card has "
                    f"{card / 1e9:.1f}. {_REMEDIES[is_update]}"
                )
            elif free is not None and taken > free:
                share = ", lower `vllm.memory`" if job.uses_vllm else ""
                yield (
                    f"free GPU memory: in {name}, {doing} takes {taken / 1e9:.1f} GB, and only "
                    f"{free / 1e9:.1f} of {card / 1e9:.1f} are free. End what else uses the "
                    f"card{share}, or name idle ones under `gpus`"
                )


def _missing_vllm(jobs: Sequence[Job], on_a_gpu_here: bool) -> Iterator[str]:
    interpreters: set[str] = set()
    servers: dict[str, VllmSettings] = {}
    for job in jobs:
        if job.experiment and job.uses_vllm:
            settings = job.experiment.vllm
            urls = job.experiment.vllm_servers
            servers |= {url: settings for url in urls if url}
            interpreters |= {settings.interpreter()} if None in urls else set()
    for python in interpreters:
        if not _succeeds(python, _VLLM_CHECK):
            advice = "Run `make vllm`, install turncredit[vllm], or set `vllm.python`"
            yield f"vLLM: {python} cannot import it. {advice}"
        elif on_a_gpu_here:
            if not _succeeds(python, f"import vllm; {_CUDA_CHECK}"):
                yield f"vLLM: under {python} it fails to import, or to use the GPU"
            if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
                yield "a C compiler, with which vLLM builds its kernels"
        if on_a_gpu_here and _succeeds(python, "") and not _succeeds(python, _HEADER_CHECK):
            yield f"Python.h for {python}, which vLLM's kernels include. Install python3-dev"
    for url, settings in servers.items():
        if not VllmClient(url, settings, api_key=None).is_up():
            yield f"vLLM: no server answers at {url}"


def _dvc_cache() -> Path:
    with suppress(InputError):
        return Path(run_dvc("cache", "dir"))
    return Path(".dvc", "cache")


def _short_disks(needs: Sequence[tuple[Path, float]]) -> Iterator[str]:
    by_disk: dict[int, tuple[Path, float]] = {}
    for path, size in needs:
        place = next(p for p in (path.absolute(), *path.absolute().parents) if p.exists())
        first, earlier = by_disk.get(place.stat().st_dev, (place, 0.0))
        by_disk[place.stat().st_dev] = first, earlier + size
    for place, size in by_disk.values():
        if size > (free := shutil.disk_usage(place).free):
            yield f"{place} has {free / 1e9:.1f} GB free, of {size / 1e9:.1f} needed"


def _succeeds(python: str, code: str) -> bool:
    try:
        return subprocess.run([python, "-c", code], capture_output=True).returncode == 0
    except OSError:
        return False
