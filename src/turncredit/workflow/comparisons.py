"""Work out which experiments and arms each set of result files needs.

An arm is a way to train: a reward and a credit scheme. A comparison is an experiment's settings
with its arms, and has the folder runs/SCALE/EXPERIMENT/. Those that config/ lists under
`experiments` go by their own names. The others are named after the result files that they are for,
as `trial` or `pilot-retail`.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

from turncredit.errors import InputError
from turncredit.results.targets.error_sweep import SWEPT_CONTRASTS
from turncredit.results.targets.leaderboard import at_rate
from turncredit.settings.arms import Arm, require_applicable
from turncredit.settings.beyond import (
    Beyond,
    Curves,
    ErrorSweep,
    Fidelity,
    Leaderboard,
    OracleSweep,
    SchemeTest,
)
from turncredit.settings.experiment import Experiment
from turncredit.settings.layers import unknown
from turncredit.settings.study import Study
from turncredit.user_code import is_user_file

B = TypeVar("B", bound=Beyond)
NEGATED = "uniform-negated"  # the pilot's arm that is trained the wrong way
# The two large samples on which `fidelity` takes gradients, and what is added to their seeds.
SCORING, TRUTH = "fidelity-scoring", "fidelity-truth"
_SEED_OFFSETS = {SCORING: 1_000_000, TRUTH: 2_000_000}


@dataclass(frozen=True)
class Comparison:
    """An experiment's settings, and the arms (credit schemes) that are trained on its rollouts."""

    experiment: Experiment
    arms: dict[str, Arm]
    seed_offset: int = 0  # added to each seed, to draw a batch that no update trains on


def comparisons_of(study: Study, target: str) -> dict[str, Comparison]:
    """Return the experiments and arms that must run to make a set of results, such as `curves`.

    Each experiment is under the name of its folder in runs/SCALE/.
    """
    match target:
        case "tables":
            found = {name: _listed(study, name) for name in study.main_experiments}
        case "supplement":
            names = study.main_experiments | study.experiments
            found = {name: _listed(study, name) for name in names}
        case "pilot":
            found = _pilot(study)
        case "trial" | "confirmation" | "leaderboard":
            found = {target: _scheme_test(study, target)}
        case "curves":
            found = {target: _curves(study)}
        case "oracle_sweep":
            found = {target: _oracle_sweep(study)}
        case "error_sweep":
            found = _error_sweep(study)
        case "fidelity":
            found = _fidelity(study)
        case _:
            found = {}
    for name, comparison in found.items():
        require_applicable(comparison.arms, reported_name(name), comparison.experiment.spec)
    return found


def comparison_named(study: Study, name: str) -> Comparison:
    """Return the settings and arms of the experiment whose folder is runs/SCALE/<name>/.

    The name is one under `experiments` in config/, or a derived one such as `pilot-retail`.
    """
    if name in study.experiments:
        if name in study.beyond:
            raise InputError(f"config: experiments.{name}: a target has this name. Rename it")
        require_applicable(study.arms_of(name), name, study.experiments[name].spec)
        return _listed(study, name)
    found = comparisons_of(study, name.partition("-")[0])
    if name not in found:
        raise InputError(
            f"runs/{study.run.scale}/{name}: this scale has no such experiment. It has "
            + ", ".join(study.experiments)
        )
    return found[name]


def reported_name(folder: str) -> str:
    """Turn an experiment's folder name into its name in tables: `retail` for `pilot-retail`."""
    return "fidelity" if folder in _SEED_OFFSETS else folder.split("-", 1)[-1]


def declared(study: Study, target: str, kind: type[B]) -> B:
    """Return the settings of an experiment that goes beyond the paper, such as `leaderboard`.

    They are under `beyond.<target>` in config/. Raises InputError unless they are there, as a
    `kind`.
    """
    experiment = study.beyond.get(target)
    if not isinstance(experiment, kind):
        raise InputError(
            f"config: beyond.{target}: is not declared, or extends an experiment that this scale "
            "does not run"
        )
    return experiment


def oracle_arm(exposure: str, share: float) -> tuple[str, Arm]:
    """Return the name and settings of an arm that gets its per-turn credit from an oracle.

    The oracle knows a task's correct tool calls, and marks the fraction `share` of them as done
    rightly or wrongly. `exposure` picks them: the `first`, the `last` or `random` ones.
    """
    order = exposure if 0 < share < 1 else "first"  # of none or all, the order does not matter
    name = f"oracle-{order}-{share * 100:g}".replace(".", "_")
    return name, Arm("support", "oracle", options={"share": share, "order": order})


def leaderboard_rates(study: Study) -> list[float]:
    """Return the learning-rate multipliers tried for each credit scheme on the leaderboard.

    They are sorted, and always include 1.
    """
    return sorted({1.0, *declared(study, "leaderboard", Leaderboard).lr_scales})


def _listed(study: Study, name: str) -> Comparison:
    return Comparison(study.experiments[name], study.arms_of(name))


def _pilot(study: Study) -> dict[str, Comparison]:
    negated = {NEGATED: Arm(reward="support", scheme="uniform", controls=("negate",))}
    return {
        f"pilot-{name}": Comparison(experiment.piloted(), study.arms_of(name) | negated)
        for name, experiment in study.main_experiments.items()
    }


