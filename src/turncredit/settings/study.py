"""Read and check all of config/, so that a wrong setting stops the run before any job."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from turncredit.benchmarks.catalogue import BenchmarkName, Wheel, pinned_wheel
from turncredit.errors import InputError
from turncredit.section import Count, Index, Name, Section, one_or_more
from turncredit.settings.arms import Arm, read_arms
from turncredit.settings.beyond import BASELINES, KINDS, Beyond, SchemeTest, Tested, with_controls
from turncredit.settings.claims import Claims, Metric, QuantityRow, Row, read_claims
from turncredit.settings.experiment import Experiment, check_experiment, check_precision
from turncredit.settings.layers import (
    Layer,
    blame,
    read_layer,
    unknown,
    validate,
    with_constants,
    without_credentials,
)
from turncredit.settings.model import ModelSettings
from turncredit.settings.public_logs import LIST_FILE, PublicLog, Supply, read_public_logs
from turncredit.settings.retired import without_retired_keys
from turncredit.settings.synthetic import Sweep, read_synthetic
from turncredit.user_code import is_user_file

E = TypeVar("E", bound=Experiment)
Place = tuple[str, str]  # a section of the files, and a name in it


class LogSettings(Section):
    paths: Annotated[
        list[Annotated[str, Field(min_length=1)]], BeforeValidator(one_or_more), Field(min_length=1)
    ]
    policy: str | None = None  # None: whatever the logs name
    credit: str | None = None  # whose they are
    # For a trainer's dump, as the options of `turncredit vd` with these names.
    scores: Literal["cumulative", "per_turn"] | None = None
    fields: dict[str, str] | None = None
    success_at: float | None = None
    scores_per: Literal["turn", "calling_turn", "call"] | None = None
    rows: Literal["episodes", "steps"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _paths_alone(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"paths": given}


def only_keys_of(section: type[Section], layer: Layer) -> Layer:
    """The layer's values that belong to this section."""
    return replace(
        layer, values={k: v for k, v in layer.values.items() if k in section.model_fields}
    )


@dataclass(frozen=True)
class Inheritance:
    sources: Sequence[Layer]  # config.yaml, the scale's file and the command line
    experiments: Sequence[str]
    arms: Collection[str]
    models: Collection[str]
    device: str

    def resolve(self, kind: type[E], *places: Place) -> E | None:
        """None if it is skipped, or rests on an optional one that the scale does not name."""
        ancestry, layers = [*self.ancestry(*places), *places], []
        general, *specific = (source.under("experiments") for source in self.sources)
        for name in (name for section, name in ancestry if section == "experiments"):
            is_named = any(name in source.values for source in specific)
            if general.under(name).values.get("optional") is True and not is_named:
                return None
        # An experiment's own keys win over those of what it extends, and these over the general
        # ones of both files. The command line is last.
        for group in (self.sources[:-1], self.sources[-1:]):
            layers += [only_keys_of(Experiment, source) for source in group]
            layers += [source.under(*place) for place in ancestry for source in group]
        if _last_given("skip", layers) is True:
            return None
        layers = list(map(without_retired_keys, layers))
        experiment = validate(kind, layers, home=self.sources[1])
        check_experiment(experiment, layers, self.arms, self.models)
        check_precision(experiment, layers, self.device)
        return experiment.model_copy(update={"seeds": experiment.seeds[: experiment.first_seeds]})

    def ancestry(self, *places: Place) -> list[Place]:
        """The experiments that these places extend, most distant first."""
        found = list(places)
        while True:
            nearest = places if len(found) == len(places) else found[:1]
            own = [source.under(*place) for place in nearest for source in self.sources]
            if (parent := _last_given("extends", own)) is None:
                return found[: -len(places)]
            if not isinstance(parent, str) or parent not in self.experiments:
                raise blame(own, ("extends",), unknown("experiment", str(parent), self.experiments))
            if ("experiments", parent) in found:
                circle = " -> ".join(name for _, name in found[::-1])
                raise blame(own, ("extends",), f"leads in a circle: {circle}")
            found.insert(0, ("experiments", parent))


def _last_given(key: str, layers: Sequence[Layer]) -> object:
    return [None, *(layer.values[key] for layer in layers if key in layer.values)][-1]


class StatisticsSettings(Section):
    bootstrap_draws: Annotated[Count, Field(le=1_000_000)]
    seed: Index


