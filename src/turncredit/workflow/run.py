"""One call of Snakemake: what happens before its first job, in each job, and after its last."""

import os
import re
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any

from turncredit.errors import InputError, exit_with_message
from turncredit.results.target import target_named
from turncredit.settings.study import load_study
from turncredit.store.atomic import sole_writer
from turncredit.store.inventory import DATA, RESULTS, remove_leftovers
from turncredit.store.making import require_one_version
from turncredit.store.uncommitted import store_checkout
from turncredit.workflow import worker
from turncredit.workflow.forecast import causes_in, forecast, plan_jobs
from turncredit.workflow.gpus import gpu_ids
from turncredit.workflow.job import Job, Outputs
from turncredit.workflow.links import links_in, remove_broken_outputs, stamp_for, write_links
from turncredit.workflow.progress import Progress
from turncredit.workflow.project import Project
from turncredit.workflow.publish import outdated_copies, publish, require_distinct_names
from turncredit.workflow.status import PLAN_VARIABLE, Plan, last_plan_file
from turncredit.workflow.terminal import JobFailed, follow_snakemake, say

_WARNING = re.compile(r"^[\d:]+ WARNING ([^\n]*)", re.MULTILINE)
_LINES_OF_A_FAULT = 40
_STILL_STANDS = f"What is in {RESULTS}/ is from before your last edit."


