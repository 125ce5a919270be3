"""What the tables are told about an experiment."""

from collections.abc import Mapping, Sequence
from typing import Any

from turncredit.settings.arms import Arm
from turncredit.settings.experiment import Experiment
from turncredit.settings.model import ModelSettings

_NOT_IN_A_KEY = {"vllm", "seeds", "pilot_seeds", "arms"}
_GENERATED_ONLY = {"requests", "customers"}


def describe(
    experiment: Experiment,
    models: Mapping[str, ModelSettings],
    seeds: Sequence[int],
    arms: Mapping[str, Arm],
) -> dict[str, Any]:
    unused = {"tasks", "user"} if experiment.is_generated else set(_GENERATED_ONLY)
    unused |= {"miniature"} if experiment.model else {"model", "warm_start"}
    unused |= set() if experiment.user_model else {"user"}
    return {
        "policy": _policy(experiment, models),
        "benchmark": experiment.benchmark,
        "generated": experiment.is_generated,
        "seeds": seeds,
        "arms": list(arms),
        "no_progress": {name: experiment.no_progress_rule(arm) for name, arm in arms.items()},
        # In full, so that the record beside the results says which variant they are.
        "settings": experiment.model_dump(exclude=_NOT_IN_A_KEY | unused),
        "arm_settings": {name: _arm(arm) for name, arm in arms.items()},
    }


def _arm(arm: Arm) -> dict[str, Any]:
    return {key: value for key, value in vars(arm).items() if key != "optional"}


def _policy(experiment: Experiment, models: Mapping[str, ModelSettings]) -> str:
    if experiment.model:
        return models[experiment.model].name + (", warm-started" if experiment.warm_start else "")
    miniature = experiment.miniature
    assert miniature is not None
    return f"miniature Llama ({miniature.layers} layers of width {miniature.width})"