class RunSettings(Section):
    """What holds for every experiment."""

    format: Annotated[Count, Field(le=1)]
    scale: Name
    device: Literal["cpu", "cuda"]
    gpus: list[Annotated[str, BeforeValidator(str)]] | None  # None: all that are visible
    job_memory_mb: Count
    job_cores: Count
    job_minutes: Count
    tau2: Wheel
    bfcl: Wheel
    bfcl_v4: Wheel = pinned_wheel("bfcl_v4")
    references: list[BenchmarkName] = Field(["retail", "airline", "telecom", "bfcl"])
    logs: dict[Name, LogSettings] = Field({})
    public_logs: Supply = Supply()
    models: dict[Name, ModelSettings]
    only: Annotated[list[str] | None, BeforeValidator(one_or_more)]
    statistics: StatisticsSettings
    experiments: dict[Name, Any]
    synthetic: dict[str, Any] | None = None
    beyond: dict[str, Any] = Field({})


class _AllKeys(RunSettings, Experiment):
    """The top level of a settings file, which may hold keys of both."""


@dataclass(frozen=True)
class Study:
    run: RunSettings
    experiments: dict[str, Experiment]
    arms: dict[str, Arm]
    claims: Claims
    margins: dict[str, dict[Metric, float]]  # as typed: its own, or those of what it extends
    synthetic: dict[str, Sweep]  # by `chain_length/<condition>` or `exposure/<condition>`
    beyond: dict[str, Beyond]
    public_logs: dict[str, dict[str, PublicLog]]  # by benchmark
    # Each experiment and then those that it extends, even where `only` leaves them out.
    ancestry: dict[str, dict[str, Experiment]]

    @property
    def has_pilot_margins(self) -> bool:
        """Whether claims.yaml leaves this scale's margins to the pilot."""
        return self.claims.margins.get(self.run.scale, {}) is None

    def arms_of(self, experiment: str) -> dict[str, Arm]:
        """Those of the experiment with this name."""
        return self.arms_in(self.experiments[experiment])

    def arms_in(self, experiment: Experiment) -> dict[str, Arm]:
        """Those that it names, or else all that are not optional."""
        usual = (name for name, arm in self.arms.items() if not arm.optional)
        return {name: self.arms[name] for name in experiment.arms or usual}

    def tested_in(self, target: str) -> Tested:
        """The schemes that a trial, a confirmation or the leaderboard is about."""
        named = self.beyond[target].arms or []
        own = [
            name
            for name, arm in self.arms.items()
            if (is_user_file(arm.scheme) or arm.sweep) and not arm.controls
        ]
        is_ranked = target == "leaderboard"
        schemes = {
            name: self.arms[name] for name in ([*named, *own] if is_ranked else named or own)
        }
        if target == "trial":
            schemes = {n: a for name, arm in schemes.items() for n, a in arm.variants(name).items()}
        elif is_ranked:
            schemes = {name: Arm("support", name) for name in BASELINES.values()} | schemes
        return with_controls(self.arms, schemes, by_track=is_ranked)

    @property
    def main_experiments(self) -> dict[str, Experiment]:
        """Those that Table 2 and the pilot wait for."""
        chosen = self.experiments.items()
        main = {name: each for name, each in chosen if not each.supplementary}
        return main if main and not self.run.only else self.experiments

    @property
    def fine_tuned(self) -> str | None:
        """The main experiment whose base policy the tables describe, if any is fine-tuned."""
        chosen = self.main_experiments.items()
        return next((n for n, e in chosen if e.fine_tuning and e.evaluate_on != "training"), None)