class Run:
    """One call of Snakemake, whose hooks and rules call these methods to run jobs and report.

    It reads which jobs Snakemake has scheduled, and schedules none itself.
    """

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self.workflow, self.jobs = workflow, list[Job]()
        self._outdated: dict[str, list[Path]] = {}  # copies in results/, by target
        self._unchecked: set[Path] = set()  # outputs for which a user's scheme has yet to run
        self._progress: Progress | None = None
        self._held, self._lock = ExitStack(), RLock()  # the first holds the study's lock for good
        self._check_flags_once = cache(self._check_flags)
        with exit_with_message():
            self.project = self._read_config(config)
        if workflow.is_main_process:
            remove_broken_outputs()
            follow_snakemake(workflow, on_dry_run=self._dry_run)

    @exit_with_message()
    def stamp(self, outputs: Sequence[str]) -> str:
        """Return an input file that has the job with these outputs run whenever one is missing."""
        self._check_flags_once()  # they are not yet known while the Snakefile is read
        return str(stamp_for(outputs, may_renew=self.workflow.is_main_process))

    @exit_with_message()
    def start(self) -> None:
        """Before the first job: lock data/, print what will be made, and look for obstacles."""
        with self._lock:
            if self._progress is not None:
                return
            self._held.enter_context(sole_writer())
            if not self.workflow.touch:
                self._plan()
                self._prepare()
            self._progress = Progress(self.jobs, self._side_by_side())

    def job(
        self,
        rule: str,
        input: Any,
        output: Any,
        params: Any,
        wildcards: Any,
        threads: int,
        log: Any,
    ) -> None:
        """Run one Snakemake job: compute the outputs that data/ lacks, and link to them all."""
        if self.workflow.is_main_process:
            self.start()  # in case of --no-hooks
        with self.reporting_faults():
            job = self.project.job(rule, wildcards, params, input, output, Outputs())
            plan = Plan.read(last_plan_file(job.study.run.scale))
            links = {name: path.as_posix() for name, path in job.links.items()}
            if plan.links.get(str(job.output), links) != links:
                raise InputError(f"{job.output}: edited during this run. Run the command again.")
            job.is_forced = str(job.output) in plan.forced
            if job.due:
                self._make(job, plan, threads, Path(log[0]))
            if copies := list(map(Path, output[1:])):
                self._withdraw_outdated()
                publish(job.first.path, copies)
            write_links(job.output, job.links)
        self._unchecked.discard(job.output)
        if not self._unchecked:
            self._withdraw_outdated()

    def finish(self, succeeded: bool) -> None:
        """End the progress line, and show the new results."""
        if self._progress:
            self._progress.stop()
        if self._outdated:
            say(_STILL_STANDS)
        for job in self.jobs if succeeded else ():
            if job.code["keys"] == "target" and (show := target_named(job.first.stage).show):
                show(RESULTS)
        with suppress(InputError):
            if load_study(Path("config"), self.project.overrides) == self.project.default:
                return
        say(f"config/ was edited during this run. {_STILL_STANDS} Run the same command again.")

    @contextmanager
    def reporting_faults(self) -> Iterator[None]:
        """Turn bad input in a job into one message, and a failure without a traceback."""
        try:
            with exit_with_message():
                yield
        except SystemExit:
            raise JobFailed from None

    def hide_progress(self) -> None:
        """Stop drawing the progress line, which would hide a question."""
        if self._progress:
            self._progress.hide()

    def _check_flags(self) -> None:
        """Refuse those of Snakemake's flags that would break a run, and lift its limit on jobs."""
        workflow = self.workflow
        triggers = {trigger.name for trigger in workflow.dag_settings.rerun_triggers}
        if not {"PARAMS", "INPUT", "MTIME"} <= triggers:
            raise InputError(
                "--rerun-triggers: without mtime, params and input, an edit would leave old "
                "numbers standing. If profiles/default/profile.yaml sets it, run "
                "`turncredit upgrade`"
            )
        if not (workflow.is_main_process and workflow.execution_settings):  # --dag has none
            return
        if workflow.non_local_exec and workflow.execution_settings.no_hooks:
            raise InputError("--no-hooks: a cluster's jobs need the plan that `onstart` writes")
        if workflow.local_exec:
            # Under the default limit of 100 jobs a second, which no flag turns off, each finished
            # job leaves a timer that wakes the scheduler every second. That soon takes a core.
            workflow.scheduling_settings.max_jobs_per_timespan = None

    def _read_config(self, config: dict[str, Any]) -> Project:
        try:
            project = Project(config)
            require_distinct_names(project.default)
        except InputError as error:
            has_results = any(RESULTS.glob("*.csv"))
            raise InputError(f"{error}\n{_STILL_STANDS}" if has_results else str(error)) from error
        return project

    def _plan(self) -> None:
        asked = self.workflow.dag_settings
        forced = {*map(str, asked.forcerun), *(asked.targets if asked.forcetargets else ())}
        scheduled = list(self.workflow.dag.needrun_jobs())
        self.jobs = plan_jobs(self.project, scheduled)
        named = {job.output[0] for job in scheduled if forced & {job.name, *job.output}}
        for job in self.jobs:
            job.is_forced = asked.forceall or str(job.output) in named
        if self.jobs and PLAN_VARIABLE not in os.environ:
            say(forecast(self.jobs))

    @exit_with_message()
    def _dry_run(self) -> None:
        self._plan()
        if PLAN_VARIABLE in os.environ:
            _plan_of(self.jobs, with_causes=True).write(Path(os.environ[PLAN_VARIABLE]))
        elif "preflight" in self.workflow.dag_settings.targets:
            self._preflight()

    def _prepare(self) -> None:
        due = [job for job in self.jobs if job.due]
        artifacts = [artifact for job in due for artifact in job.due]
        targets = set(self.workflow.dag_settings.targets)
        # A miniature on a CPU needs nothing that could be missing.
        if "preflight" in targets or any(
            j.needs_gpu or j.uses_vllm or j.is_pretrained for j in due
        ):
            self._preflight()
        if targets == {"preflight"}:
            sys.exit()
        require_one_version(artifacts)
        local = artifacts if self.workflow.local_exec else []
        worker.prepare(local, self.project.default.run.device)
        for scale in {job.study.run.scale for job in self.jobs}:
            remove_leftovers(DATA / scale)
            jobs = [job for job in self.jobs if job.study.run.scale == scale]
            made = [artifact for job in jobs for artifact in job.due]
            git = store_checkout(DATA / scale, made) if made else {}
            _plan_of(jobs, git=git, started=time.time()).write(last_plan_file(scale))
        # So that a fault in a user's scheme is found before any table is removed.
        self._unchecked = {job.output for job in due if job.runs_users_scheme}
        self._outdated = outdated_copies(self.jobs)
        if not self._unchecked:
            self._withdraw_outdated()

    def _preflight(self) -> None:
        from turncredit.workflow.preflight import preflight  # slow to import, and rarely needed

        with_snapshot = bool({"snapshot", "reference"} & set(self.workflow.dag_settings.targets))
        found = preflight(self.project.default, self.jobs, self.workflow.local_exec, with_snapshot)
        say(str(found))
        if found.missing:
            raise InputError("the preflight found something missing, so no job was started")

    def _withdraw_outdated(self) -> None:
        """Remove outdated files from results/, so that none stands if the run fails."""
        with self._lock:
            outdated, self._outdated = self._outdated, {}
            for copy in (copy for copies in outdated.values() for copy in copies):
                copy.unlink(missing_ok=True)
        if outdated:
            say(f"Removed the outdated {', '.join(outdated)} from {RESULTS}/.")

    def _side_by_side(self) -> int:
        if not self.workflow.local_exec:
            return max(1, min(len(self.jobs), self.workflow.nodes))
        if any(job.needs_gpu for job in self.jobs):
            return len(gpu_ids(self.project.default.run.gpus)) or 1
        return int(self.workflow.cores)

    def _make(self, job: Job, plan: Plan, threads: int, log: Path) -> None:
        settings = job.study.run
        if not self.workflow.is_main_process:
            worker.prepare(job.due, settings.device)
        log.write_text("")
        order = worker.Order(
            label=job.label,
            artifacts=job.due,
            log=log,
            threads=threads,
            made_since=plan.started if job.is_forced else 0,
            overrides=self.project.overrides | {"scale": settings.scale},
            git=plan.git,
            device=settings.device,
            gpus=gpu_ids(settings.gpus) if job.needs_gpu else None,
            vllm=job.experiment.vllm.model_dump() if job.experiment else {},
            frees_memory=job.loads_model and job.is_pretrained,
        )
        failure = worker.make_all(order)
        printed = log.read_text("utf-8", "replace")
        for warning in _WARNING.findall(printed):
            say(f"warning: {warning}")
        if failure:
            say(_fault(job, failure, printed, log))
            raise JobFailed


