"""Every artifact of a study, with its key, and the jobs that make them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.provenance.artifact import Artifact, key_of
from turncredit.provenance.atomic import write_atomically
from turncredit.provenance.inventory import DATA
from turncredit.provenance.lock import STATE
from turncredit.settings.arms import Arm
from turncredit.settings.claims import BASE
from turncredit.settings.study import Experiment, Study, load_study
from turncredit.versioned_json import to_json
from turncredit.workflow.comparison import Comparison, keyed

NEGATED = "uniform-negated"  # no name in arms.yaml can hold a hyphen
_NEGATED_ARM = Arm(reward="support", scheme="uniform", controls=("negate",))


@dataclass(frozen=True, eq=False)
class Job:
    """A block of artifacts, so that imports are paid for once. Snakemake sees only its manifest."""

    rule: str
    label: str
    manifests: Path
    artifacts: tuple[Artifact, ...]

    @cached_property
    def manifest(self) -> Path:
        key = key_of([artifact.path.as_posix() for artifact in self.artifacts])
        return self.manifests / self.rule / f"{self.label}-{key}.json"

    def missing(self) -> list[Artifact]:
        return [artifact for artifact in self.artifacts if not artifact.path.is_dir()]

    def write_manifest(self) -> None:
        listing = {"artifacts": [artifact.path.as_posix() for artifact in self.artifacts]}
        write_atomically(self.manifest, to_json(listing, "manifest/1"))


def plan_study(overrides: Mapping[str, Any]) -> "Plan":
    return Plan(load_study(Path("config"), overrides))


class Plan:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.data = DATA / study.run.scale
        self.manifests = STATE / study.run.scale
        self.jobs: dict[Path, Job] = {}  # by manifest
        self._maker: dict[Artifact, Job] = {}

        # The wheel's hash fixes the content, so the code that fetches it is not in the key.
        wheel = study.run.tau2.model_dump()
        self._benchmark = Artifact(Path("resources", "tau2"), "setup", wheel, code={})
        self.setup = self._add_job("setup", "tau2", [self._benchmark])
        self.summaries = {"tables": self._plan_tables(), "pilot": self._plan_pilot()}

    def job(self, manifest: Path) -> Job:
        if manifest not in self.jobs:
            raise InputError(
                f"{manifest}: the present code and settings do not give this key. "
                "Ask for results/table2.csv again."
            )
        return self.jobs[manifest]

    def maker(self, artifact: Artifact) -> Job:
        return self._maker[artifact]

    def jobs_before(self, job: Job) -> list[Job]:
        needed = (needed for made in job.artifacts for needed in made.inputs.values())
        return list(dict.fromkeys(map(self.maker, needed)))

    def jobs_behind(self, job: Job) -> list[Job]:
        """The job and all that it rests on, each after its own inputs."""
        found = {job}
        for later in reversed(self.jobs.values()):
            if later in found:
                found.update(self.jobs_before(later))
        return [planned for planned in self.jobs.values() if planned in found]

    def _plan_tables(self) -> Job:
        references = self._single(
            "references", "retail", {"domain": "retail"}, {"benchmark": self._benchmark}
        )
        inputs = {"density/references": self._density("references", [references])}
        described = {}
        for name, experiment in self.study.experiments.items():
            arms = self._arms_of(experiment)
            made = self._plan_comparison(experiment, experiment.seeds, arms)
            rollouts = [made.pop(("rollouts", BASE, seed)) for seed in experiment.seeds]
            inputs[f"density/rollouts/{name}"] = self._density("rollouts", rollouts)
            inputs |= _named(name, made)
            described[name] = _describe(experiment, experiment.seeds, arms)
        run, claims = self.study.run, self.study.claims
        settings = {
            "scale": run.scale,
            # Lists, because their order shapes the tables and a key ignores a mapping's order.
            "experiments": list(described.items()),
            "rows": list(claims.rows.items()),
            "further_rows": list(claims.further_rows.items()),
            "paper_settings": claims.paper_settings,
            "margins": claims.margins.get(run.scale, {}),
            "statistics": run.statistics,
        }
        return self._maker[self._single("tables", "tables", settings, inputs)]

    def _plan_pilot(self) -> Job:
        inputs: dict[str, Artifact] = {}
        described = {}
        for name, experiment in self.study.experiments.items():
            arms = self._arms_of(experiment) | {NEGATED: _NEGATED_ARM}
            inputs |= _named(name, self._plan_comparison(experiment, experiment.pilot_seeds, arms))
            described[name] = _describe(experiment, experiment.pilot_seeds, arms)
        settings = {
            "scale": self.study.run.scale,
            "experiments": list(described.items()),
            "negated": NEGATED,
        }
        return self._maker[self._single("pilot", "pilot", settings, inputs)]

    def _plan_comparison(
        self, experiment: Experiment, seeds: Sequence[int], arms: Mapping[str, Arm]
    ) -> dict[tuple[str, str, int], Artifact]:
        """The artifacts by rule, arm and seed. A job is one rule and arm on a block of seeds."""
        comparison = Comparison(self.data, self._benchmark, experiment)
        policy = comparison.policy()
        self._add_job("warm_start", "miniature", [policy])
        made = {seed: comparison.artifacts(policy, arms, seed) for seed in seeds}
        for rule, arm in made[seeds[0]]:
            for block in _blocks(seeds, self.study.run.seeds_per_job):
                self._add_job(rule, arm, [made[seed][rule, arm] for seed in block])
        return {(*step, seed): artifact for seed in seeds for step, artifact in made[seed].items()}

    def _arms_of(self, experiment: Experiment) -> dict[str, Arm]:
        return {name: self.study.arms[name] for name in experiment.arms or self.study.arms}

    def _density(self, label: str, sources: Sequence[Artifact]) -> Artifact:
        return self._single("density", label, {}, {a.stem.name: a for a in sources})

    def _single(
        self, rule: str, label: str, settings: Mapping[str, Any], inputs: Mapping[str, Artifact]
    ) -> Artifact:
        artifact = keyed(self.data / rule / label, rule, settings, inputs)
        self._add_job(rule, label, [artifact])
        return artifact

    def _add_job(self, rule: str, label: str, artifacts: Sequence[Artifact]) -> Job:
        job = Job(rule, label, self.manifests, tuple(artifacts))
        job = self.jobs.setdefault(job.manifest, job)
        self._maker |= dict.fromkeys(artifacts, job)
        return job


def _blocks(seeds: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (seeds[start : start + size] for start in range(0, len(seeds), size))


def _named(experiment: str, made: Mapping[tuple[str, str, int], Artifact]) -> dict[str, Artifact]:
    return {
        f"{rule}/{experiment}/{arm}/{seed}": artifact
        for (rule, arm, seed), artifact in made.items()
        if rule in ("train", "evaluate")
    }


def _describe(experiment: Experiment, seeds: Sequence[int], arms: Mapping[str, Arm]) -> Any:
    miniature = experiment.miniature
    policy = f"miniature Llama ({miniature.layers} layers of width {miniature.width})"
    return {
        "policy": policy,
        "seeds": seeds,
        "arms": list(arms),
        "no_progress": {name: experiment.no_progress_rule(arm) for name, arm in arms.items()},
        # In full, so that the record beside the results says which variant they are.
        "settings": experiment.model_dump(exclude={"seeds", "pilot_seeds", "arms"}),
        "arm_settings": arms,
    }