def load_study(folder: Path, overrides: Mapping[str, Any]) -> Study:
    """config.yaml, then the scale's file, then `overrides` from the command line."""
    general, command_line = (
        read_layer(folder / "config.yaml"),
        without_credentials(Layer("--config", with_constants(overrides))),
    )
    scales = sorted(path.stem for path in (folder / "scales").glob("*.yaml"))
    name = overrides.get("scale", general.values.get("scale"))
    if name not in scales:
        raise blame([general, command_line], ("scale",), unknown("scale", str(name), scales))
    scale = read_layer(folder / "scales" / f"{name}.yaml")
    if name == "reference":
        raise InputError(f"{scale.source}: results/reference/ is taken, so rename this scale")
    if "scale" in scale.values:
        raise blame([scale], ("scale",), "a scale is named by its file; remove this key")
    layers = [general, *_with_parent(scale, folder, scales), command_line]
    layers = list(map(without_retired_keys, layers))
    for layer in layers:
        for key in layer.values.keys() - _AllKeys.model_fields.keys():
            raise blame([layer], (key,), unknown("key", str(key), list(_AllKeys.model_fields)))

    run = validate(RunSettings, [only_keys_of(RunSettings, layer) for layer in layers])
    if not run.experiments:
        raise blame(layers, ("experiments",), "names no experiment")
    arms = read_arms(read_layer(folder / "arms.yaml"))
    for layer in layers:
        for key in layer.values.keys() & {"extends", "optional", "skip"}:
            raise blame([layer], (key,), "belongs under an experiment's name")
    inheritance = Inheritance(layers, list(run.experiments), arms, run.models, run.device)
    declared = {n: inheritance.resolve(Experiment, ("experiments", n)) for n in run.experiments}
    experiments = {key: experiment for key, experiment in declared.items() if experiment}
    if not experiments:
        raise blame(layers, ("experiments",), "all are skipped")
    claims_file = read_layer(folder / "claims.yaml")
    claims = read_claims(claims_file, run.scale, scales, declared, arms)
    for key in run.only or ():
        if key not in experiments:
            raise blame(layers, ("only",), unknown("experiment", key, list(experiments)))
    experiments = {key: experiments[key] for key in experiments if not run.only or key in run.only}
    synthetic = (
        read_synthetic([layer.under("synthetic") for layer in layers]) if run.synthetic else {}
    )
    typed = claims.margins.get(run.scale) or {}
    lines = {k: [*(n for _, n in inheritance.ancestry(("experiments", k))), k] for k in experiments}
    margins = {
        key: {metric: margin for name in line for metric, margin in typed.get(name, {}).items()}
        for key, line in lines.items()
    }
    ancestry = {
        key: {name: each for name in reversed(line) if (each := declared[name])}
        for key, line in lines.items()
    }
    public, beyond = read_public_logs(folder), _beyond(inheritance, run)
    claims = _with_sources(claims, claims_file, experiments, public)
    return Study(run, experiments, arms, claims, margins, synthetic, beyond, public, ancestry)


def _with_parent(scale: Layer, folder: Path, scales: Sequence[str]) -> list[Layer]:
    """The scale's file, after that of the scale that it `extends`, if it names one."""
    own = dict(scale.values)
    if (name := own.pop("extends", None)) is None:
        return [scale]
    if name not in scales:
        raise blame([scale], ("extends",), unknown("scale", str(name), scales))
    parent = read_layer(folder / "scales" / f"{name}.yaml")
    if "extends" in parent.values:
        raise blame([scale], ("extends",), f"{name} extends a scale itself, so name that one")
    return [parent, Layer(scale.source, own)]


def _with_sources(
    claims: Claims, file: Layer, experiments: Mapping[str, Experiment], logged: Collection[str]
) -> Claims:
    """A row that falls to the public logs says so, since its source is registered with it."""

    def settled(section: str, row_id: str, row: Row) -> Row:
        if not isinstance(row, QuantityRow):
            return row
        experiment = experiments.get(row.experiment)
        benchmark = row.benchmark or (experiment.benchmark if experiment else None)
        if row.source == "public_logs" and benchmark and benchmark not in logged:
            raise blame([file], (section, row_id, "source"), f"{LIST_FILE} has none of {benchmark}")
        if row.source or row.uses_rollouts(experiment.evidence if experiment else None):
            return row
        return row.model_copy(update={"source": "public_logs"}) if benchmark in logged else row

    sections = {"rows": claims.rows, "further_rows": claims.further_rows}
    return claims.model_copy(
        update={
            section: {row_id: settled(section, row_id, row) for row_id, row in rows.items()}
            for section, rows in sections.items()
        }
    )


def _beyond(inheritance: Inheritance, run: RunSettings) -> dict[str, Beyond]:
    targets = {}
    for name in run.beyond:
        if name not in KINDS:
            raise blame(inheritance.sources, ("beyond", name), unknown("target", name, list(KINDS)))
        # The leaderboard is the confirming run, with more arms.
        names = ("confirmation", name) if name == "leaderboard" else (name,)
        if target := inheritance.resolve(KINDS[name], *(("beyond", each) for each in names)):
            targets[name] = target
    # An author must not meet the confirming tasks even in a trial's training batches.
    if isinstance(trial := targets.get("trial"), SchemeTest):
        tests = (each for each in targets.values() if isinstance(each, SchemeTest))
        targets["trial"] = trial.reserving(max(each.held_out_set for each in tests))
    return targets
