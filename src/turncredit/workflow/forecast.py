"""Tell the user what the jobs that Snakemake is about to run will make, and why."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from turncredit.store.artifact import Artifact
from turncredit.store.changes import changes_since
from turncredit.store.inventory import readable_records, rule_of
from turncredit.wording import counted, listed
from turncredit.workflow.job import Job, Outputs
from turncredit.workflow.links import ALL_SEEDS, links_in
from turncredit.workflow.project import Project

NEW = "not made yet"
_REASONS_SHOWN = 3
_LABELS_SHOWN = 8


def plan_jobs(project: Project, scheduled: Iterable[Any]) -> list[Job]:
    """Turn Snakemake's scheduled jobs into our `Job`s, each after those that make its inputs.

    The jobs of other rules, such as a user's own, are left out.
    """
    ours = {job.output[0]: job for job in scheduled if "code" in job.params.keys()}  # noqa: SIM118
    needs = {output: sorted(set(ours[output].input) & ours.keys()) for output in sorted(ours)}
    outputs, planned = Outputs(), []
    for output in TopologicalSorter(needs).static_order():
        job = ours[output]
        arguments = job.wildcards, job.params, job.input, job.output
        planned.append(project.job(job.name, *arguments, outputs))
        outputs.expect(planned[-1])
    return planned


def forecast(jobs: Sequence[Job]) -> str:
    """Say what these jobs will compute and why, in a line for each rule and cause.

    A line reads like `train retail/spike (8 seeds): follows credit`.
    """
    # By rule and cause, and then by the number of seeds: the experiments and arms.
    work: dict[tuple[str, str], dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    counted_already: set[Path] = set()  # experiments share artifacts
    last_place = {job.rule: place for place, job in enumerate(jobs)}
    for job in sorted(jobs, key=lambda job: (last_place[job.rule], _place_in_config(job))):
        due = {artifact.path for artifact in job.due} - counted_already
        counted_already |= due
        for cause, paths in causes_in(job, due).items():
            seeds = sum(path in paths for link, path in job.links.items() if link != ALL_SEEDS)
            work[job.rule, cause][seeds].append("/".join(job.label.split()[1:]))
    lines = [f"  {rule:<12} {_subjects(work[rule, cause])}{cause}" for rule, cause in work]
    if not lines:
        return "Nothing has to be made. The jobs only link to what data/ holds already."
    ending = f"That is {counted(len(counted_already), 'artifact')}. All else is in data/ already."
    return "\n".join(["What will be made, and why:", *lines, ending])


def causes_in(job: Job, paths: set[Path]) -> dict[str, set[Path]]:
    """Group a job's output folders `paths` by why they must be computed, such as an edited setting.

    The cause is found by comparing each output with the version that the job made last time.
    """
    linked, causes = links_in(job.output), defaultdict(set)
    for link, artifact in job.artifacts.items():
        if artifact.path in paths:
            is_stored = artifact.path.is_dir() and linked.get(link) in (None, artifact.path)
            cause = "forced" if is_stored else _cause(artifact, linked.get(link))
            causes[cause].add(artifact.path)
    return causes


def _cause(artifact: Artifact, earlier: Path | None) -> str:
    record = next(readable_records([earlier] if earlier else []), None)
    if record is None:
        return NEW
    causes, former = [], set(map(Path, record["inputs"].values()))
    if new := {rule_of(path) for path in artifact.inputs.values() if path not in former}:
        causes.append("follows " + ", ".join(sorted(new)))
    elif len(artifact.inputs) < len(record["inputs"]):
        causes.append("has fewer inputs")
    causes += changes_since(record, artifact.settings, artifact.code)
    return listed(causes, _REASONS_SHOWN, "; ") or "its code has moved"


def _place_in_config(job: Job) -> int:
    """Return the index of the job's experiment in config/. Any other job comes after them all."""
    name = job.wildcards.get("experiment")
    return [*job.study.experiments, name].index(name)


def _subjects(by_seeds: dict[int, list[str]]) -> str:
    groups = [
        listed(names, _LABELS_SHOWN) + (f" ({counted(seeds, 'seed')})" if seeds else "")
        for seeds, names in by_seeds.items()
    ]
    return f"{'; '.join(groups)}: " if any(groups) else ""
