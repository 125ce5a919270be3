"""What the tables are told about an experiment."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from turncredit.settings.arms import Arm
from turncredit.settings.experiment import Experiment
from turncredit.settings.study import Study
from turncredit.user_code import is_user_file
from turncredit.wording import counted

_NOT_IN_A_KEY = {"vllm", "seeds", "pilot_seeds", "arms"}
_BOOKKEEPING = {"extends", "optional", "skip", "supplementary", "first_seeds", "pilot_success"}
_GENERATED_ONLY = {"requests", "customers"}
_ALWAYS_STATED = ("reward", "scheme", "lr_scale", "no_progress")
_ARCHITECTURES = {"llama": "Llama", "gpt_neox": "GPT-NeoX"}


class Described(BaseModel):
    policy: str
    benchmark: str
    generated: bool
    stands_in_for: str | None = None
    seeds: list[int]
    arms: list[str]
    no_progress: dict[str, str]  # each arm's rule
    # In full, so that the record beside the results says which variant they are.
    settings: dict[str, Any]
    arm_settings: dict[str, dict[str, Any]]
    warm_starts: dict[str, str] = Field({})  # by seed, such as `model-2`, if there are several


def describe(study: Study, name: str, experiment: Experiment, arms: Mapping[str, Arm]) -> Described:
    """An experiment and its arms, in a form that outlasts the schema of config/."""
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
        warm_starts={
            str(seed): f"model-{number}"
            for number, alone in experiment.by_warm_start().items()
            for seed in alone.seeds
            if experiment.warm_starts
        },
    )


def settings_of(experiment: Experiment, without_defaults: bool = False) -> dict[str, Any]:
    """Those that bear on it, for records and registration."""
    unused = {"tasks", "user"} if experiment.is_generated else set(_GENERATED_ONLY)
    unused |= {"miniature", "checkpoint"} if experiment.model else {"model"}
    unused |= set() if experiment.user_model else {"user"}
    left_out = _NOT_IN_A_KEY | _BOOKKEEPING | unused | {"mistakes"}
    told = experiment.model_dump(mode="json", exclude=left_out, exclude_defaults=without_defaults)
    if experiment.mix:
        told["mix"] = {str(mechanism): share for mechanism, share in experiment.mix.items()}
    arguments = experiment.engine == "vllm" and experiment.vllm.arguments
    return told | ({"vllm_arguments": arguments} if arguments else {})


def arm_settings(arm: Arm) -> dict[str, Any]:
    """The rarer keys appear only where they are set, so that older plans still hold."""
    usual = vars(Arm(arm.reward, arm.scheme))
    settings = {k: v for k, v in vars(arm).items() if k in _ALWAYS_STATED or v != usual[k]}
    settings = {key: value for key, value in settings.items() if key not in ("optional", "sweep")}
    return settings | {"controls": list(arm.controls)}


def _policy(study: Study, experiment: Experiment) -> str:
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
