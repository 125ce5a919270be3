"""Read and check all of config/, so that a wrong setting stops the run before any job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from turncredit.credit.no_progress import NoProgressRule
from turncredit.errors import InputError
from turncredit.settings.arms import Arm, read_arms
from turncredit.settings.claims import Claims
from turncredit.settings.claims_file import read_claims
from turncredit.settings.layers import Layer, blame, read_layer, unknown, validate
from turncredit.settings.miniature import MiniatureSettings
from turncredit.settings.requests import CustomerSplit, RequestSettings
from turncredit.settings.sampling import BatchShape, SamplingSettings
from turncredit.settings.section import Count, Index, Name, Section
from turncredit.settings.update import UpdateSettings

Seeds = Annotated[list[Index], Field(min_length=1)]


class Experiment(Section):
    """One shared-rollout comparison."""

    seeds: Seeds
    pilot_seeds: Seeds
    arms: Annotated[list[str], Field(min_length=1)] | None  # None: `all`
    no_progress: NoProgressRule
    miniature: MiniatureSettings
    requests: RequestSettings
    customers: CustomerSplit
    sampling: SamplingSettings
    rollouts: BatchShape
    evaluation: BatchShape
    update: UpdateSettings

    @field_validator("arms", mode="before")
    @classmethod
    def _all_arms(cls, arms: Any) -> Any:
        return None if arms == "all" else arms

    def no_progress_rule(self, arm: Arm) -> NoProgressRule:
        return arm.no_progress or self.no_progress


class Wheel(Section):
    package: str
    version: str
    sha256: str


class StatisticsSettings(Section):
    bootstrap_draws: Annotated[Count, Field(le=1_000_000)]
    seed: Index


class RunSettings(Section):
    """What holds for every experiment."""

    format: Annotated[Count, Field(le=1)]
    scale: Name
    device: Literal["cpu", "cuda"]
    seeds_per_job: Count
    tau2: Wheel
    statistics: StatisticsSettings
    experiments: dict[Name, Any]


class _AllKeys(RunSettings, Experiment):
    """The top level of a settings file, which may hold keys of both."""


@dataclass(frozen=True)
class Study:
    run: RunSettings
    experiments: dict[str, Experiment]
    arms: dict[str, Arm]
    claims: Claims


def load_study(folder: Path, overrides: Mapping[str, Any]) -> Study:
    """config.yaml, then the scale's file, then `overrides` from the command line."""
    general, command_line = read_layer(folder / "config.yaml"), Layer("--config", overrides)
    scales = sorted(path.stem for path in (folder / "scales").glob("*.yaml"))
    name = overrides.get("scale", general.values.get("scale"))
    if name not in scales:
        raise blame([general, command_line], ("scale",), unknown("scale", str(name), scales))
    scale = read_layer(folder / "scales" / f"{name}.yaml")
    if name == "reference":
        raise InputError(f"{scale.source}: results/reference/ is taken, so rename this scale")
    if "scale" in scale.values:
        raise blame([scale], ("scale",), "a scale is named by its file; remove this key")
    layers = [general, scale, command_line]
    for layer in layers:
        for key in layer.values.keys() - _AllKeys.model_fields.keys():
            raise blame([layer], (key,), unknown("key", str(key), list(_AllKeys.model_fields)))

    run = validate(RunSettings, [_only(RunSettings, layer) for layer in layers])
    if not run.experiments:
        raise blame(layers, ("experiments",), "names no experiment")
    arms = read_arms(read_layer(folder / "arms.yaml"))
    experiments = {key: _experiment(key, layers, scale, arms) for key in run.experiments}
    claims = read_claims(read_layer(folder / "claims.yaml"), run.scale, scales, experiments, arms)
    return Study(run, experiments, arms, claims)


def _only(section: type[Section], layer: Layer) -> Layer:
    return replace(
        layer, values={k: v for k, v in layer.values.items() if k in section.model_fields}
    )


def _experiment(
    name: str, sources: Sequence[Layer], scale: Layer, arms: Mapping[str, Arm]
) -> Experiment:
    # An experiment's own keys win over the general ones of both files. The command line is last.
    layers = []
    for group in (sources[:-1], sources[-1:]):
        layers += [_only(Experiment, source) for source in group]
        layers += [source.under("experiments", name) for source in group]
    experiment = validate(Experiment, layers, home=scale)

    for key in ("seeds", "pilot_seeds", "arms"):
        values = getattr(experiment, key) or []
        if len(set(values)) < len(values):
            raise blame(layers, (key,), f"lists {max(values, key=values.count)} twice")
    if shared := sorted(set(experiment.seeds) & set(experiment.pilot_seeds)):
        raise _clash(layers, ("seeds",), ("pilot_seeds",), f"both hold {shared}")
    for arm in experiment.arms or []:
        if arm not in arms:
            raise blame(layers, ("arms",), unknown("arm", arm, list(arms)))
    if experiment.rollouts.episodes_per_task < 2:
        cause = "a group of one has no advantage, so at least 2 are needed"
        raise blame(layers, ("rollouts", "episodes_per_task"), cause)
    held_out = experiment.customers.held_out
    for key in ("training", "warm_start"):
        seen = getattr(experiment.customers, key)
        if max(seen[0], held_out[0]) < min(seen[1], held_out[1]):
            cause = f"{list(seen)} and {list(held_out)} overlap"
            raise _clash(layers, ("customers", key), ("customers", "held_out"), cause)
    return experiment


def _clash(
    layers: Sequence[Layer], first: tuple[str, ...], second: tuple[str, ...], cause: str
) -> Exception:
    other = str(blame(layers, second, cause))
    return blame(layers, first, f"clashes with {other}")
