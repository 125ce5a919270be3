"""A study's targets, and with each every artifact that it needs. Planning writes nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turncredit import stages
from turncredit.benchmarks.catalogue import Spec, TaskSource, pinned_wheel, spec_of
from turncredit.benchmarks.compact import RequestBatch
from turncredit.errors import InputError
from turncredit.logs.files import files_read
from turncredit.logs.interface import REPLAYED_ON
from turncredit.pipeline.comparison import Comparison, Row
from turncredit.pipeline.target_plans import TARGET_PLANS, Inputs
from turncredit.registration.file import Registration, read_registration
from turncredit.registration.margins import Margin, margins_of
from turncredit.registration.standing import standing
from turncredit.results import targets
from turncredit.results.target import target_named, target_names
from turncredit.section import Section
from turncredit.settings.arms import Arm, require_applicable
from turncredit.settings.beyond import Fidelity
from turncredit.settings.claims import BASE, greedy
from turncredit.settings.experiment import Experiment
from turncredit.settings.model import MODEL_FILES
from turncredit.settings.public_logs import committed_measures
from turncredit.settings.study import Study, load_study
from turncredit.stages.logs import SurveySettings
from turncredit.stages.measure import DensitySettings, ReferenceSettings
from turncredit.stages.public_logs import PublicLogSettings
from turncredit.stages.setup import FetchSettings, OwnBenchmarkSettings
from turncredit.stages.synthetic import SweepSettings
from turncredit.store.artifact import Artifact, with_ancestors
from turncredit.store.inventory import DATA
from turncredit.store.keys import fingerprint, hashes_of, keyed, staged, user_key
from turncredit.store.record import sha256_of
from turncredit.user_code import is_user_file


def plan_study(overrides: Mapping[str, Any]) -> "Plan":
    """From config/, with the command line's overrides."""
    return Plan(load_study(Path("config"), overrides))