def _scheme_test(study: Study, target: str) -> Comparison:
    experiment, tested = declared(study, target, SchemeTest), study.tested_in(target)
    if not tested.controls:
        raise InputError(
            "config/arms.yaml: names no scheme file. Add an arm such as {scheme: schemes/mine.py}"
        )
    if target != "trial":
        _require_apart_from_trial(study, target)
        for name in tested.controls:
            _require_one_value(name, tested.arms[name])
    if target != "leaderboard":
        return Comparison(experiment, tested.arms)
    arms = {
        at_rate(name, factor): replace(arm, lr_scale=arm.lr_scale * factor)
        for name, arm in tested.arms.items()
        for factor in leaderboard_rates(study)
    }
    return Comparison(experiment, arms)


def _require_one_value(name: str, arm: Arm) -> None:
    if unchosen := [option for option in arm.sweep if option not in arm.options]:
        raise InputError(
            f"config/arms.yaml: {name}.sweep: a confirming run takes one value. Choose it from "
            f"the trial, and add `options: {{{unchosen[0]}: VALUE}}`"
        )


def _require_apart_from_trial(study: Study, target: str) -> None:
    """Refuse a credit scheme's final test if it could reuse seeds or tasks from its development.

    `target` names the final test. The `trial` is the experiment on which the scheme was developed.
    """
    experiment, trial = study.beyond[target], study.beyond.get("trial")
    if trial is None:
        return
    place = f"config: beyond.{target}"
    if seeds := sorted({*experiment.seeds} & {*trial.seeds}):
        raise InputError(
            f"{place}.seeds: a confirming run needs new seeds, but the trial has {seeds}"
        )
    if experiment.benchmark != trial.benchmark:
        return
    first_task = experiment.held_out_set * experiment.evaluation.tasks
    if first_task < (trial.held_out_set + 1) * trial.evaluation.tasks:
        raise InputError(
            f"{place}.held_out_set: a confirming run needs later tasks than the trial's"
        )
    if experiment.tasks != trial.tasks:
        raise InputError(f"{place}.tasks: differ from the trial's, so the two could share tasks")


def _curves(study: Study) -> Comparison:
    experiment = declared(study, "curves", Curves)
    if experiment.evaluate_on == "training":
        raise InputError("config: beyond.curves.evaluate_on: a run has no one training batch")
    if strangers := sorted(experiment.learning_rates.keys() - study.arms.keys()):
        cause = unknown("arm", strangers[0], list(study.arms))
        raise InputError(f"config: beyond.curves.learning_rates: {cause}")
    users = {name: arm for name, arm in study.arms.items() if is_user_file(arm.scheme)}
    arms = experiment.named_arms(study.arms) | users
    if experiment.pilot_rate:
        experiment = experiment.piloted()
        if experiment.evaluate_on == "held_out":  # the next set is the confirming run's
            experiment = experiment.model_copy(update={"held_out_set": experiment.held_out_set + 2})
    return Comparison(experiment, arms)


def _oracle_sweep(study: Study) -> Comparison:
    experiment = declared(study, "oracle_sweep", OracleSweep)
    arms = {name: Arm("support", name) for name in ("uniform", "all_turns")}
    for exposure in experiment.exposures:
        arms.update(oracle_arm(exposure, share) for share in sorted(set(experiment.shares)))
    return Comparison(experiment, arms)


def _error_sweep(study: Study) -> dict[str, Comparison]:
    sweep = declared(study, "error_sweep", ErrorSweep)
    if sweep.model or sweep.benchmark != "bfcl":
        raise InputError("config: beyond.error_sweep: needs the miniature, on generated_bfcl")
    compared = (name for pair in SWEPT_CONTRASTS.values() for name in pair)
    arms = {name: study.arms[name] for name in compared if name in study.arms}
    return {
        f"error_sweep-reads_{100 * share:g}": Comparison(level, arms)
        for share, level in sweep.levels().items()
    }


def _fidelity(study: Study) -> dict[str, Comparison]:
    """Return the three experiments that compare each scheme's gradient with the true gradient.

    One trains the built-in schemes. The other two are large samples of episodes, on which the
    schemes' gradients and the true one are estimated.
    """
    experiment = declared(study, "fidelity", Fidelity)
    exact = "success" if experiment.primary_metric == "success" else "scored_support"
    unbiased = Arm(exact, "policy_gradient", aggregation="turn")
    named = {name: study.arms[name] for name in experiment.arms or study.arms}
    trained = {name: arm for name, arm in named.items() if not is_user_file(arm.scheme)}
    if not experiment.arms:  # add the built-in schemes and controls that arms.yaml does not name
        trained = {
            "policy_gradient": unbiased,
            "oracle": Arm("support", "oracle"),
            "visible-within_type": Arm("support", "visible", shuffle="within_type").shuffled(),
            "gae-all_turns": Arm("support", "gae", controls=("flatten",)),
        } | trained
        trained = {n: arm for n, arm in trained.items() if not arm.obstacle_on(experiment.spec)}
    scored: dict[str, Arm] = {}
    for name, arm in study.arms.items():
        scored |= arm.variants(name) if is_user_file(arm.scheme) else {}
    # Each model is sampled once. A lone model is sampled three times.
    count = 1 if experiment.warm_starts else 3
    seeds = [s for single in experiment.by_warm_start().values() for s in single.seeds[:count]]

    def sample(name: str, tasks: int, arms: dict[str, Arm]) -> Comparison:
        shape = experiment.rollouts.model_copy(update={"tasks": tasks})
        enlarged = experiment.model_copy(update={"seeds": seeds, "rollouts": shape})
        return Comparison(enlarged, arms, _SEED_OFFSETS[name])

    return {
        "fidelity": Comparison(experiment, trained),
        SCORING: sample(SCORING, experiment.scoring_tasks, scored | trained),
        TRUTH: sample(TRUTH, experiment.true_tasks, {"true": unbiased}),
    }
