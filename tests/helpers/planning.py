"""What the real rules would make in the current folder, by Snakemake's dry run in this process."""

import io
from contextlib import redirect_stderr
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import snakemake.api as api
from snakemake.logging import logger
from snakemake.settings.enums import Quietness

from turncredit.errors import InputError
from turncredit.registration.file import read_registration
from turncredit.registration.margins import margins_of
from turncredit.registration.standing import standing
from turncredit.settings.study import load_study
from turncredit.store.inventory import DATA, rule_of
from turncredit.workflow import run
from turncredit.workflow.forecast import forecast
from turncredit.workflow.status import target_folder

SNAKEFILE = Path(__file__).parents[2] / "Snakefile"


def jobs_behind(outputs, overrides, every_job=True):
    """Our jobs behind these outputs: all, or those that Snakemake would run."""
    found, printed = [], io.StringIO()

    def keep_jobs(self):
        found.extend(run.plan_jobs(self.project, self.workflow.dag.needrun_jobs()))

    quiet = api.OutputSettings(quiet=set(Quietness), dryrun=True)
    asked = api.DAGSettings(targets=set(map(str, outputs)), forceall=every_job)
    try:
        with (
            redirect_stderr(printed),
            patch.object(run.Run, "_dry_run", keep_jobs),
            patch.object(logger, "filters", []),
            api.SnakemakeApi(quiet) as snakemake,
        ):
            workflow = snakemake.workflow(
                api.ResourceSettings(cores=1),
                api.ConfigSettings(config=dict(overrides)),
                snakefile=SNAKEFILE,
            )
            workflow.dag(asked).execute_workflow(executor="dryrun")
    except SystemExit:
        raise InputError(printed.getvalue().partition("error: ")[2].strip()) from None
    return found


class Planned:
    """An artifact, whose `inputs` are others of this kind and not their paths."""

    def __init__(self, artifact, by_path):
        self.artifact, self.rule = artifact, rule_of(artifact.path)
        self.inputs = {name: by_path[path] for name, path in artifact.inputs.items()}

    def __getattr__(self, name):
        return getattr(self.artifact, name)


class StudyPlan:
    def __init__(self, overrides):
        self.overrides, self.study = overrides, load_study(Path("config"), overrides)
        self.data, self._jobs = DATA / self.study.run.scale, {}

    def jobs(self, target):
        if target not in self._jobs:
            folder = target_folder(self.study.run.scale, target)
            self._jobs[target] = jobs_behind([folder], self.overrides)
        return self._jobs[target]

    def artifacts(self, target):
        """Each once, after its inputs."""
        by_path = {}
        for job in self.jobs(target):
            for artifact in job.artifacts.values():
                by_path.setdefault(artifact.path, Planned(artifact, by_path))
        return list(by_path.values())

    def target(self, name):
        return next(each for each in self.artifacts(name) if each.stage == name)

    def forecast(self, target):
        folder = target_folder(self.study.run.scale, target)
        return forecast(jobs_behind([folder], self.overrides, every_job=False))

    @cached_property
    def registration(self):
        return read_registration(self.study.run.scale)

    @cached_property
    def margins(self):
        return margins_of(self.study, self.registration.margins if self.registration else {})

    @cached_property
    def standing(self):
        return standing(self.study, self.registration)


def plan_study(overrides):
    return StudyPlan(overrides)