def _plan_of(jobs: Sequence[Job], with_causes: bool = False, **fields: Any) -> Plan:
    links = {str(j.output): {name: p.as_posix() for name, p in j.links.items()} for j in jobs}
    causes = []
    for job in jobs if with_causes else ():
        changed = set(job.links.values()) - set(links_in(job.output).values())
        found = (cause for cause in causes_in(job, changed) if ":" in cause or "edited" in cause)
        causes += [f"{job.label}: {cause}" for cause in found]
    return Plan(links, causes, [str(job.output) for job in jobs if job.is_forced], **fields)


def _fault(job: Job, failure: worker.Failure, printed: str, log: Path) -> str:
    """Return the last message or traceback that a job printed, or the signal that ended it."""
    if failure.status == -signal.SIGINT:
        return "Interrupted. The same command goes on from here."
    where = f"{job.label}, {failure.artifact.stem.name}"
    lines = printed.splitlines()
    starts = [n for n, line in enumerate(lines) if line.startswith(("error: ", "Traceback"))]
    if failure.status < 0:
        name = signal.Signals(-failure.status).name
        hint = ", which often means that memory ran out" if name == "SIGKILL" else ""
        fault = f"error: {where}: ended by {name}{hint}."
    elif starts:
        fault = "\n".join(lines[starts[-1] :][-_LINES_OF_A_FAULT:])
    else:
        fault = f"error: {where}: ended with the status {failure.status}."
    return f"{fault}\nThat was in {where}. Its log is {log}."