class Plan:
    """A target's `plan` builds its inputs with these methods."""

    def __init__(self, study: Study) -> None:
        self.study: Study = study
        self.data = DATA / study.run.scale
        # By artifact: the first experiment that needs it, and its name.
        self.experiment_of: dict[Path, tuple[str, Experiment]] = {}
        self.files = {name: target_named(name).files(study) for name in target_names()}
        self._targets: dict[str, Artifact] = {}
        self._rows: dict[str, list[tuple[int, Row]]] = {}  # each with its seed
        published = Counter(file for files in self.files.values() for file in files)
        for name in (name for name in study.claims.tables if published[f"{name}.csv"] > 1):
            raise InputError(f"config/claims.yaml: tables.{name}: another table has this name")

    @cached_property
    def registration(self) -> Registration | None:
        """The scale's, if it was ever frozen."""
        return read_registration(self.study.run.scale)

    @cached_property
    def margins(self) -> dict[str, Margin]:
        """Each experiment's, as typed or as registered from the pilot."""
        return margins_of(self.study, self.registration.margins if self.registration else {})

    @cached_property
    def standing(self) -> dict[str, Any]:
        """The registered plan's hash, and why each exploratory claim is one."""
        return standing(self.study, self.registration)

    def target(self, name: str) -> Artifact:
        """Raises `InputError` if this study cannot build it."""
        if name not in self._targets:
            settings, inputs = TARGET_PLANS[name](self)
            maker = f"{targets.__name__}.{name}:TARGET.make"
            self._targets[name] = keyed(self.data / name / name, name, maker, settings, inputs)
        return self._targets[name]

    def buildable(self, names: Iterable[str] | None = None) -> dict[str, Artifact]:
        """Those of these targets, or of all, that this study can build."""
        built = {}
        for name in self.files if names is None else names:
            with suppress(InputError):
                built[name] = self.target(name)
        return built

    def compare(
        self,
        name: str,
        experiment: Experiment,
        arms: Mapping[str, Arm],
        rules: Collection[str] = ("train", "evaluate"),
        updates: int = 1,
    ) -> Inputs:
        """These rules' artifacts of a shared-rollout comparison, as `rule/name/arm/seed`."""
        require_applicable(arms, name, experiment.spec)
        asked = repr((experiment, experiment.last_avoided_set, arms, updates))
        if asked not in self._rows:
            rows = self._rows[asked] = []
            for alone in experiment.by_warm_start().values():
                comparison, count = self._comparison(alone), len(alone.seeds)
                own = comparison.rows(arms, alone.seeds)
                for update in range(2, updates + 1):
                    own += comparison.later_rows(arms, own[-count:], update)
                rows += zip(cycle(alone.seeds), own)
            self._attribute(name, experiment, *(a for _, row in rows for a in row.values()))
        return {
            f"{rule}/{name}/{arm}/{seed}": artifact
            for seed, row in self._rows[asked]
            for (rule, arm), artifact in row.items()
            if rule in rules
        }

    def greedy(self, name: str, experiment: Experiment, arms: Mapping[str, Arm]) -> Inputs:
        """Each model's greedy evaluation, before and after the arms' updates on its first seed."""
        updates, made = self.compare(name, experiment, arms, ["train"]), Inputs()
        for alone in experiment.by_warm_start().values():
            comparison, seed = self._comparison(alone), alone.seeds[0]
            for arm in (BASE, *arms):
                adapter = updates.get(f"train/{name}/{arm}/{seed}")
                made[f"evaluate/{name}/{greedy(arm)}/{seed}"] = comparison.greedy(arm, adapter)
        self._attribute(name, experiment, *made.values())
        return made

    def gradients(
        self, name: str, experiment: Fidelity, arms: Mapping[str, Arm], unbiased: Arm
    ) -> Inputs:
        """Each arm's against the true one: on each warm start once, or on a lone policy thrice."""
        made = Inputs()
        for alone in experiment.by_warm_start().values():
            gradients = self._comparison(alone).gradients
            for seed in alone.seeds[: 1 if experiment.warm_starts else 3]:
                (truth,) = gradients({"true": unbiased}, seed, alone.true_tasks).values()
                found = gradients(arms, seed, alone.scoring_tasks, truth).items()
                made |= {f"gradient/{name}/{arm}/{seed}": each for arm, each in found}
        self._attribute(name, experiment, *made.values())
        return made

    def first_errors(self, name: str, experiment: Experiment, arms: Mapping[str, Arm]) -> Artifact:
        """Where each failure of its base policy first went wrong."""
        inputs, tasks = self._of_base(name, experiment, arms, "evaluate"), experiment.tasks
        sampled, stem = next(iter(inputs.values())), self.data / "first_errors" / name
        inputs["benchmark"] = self._benchmark(experiment.benchmark, tasks.files)
        if experiment.is_generated:
            batch, world = RequestBatch(**sampled.settings), str(experiment.spec.world)
            return staged(stem, "measure:first_mistakes", batch, inputs, [world])
        source = TaskSource(benchmark=tasks.benchmark, categories=list(tasks.categories))
        settings = ReferenceSettings(tasks=source)
        return staged(stem, "measure:first_errors", settings, inputs, [experiment.spec.tasks])

    def rollout_density(self, name: str) -> Artifact:
        """k and C in an experiment's training episodes."""
        experiment, arms = self.study.experiments[name], self.study.arms_of(name)
        rollouts = self._of_base(name, experiment, arms, "rollouts")
        return self._density("rollouts", experiment.spec, rollouts)

    def reference_density(self, benchmark: str) -> Artifact:
        """k and C in a benchmark's reference trajectories."""
        references = staged(
            self.data / "references" / benchmark,
            "measure:references",
            ReferenceSettings(tasks=TaskSource(benchmark=benchmark)),
            {"benchmark": self._benchmark(benchmark)},
            [spec_of(benchmark).tasks],
        )
        return self._density("references", spec_of(benchmark), {benchmark: references})

    def log_density(self, name: str) -> Artifact:
        """k and C in the result files that config lists under this name."""
        log = self.study.run.logs[name]
        try:
            hashes = hashes_of(files_read(map(Path, log.paths)))
        except InputError as error:
            raise InputError(f"{error}. The setting logs.{name} names it") from error
        files = {str(file): hashes[file] for file in hashes}
        settings = SurveySettings(files=files, **log.model_dump(exclude={"policy", "credit"}))
        wheels = {wheel: self._wheel(wheel) for wheel in REPLAYED_ON}
        return staged(self.data / "logs" / name, "logs:logs", settings, wheels)

    def public_log_density(self, benchmark: str) -> Artifact:
        """k and C in the logs that config/public_logs.yaml lists for this benchmark."""
        supply, file = self.study.run.public_logs, committed_measures(benchmark)
        committed = sha256_of(file) if file.is_file() else None
        logs = self.study.public_logs[benchmark]
        settings = PublicLogSettings.of(benchmark, logs, supply, committed)
        replayed_on = ("bfcl", "bfcl_v4") if benchmark == "bfcl" else ("tau2",)
        wheels = {w: self._wheel(w) for w in replayed_on if supply.folder or supply.download}
        return staged(self.data / "public_logs" / benchmark, "public_logs:logs", settings, wheels)

    def sweep(self, name: str) -> Artifact:
        """One condition of a synthetic sweep."""
        settings = SweepSettings(kind=name.partition("/")[0], sweep=self.study.synthetic[name])
        return staged(self.data / "synthetic" / name, "synthetic:synthetic", settings, {})

    def _attribute(self, name: str, experiment: Experiment, *artifacts: Artifact) -> None:
        for artifact in with_ancestors(*artifacts):
            if artifact.path.is_relative_to(DATA):
                self.experiment_of.setdefault(artifact.path, (name, experiment))

    def _of_base(
        self, name: str, experiment: Experiment, arms: Mapping[str, Arm], rule: str
    ) -> Inputs:
        made = self.compare(name, experiment, arms, [rule])
        return {f"seed{seed}": made[f"{rule}/{name}/{BASE}/{seed}"] for seed in experiment.seeds}

    def _density(self, label: str, spec: Spec, episodes: Inputs) -> Artifact:
        settings = DensitySettings(k_counts_writes=spec.k_counts_writes)
        return staged(self.data / "density" / label, "measure:density", settings, episodes)

    def _comparison(self, experiment: Experiment) -> Comparison:
        models = [self._model(n) if n else None for n in (experiment.model, experiment.user_model)]
        benchmark = self._benchmark(experiment.benchmark, experiment.tasks.files)
        return Comparison(self.data, experiment, benchmark, *models)

    def _benchmark(self, name: str, files: Sequence[str] = ()) -> Artifact:
        if is_user_file(name):
            own, imported = user_key(name, files)
            stem, settings = (
                Path("resources", "own_benchmark"),
                OwnBenchmarkSettings(file=name, **own),
            )
            return staged(stem, "setup:own_benchmark", settings, {}, imported)
        wheel = next(iter(spec_of(name).wheels), None)
        return self._wheel(wheel) if wheel else _resource(name, "bundled", Section())

    def _wheel(self, name: str) -> Artifact:
        return _resource(name, "setup", getattr(self.study.run, name, pinned_wheel(name)))

    def _model(self, name: str) -> Artifact:
        model = self.study.run.models[name]
        told = model.model_dump(exclude={"billions"})
        if model.revision is None:
            told["fingerprint"] = fingerprint(Path(model.name).expanduser(), MODEL_FILES)
        return _resource(name, "model", FetchSettings(**told))


def _resource(label: str, stage: str, settings: BaseModel) -> Artifact:
    """A hash or a revision fixes its content, so the code that fetches it is not in its key."""
    told, maker = settings.model_dump(exclude_unset=True), f"{stages.__name__}.setup:{stage}"
    return Artifact(Path("resources", label), stage, told, {}, {}, maker, type(settings))
