"""The plan, in the terms that Snakemake's rules need. Rules hold no logic of their own."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from turncredit.errors import InputError
from turncredit.exit_status import exit_on_bad_input
from turncredit.provenance.store import RECORD_FILE
from turncredit.report.terminal import print_pilot, print_table2
from turncredit.settings.study import load_study
from turncredit.workflow.plan import Job, Plan
from turncredit.workflow.publish import is_current, published_in


class Rules:
    def __init__(self, overrides: Mapping[str, Any]) -> None:
        with exit_on_bad_input():
            self.plan = Plan(load_study(Path("config"), overrides))
        self.python = sys.executable
        self.overrides = json.dumps(overrides, default=str)
        self._summaries = {"tables": self.plan.tables, "pilot": self.plan.pilot}
        task_scores = [f"task_scores_{name}.csv" for name in self.plan.study.experiments]
        self._files = {
            "tables": ["table1.csv", "table2.csv", "training.csv", "density.csv", *task_scores],
            "pilot": ["pilot.csv"],
        }
        self._folders = (Path("results", self.plan.study.run.scale), Path("results"))
        self._outdated = [name for name in self._files if not self._is_published(name)]
        # A manifest must not vouch for an artifact that has since been deleted.
        for job in self.plan.jobs.values():
            if not all(artifact.path.is_dir() for artifact in job.artifacts):
                job.manifest.unlink(missing_ok=True)

    def manifest(self, rule: str) -> str:
        return f"{self.plan.data}/manifests/{rule}/{{job}}.json"

    def log(self, rule: str, job: str = "{job}") -> str:
        return f"logs/{self.plan.study.run.scale}/{rule}/{job}.log"

    def needs(self, rule: str) -> Callable[[Any], list[str]]:
        """An input function. Inputs are `ancient`, since keys alone decide what is stale."""

        def manifests(wildcards: Any) -> list[str]:
            try:
                job = self.plan.job(Path(self.manifest(rule).format(job=wildcards.job)))
            except InputError as error:
                raise WorkflowError(str(error)) from None
            return [_ancient(before) for before in self.plan.jobs_before(job)]

        return manifests

    def artifact(self, summary: str) -> str:
        return str(self._summaries[summary].artifacts[0].path)

    def results(self, summary: str) -> list[str]:
        """The scale's own copies, and those at the top of results/."""
        names = (*self._files[summary], f"{summary}.{RECORD_FILE}")
        return [str(folder / name) for folder in self._folders for name in names]

    def result_inputs(self, summary: str) -> list[str]:
        """The summary's manifest, and a marker that is new exactly when the copies are outdated.

        A result's name holds no key, so Snakemake would take any existing one for current.
        """
        marker = Path(".snakemake", "turncredit", f"{summary}.outdated")
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        if summary not in self._outdated:
            os.utime(marker, (0, 0))
        return [_ancient(self._summaries[summary]), str(marker)]

    def withdraw_outdated_results(self) -> None:
        """So that no old number is left standing if the run fails. The originals stay in data/."""
        for summary in self._outdated:
            # The earlier record names the copies of experiments that have since been removed.
            earlier = [c for folder in self._folders for c in published_in(folder, summary)]
            for copy in {*map(Path, self.results(summary)), *earlier}:
                if copy.exists() and not is_current(copy, Path(self.artifact(summary))):
                    copy.unlink()

    def print_new_results(self) -> None:
        if "pilot" in self._outdated and self._is_published("pilot"):
            print_pilot(Path("results", "pilot.csv"))
        if "tables" in self._outdated and self._is_published("tables"):
            print_table2(Path("results", "table2.csv"))

    def _is_published(self, summary: str) -> bool:
        artifact = Path(self.artifact(summary))
        return all(c.exists() and is_current(c, artifact) for c in map(Path, self.results(summary)))


def _ancient(job: Job) -> str:
    flagged: str = ancient(str(job.manifest))
    return flagged
