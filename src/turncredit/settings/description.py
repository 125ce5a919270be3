"""Describe an experiment in plain data, to store with its results and to pre-register."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from turncredit.settings.arms import Arm
from turncredit.settings.experiment import Experiment
from turncredit.settings.study import Study
from turncredit.user_code import is_user_file
from turncredit.wording import counted

# These are described apart, or do not bear on an experiment's results.
_LEFT_OUT = {"vllm", "seeds", "arms", "mistakes", "pilot_seeds", "pilot_success", "first_seeds"}
_LEFT_OUT |= {"extends", "optional", "skip", "supplementary"}
_ALWAYS_STATED = ("reward", "scheme", "lr_scale", "no_progress")
_ARCHITECTURES = {"llama": "Llama", "gpt_neox": "GPT-NeoX"}


class Described(BaseModel):
    """An experiment's policy, seeds, arms and settings, as plain data for its result tables.

    It is stored with the results, and stays readable when config/'s schema changes.
    """

    policy: str
    """The base policy in words, such as `miniature Llama (2 layers of width 64, 8 models)`."""
    benchmark: str
    generated: bool
    """Whether the tasks are generated requests, and not the benchmark's own."""
    stands_in_for: str | None = None
    """The benchmark and model that the paper used, where this experiment uses others."""
    seeds: list[int]
    arms: list[str]
    no_progress: dict[str, str]
    """Each arm's rule for an episode with no turn to credit."""
    settings: dict[str, Any]
    """All the settings that can change the experiment's results."""
    arm_settings: dict[str, dict[str, Any]]
    warm_starts: dict[str, str] = Field({})
    """The name of each seed's base model, such as `model-2`, where there are several."""


def describe(study: Study, name: str, experiment: Experiment, arms: Mapping[str, Arm]) -> Described:
    """Describe the experiment called `name` and its arms as plain data, for its result tables."""
    parts = experiment.by_warm_start() if experiment.warm_starts else {}
    stands_in = experiment.evidence == "stand-in" and not is_user_file(experiment.benchmark)
    return Described(
        policy=_policy(study, experiment),
        benchmark=experiment.benchmark,
        generated=experiment.is_generated,
        stands_in_for=study.claims.paper_settings.get(name) if stands_in else None,
        seeds=experiment.seeds,
        arms=list(arms),
        no_progress={name: experiment.no_progress_rule(arm) for name, arm in arms.items()},
        settings=settings_of(experiment),
        arm_settings={name: arm_settings(arm) for name, arm in arms.items()},
        warm_starts={str(seed): f"model-{n}" for n, part in parts.items() for seed in part.seeds},
    )


def settings_of(experiment: Experiment, without_defaults: bool = False) -> dict[str, Any]:
    """Return the settings that can change an experiment's results, as JSON-ready values."""
    unused = {"tasks"} if experiment.is_generated else {"requests", "customers"}
    unused |= {"miniature", "checkpoint"} if experiment.model else {"model"}
    if not experiment.user_model:
        unused.add("user")
    settings = experiment.model_dump(
        mode="json", exclude=_LEFT_OUT | unused, exclude_defaults=without_defaults
    )
    if experiment.mix:
        settings["mix"] = {str(mechanism): share for mechanism, share in experiment.mix.items()}
    if experiment.engine == "vllm" and experiment.vllm.arguments:
        settings["vllm_arguments"] = experiment.vllm.arguments
    return settings


def arm_settings(arm: Arm) -> dict[str, Any]:
    """Return an arm's reward, credit scheme and other settings, as JSON-ready values.

    The rarer settings are left out while they have their defaults, so that a pre-registration
    written before a setting existed still matches the arm.
    """
    usual = vars(Arm(arm.reward, arm.scheme))
    settings = {k: v for k, v in vars(arm).items() if k in _ALWAYS_STATED or v != usual[k]}
    settings = {key: value for key, value in settings.items() if key not in ("optional", "sweep")}
    return settings | {"controls": list(arm.controls)}


def _policy(study: Study, experiment: Experiment) -> str:
    """Say in a few words which base policy an experiment has."""
    if experiment.model:
        name = study.run.models[experiment.model].name
        if tuning := experiment.fine_tuning:
            return f"{name}, fine-tuned on {tuning.scenarios} scenarios in a short rendering"
        return name
    miniature = experiment.miniature
    assert miniature is not None
    size = f"{counted(miniature.layers, 'layer')} of width {miniature.width}"
    family = _ARCHITECTURES[miniature.architecture]
    if experiment.warm_starts:
        stopped = f", stopped at {experiment.checkpoint:.0%}" if experiment.checkpoint else ""
        count = counted(len(experiment.by_warm_start()), "model")
        return f"miniature {family} ({size}, {count}{stopped})"
    errors = ", erring at writes alone" if miniature.errors_at == "writes" else ""
    steps = f"{experiment.checkpoint_step} of " if experiment.checkpoint else ""
    return f"miniature {family} ({size}, {steps}{miniature.steps} steps{errors})"
