"""The threads and resources of the rules that load a model, on this machine or on a cluster."""

from typing import Any

from turncredit.workflow.gpus import gpu_ids
from turncredit.workflow.job import Job
from turncredit.workflow.run import Run

_LIGHT_MEMORY_MB = 4000


class JobResources:
    """The functions that Snakemake calls to get one job's threads and resources."""

    def __init__(self, run: Run) -> None:
        self._run, self._workflow = run, run.workflow

    def all_processes(self, wildcards: Any) -> int:
        """Return how many seeds can be made side by side: one on each core, or on each GPU."""
        settings = self._run.project.study(wildcards).run
        seeds = len(self._run.project.comparison(wildcards).experiment.seeds)
        if not (self._workflow.local_exec and self._workflow.is_main_process):
            return 1 if settings.device == "cuda" else min(seeds, settings.job_cores)
        if settings.device == "cuda":
            return min(seeds, len(gpu_ids(settings.gpus)) or 1)
        return min(seeds, self._workflow.resource_settings.cores or 1)

    def share_of_processes(self, wildcards: Any) -> int:
        """Return how many processes one arm's job gets, given that all arms run side by side."""
        arms = self._run.project.comparison(wildcards).arms
        return max(1, self.all_processes(wildcards) // len(arms))

    def warm_start_threads(self, wildcards: Any) -> int:
        """Return a thread for each tiny base model that an experiment trains, and at least two."""
        return max(2, len(self._run.project.comparison(wildcards).experiment.by_warm_start()))

    def gpu(self, wildcards: Any, rulename: str) -> int:
        """Return the GPUs to ask of a cluster: 1, or 0 if the job needs none or is cached."""
        job = self._job_with_model(wildcards, rulename)
        return int(bool(job and job.needs_gpu))

    def mem_mb(self, wildcards: Any, rulename: str) -> int:
        """Return the memory to ask of a cluster."""
        job = self._job_with_model(wildcards, rulename)
        return job.study.run.job_memory_mb if job else _LIGHT_MEMORY_MB

    def cpus_per_task(self, wildcards: Any, rulename: str, threads: int) -> int:
        """Return the cores to ask of a cluster. A vLLM server has processes of its own."""
        job = self._job_with_model(wildcards, rulename)
        return max(threads, job.study.run.job_cores) if job else threads

    def runtime(self, wildcards: Any) -> int:
        """Return the minutes to ask of a cluster."""
        return self._run.project.study(wildcards).run.job_minutes

    def slurm_partition(
        self, wildcards: Any, input: Any, attempt: int, threads: int, rulename: str
    ) -> Any:
        """Return the profile's `gpu_partition` for a job on a GPU, or else `slurm_partition`."""
        defaults = self._workflow.resource_settings.default_resources or {}
        on_gpu = "gpu_partition" in defaults and self.gpu(wildcards, rulename)
        chosen = defaults.get("gpu_partition" if on_gpu else "slurm_partition")
        job = {"input": input, "attempt": attempt, "threads": threads, "rulename": rulename}
        return (
            chosen and chosen.evaluate(wildcards, async_run=self._workflow.async_run, **job).value
        )

    def _job_with_model(self, wildcards: Any, rule: str) -> Job | None:
        """Return the planned job of this rule and wildcards, if it has work that loads a model."""
        named = (rule, dict(wildcards.items()))
        job = next((job for job in self._run.jobs if (job.rule, job.wildcards) == named), None)
        return job if job and job.loads_model and job.due else None
