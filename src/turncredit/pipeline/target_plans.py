"""For each target, the function that gives its settings and its input artifacts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from turncredit.episodes.mistakes import Mechanism
from turncredit.errors import InputError
from turncredit.results.csv_file import read_table
from turncredit.results.densities import PUBLIC
from turncredit.results.experiment import TargetSettings
from turncredit.results.scheme_test import SchemeSettings
from turncredit.results.targets.curves import CurveSettings
from turncredit.results.targets.error_sweep import (
    SWEEP_CLAIM,
    SWEPT_CONTRASTS,
    Level,
    SweepSettings,
)
from turncredit.results.targets.fidelity import FidelitySettings
from turncredit.results.targets.figures import FigureSettings
from turncredit.results.targets.leaderboard import LeaderboardSettings, at_rate
from turncredit.results.targets.oracle_sweep import OraclePoint, OracleSettings
from turncredit.results.targets.paper import OPTIONAL_TARGETS, PRETRAINED_TABLES, PaperSettings
from turncredit.results.targets.pilot import PilotSettings
from turncredit.results.targets.supplement import SupplementSettings
from turncredit.results.targets.tables import TableSettings
from turncredit.settings.arms import Arm, at_update
from turncredit.settings.beyond import (
    Beyond,
    Curves,
    ErrorSweep,
    Fidelity,
    Leaderboard,
    OracleSweep,
    SchemeTest,
    is_baseline,
)
from turncredit.settings.claims import BASE, ContrastRow
from turncredit.settings.description import arm_settings, describe
from turncredit.settings.experiment import Experiment
from turncredit.settings.study import Study
from turncredit.store.artifact import Artifact
from turncredit.store.inventory import reference_of
from turncredit.store.record import sha256_of
from turncredit.user_code import is_user_file

if TYPE_CHECKING:
    from turncredit.pipeline.plan import Plan

Inputs = dict[str, Artifact]
E = TypeVar("E", bound=Beyond)

RULES = ("credit", "train", "evaluate")  # whose artifacts the targets beyond the paper read
_EXAMPLE_ARMS = ("uniform", "all_turns", "per_turn", "shuffled")  # those that Figure 1 draws
_ALWAYS = ("tables", "supplement", "figures", "published_contrasts")  # which the report reads
_NEGATED = "uniform-negated"  # no name in arms.yaml can hold a hyphen
_NEGATED_ARM = Arm(reward="support", scheme="uniform", controls=("negate",))


def analysis_of(plan: Plan, names: Iterable[str], claims: Iterable[str]) -> dict[str, Any]:
    """The fields of `Analysis`, for these experiments and the ids of these claims."""
    study, causes = plan.study, plan.standing["exploratory"]
    described = {n: describe(study, n, study.experiments[n], study.arms_of(n)) for n in names}
    exploratory = {claim: causes[claim] for claim in claims if claim in causes}
    return {
        "scale": study.run.scale,
        "experiments": list(described.items()),
        "paper_settings": study.claims.paper_settings,
        "not_run": study.claims.not_run.get(study.run.scale, {}),
        "margins": {name: plan.margins[name].by_metric for name in described},
        "no_margin": {name: why for name in described if (why := plan.margins[name].why_none)},
        "registration": plan.standing | {"exploratory": exploratory},
        "statistics": study.run.statistics,
    }


def declared(study: Study, name: str, kind: type[E]) -> E:
    """The target's experiment."""
    if not isinstance(experiment := study.beyond.get(name), kind):
        raise InputError(
            f"config: beyond.{name}: is not declared, or extends an experiment that this scale "
            "does not run"
        )
    return experiment


def settings_for(study: Study, name: str, arms: Mapping[str, Arm]) -> dict[str, Any]:
    """The fields of `BeyondSettings`."""
    return {
        "scale": study.run.scale,
        "experiments": [(name, describe(study, name, study.beyond[name], arms))],
        "metric": study.beyond[name].primary_metric,
        "statistics": study.run.statistics,
    }


def plan_test(
    plan: Plan, name: str, widened: Callable[[Mapping[str, Arm]], Mapping[str, Arm]] = dict
) -> tuple[SchemeSettings, Inputs]:
    """A trial's schemes are always exploratory. Other tests must share nothing with it."""
    study, experiment = plan.study, declared(plan.study, name, SchemeTest)
    tested = study.tested_in(name)
    if not (schemes := {scheme: tested.arms[scheme] for scheme in tested.controls}):
        raise InputError(
            "config/arms.yaml: names no scheme file. Add an arm such as {scheme: schemes/mine.py}"
        )
    swept = {scheme: option for scheme, arm in schemes.items() for option in arm.sweep}
    if name == "trial":
        registration = {"plan": None, "exploratory": dict.fromkeys(schemes, "a trial")}
    else:
        if (trial := study.beyond.get("trial")) and (shared := _shared(experiment, trial)):
            raise InputError(f"config: beyond.{name}.{shared}")
        for scheme in (s for s in swept if swept[s] not in schemes[s].options):
            raise InputError(
                f"config/arms.yaml: {scheme}.sweep: a confirming run takes one value. Choose it "
                f"from the trial, and add `options: {{{swept[scheme]}: VALUE}}`"
            )
        causes = plan.standing["exploratory"]
        own = {scheme: causes.get(f"beyond/{name}/{scheme}") for scheme in schemes}
        registration = {"plan": plan.standing["plan"], "exploratory": own}
    settings = SchemeSettings(
        **settings_for(study, name, arms := widened(tested.arms)),
        controls=list(tested.controls.items()),
        registration=registration,
        tracks={scheme: arm.sees for scheme, arm in schemes.items()},
        swept=swept,
    )
    return settings, plan.compare(name, experiment, arms, RULES)


def _shared(experiment: Experiment, trial: Experiment) -> str | None:
    if seeds := sorted({*experiment.seeds} & {*trial.seeds}):
        return f"seeds: a confirming run needs new seeds, but the trial has {seeds}"
    if experiment.benchmark != trial.benchmark:
        return None
    first_task = experiment.held_out_set * experiment.evaluation.tasks
    if first_task < (trial.held_out_set + 1) * trial.evaluation.tasks:
        return "held_out_set: a confirming run needs later tasks than the trial's"
    if experiment.tasks != trial.tasks:
        return "tasks: differ from the trial's, so the two could share tasks"
    return None


def _tables(plan: Plan) -> tuple[TableSettings, Inputs]:
    study, claims = plan.study, plan.study.claims
    used = (e.benchmark for e in study.main_experiments.values() if e.spec.has_references)
    benchmarks = list(dict.fromkeys([*study.run.references, *used]))
    inputs = {f"density/references/{name}": plan.reference_density(name) for name in benchmarks}
    inputs |= {f"density/logs/{name}": plan.log_density(name) for name in study.run.logs}
    inputs |= {f"density/{PUBLIC}{b}": plan.public_log_density(b) for b in study.public_logs}
    for name, experiment in study.main_experiments.items():
        if experiment.evaluate_on != "training":  # a control has another's rollouts
            inputs[f"density/rollouts/{name}"] = plan.rollout_density(name)
        inputs |= plan.compare(name, experiment, study.arms_of(name))
        if experiment.warm_starts:
            # Every arm's would add a tenth to the run.
            updated = {n: arm for n, arm in study.arms_of(name).items() if n == "uniform"}
            inputs |= plan.greedy(name, experiment, updated)
        if experiment.mix:
            inputs[f"mistakes/{name}"] = plan.first_errors(name, experiment, study.arms_of(name))
        if name == study.fine_tuned:
            inputs |= plan.greedy(name, experiment, {})
            inputs["first_errors"] = plan.first_errors(name, experiment, study.arms_of(name))
    settings = TableSettings(
        **analysis_of(plan, study.main_experiments, [*claims.rows, *claims.further_rows]),
        references=benchmarks,
        logs=list(study.run.logs.items()),
        rows=list(claims.rows.items()),
        further_rows=list(claims.further_rows.items()),
    )
    return settings, inputs


def _supplement(plan: Plan) -> tuple[SupplementSettings, Inputs]:
    study, claims, main = plan.study, plan.study.claims, plan.target("tables")
    inputs = {f"synthetic/{name}": plan.sweep(name) for name in study.synthetic}
    ids = [*inputs, *(row_id for rows in claims.tables.values() for row_id in rows)]
    experiments = study.main_experiments | study.experiments
    inputs |= main.inputs
    for name, experiment in experiments.items():
        inputs |= plan.compare(name, experiment, study.arms_of(name))
    settings = SupplementSettings(
        **analysis_of(plan, experiments, ids),
        references=main.settings["references"],
        logs=list(study.run.logs.items()),
        tables=[(name, list(rows.items())) for name, rows in claims.tables.items()],
        synthetic=list(study.synthetic.items()),
        crossovers=claims.crossovers,
    )
    return settings, inputs


def _figures(plan: Plan) -> tuple[FigureSettings, Inputs]:
    inputs = {name: plan.target(name) for name in ("tables", "supplement")}
    name, experiment = next(iter(plan.study.main_experiments.items()))
    arms, seed = plan.study.arms_of(name), experiment.seeds[0]
    made = plan.compare(name, experiment, arms, ("rollouts", "credit"))
    drawn = [arm for arm in _EXAMPLE_ARMS if arm in arms]
    inputs["rollouts"] = made[f"rollouts/{name}/{BASE}/{seed}"]
    inputs |= {f"credit/{arm}": made[f"credit/{name}/{arm}/{seed}"] for arm in drawn}
    return FigureSettings(scale=plan.study.run.scale, arms=drawn), inputs


def _paper(plan: Plan) -> tuple[PaperSettings, Inputs]:
    files = sorted(file for pattern in ("*.typ", "*.bib") for file in Path("paper").glob(pattern))
    inputs = {name: plan.target(name) for name in _ALWAYS}
    begun = plan.buildable(name for name in OPTIONAL_TARGETS if (plan.data / name).is_dir())
    inputs |= {name: artifact for name, artifact in begun.items() if artifact.path.is_dir()}
    quoted = {name: reference_of("small") / f"{name}.csv" for name in PRETRAINED_TABLES}
    settings = PaperSettings(
        scale=plan.study.run.scale,
        sources={file.as_posix(): sha256_of(file) for file in files},
        pretrained={name: read_table(file) for name, file in quoted.items() if file.is_file()},
    )
    return settings, inputs


def _pilot(plan: Plan) -> tuple[PilotSettings, Inputs]:
    study, described, inputs = plan.study, {}, Inputs()
    for name, experiment in study.main_experiments.items():
        piloted, arms = experiment.piloted(), study.arms_of(name) | {_NEGATED: _NEGATED_ARM}
        described[name] = describe(study, name, piloted, arms)
        inputs |= plan.compare(name, piloted, arms)
    settings = PilotSettings(
        scale=study.run.scale,
        experiments=list(described.items()),
        negated=_NEGATED,
        success={name: study.experiments[name].pilot_success for name in described},
        parents={
            row.experiment: row.weakened_from
            for row in study.claims.all_rows.values()
            if isinstance(row, ContrastRow) and row.weakened_from
        },
    )
    return settings, inputs


def _leaderboard(plan: Plan) -> tuple[LeaderboardSettings, Inputs]:
    scales = sorted({1.0, *declared(plan.study, "leaderboard", Leaderboard).lr_scales})

    def at_each_rate(arms: Mapping[str, Arm]) -> dict[str, Arm]:
        return {
            at_rate(name, scale): replace(arm, lr_scale=arm.lr_scale * scale)
            for name, arm in arms.items()
            for scale in scales
        }

    settings, inputs = plan_test(plan, "leaderboard", at_each_rate)
    baselines = [
        n for n, arm in plan.study.tested_in("leaderboard").arms.items() if is_baseline(arm)
    ]
    return LeaderboardSettings(**dict(settings), lr_scales=scales, baselines=baselines), inputs


def _oracle_sweep(plan: Plan) -> tuple[OracleSettings, Inputs]:
    experiment = declared(plan.study, "oracle_sweep", OracleSweep)
    arms = {name: Arm("support", name) for name in ("uniform", "all_turns")}
    sweeps: dict[str, list[OraclePoint]] = {name: [] for name in experiment.exposures}
    for exposure, points in sweeps.items():
        for share in sorted(set(experiment.shares)):
            # With none of the chain exposed, or all of it, the order does not matter.
            order = exposure if 0 < share < 1 else "first"
            name = f"oracle-{order}-{share * 100:g}".replace(".", "_")
            arms[name] = Arm("support", "oracle", options={"share": share, "order": order})
            points.append(OraclePoint(share=share, arm=name))
    told = settings_for(plan.study, "oracle_sweep", arms)
    inputs = plan.compare("oracle_sweep", experiment, arms, RULES)
    return OracleSettings(**told, sweeps=list(sweeps.items())), inputs


def _error_sweep(plan: Plan) -> tuple[SweepSettings, Inputs]:
    study, sweep = plan.study, declared(plan.study, "error_sweep", ErrorSweep)
    if sweep.model or sweep.benchmark != "bfcl":
        raise InputError("config: beyond.error_sweep: needs the miniature, on generated_bfcl")
    levels = {f"reads_{100 * share:g}": level for share, level in sweep.levels().items()}
    arms = {n: study.arms[n] for pair in SWEPT_CONTRASTS.values() for n in pair if n in study.arms}
    inputs = Inputs()
    for name, level in levels.items():
        inputs |= plan.compare(name, level, arms)
        inputs[f"mistakes/{name}"] = plan.first_errors(name, level, arms)
    causes = {
        claim: why for claim, why in plan.standing["exploratory"].items() if claim == SWEEP_CLAIM
    }
    settings = SweepSettings(
        scale=study.run.scale,
        experiments=[(n, describe(study, n, each, arms)) for n, each in levels.items()],
        metric=sweep.primary_metric,
        statistics=study.run.statistics,
        placed=[Level(experiment=n, share=s) for n, s in zip(levels, sweep.levels(), strict=True)],
        predictions=sweep.predictions,
        measured={
            benchmark: 1 - mix.get(Mechanism.WRONG_WRITE, 0) / sum(mix.values())
            for benchmark, mix in sweep.mistakes.items()
            if any(mix.values())
        },
        registration={"plan": plan.standing["plan"], "exploratory": causes},
    )
    return settings, inputs


def _fidelity(plan: Plan) -> tuple[FidelitySettings, Inputs]:
    study, experiment = plan.study, declared(plan.study, "fidelity", Fidelity)
    exact = "success" if experiment.primary_metric == "success" else "scored_support"
    unbiased = Arm(exact, "policy_gradient", aggregation="turn")
    named = {name: study.arms[name] for name in experiment.arms or study.arms}
    trained = {name: arm for name, arm in named.items() if not is_user_file(arm.scheme)}
    if not experiment.arms:  # the built-in schemes and controls that arms.yaml does not name
        trained = {
            "policy_gradient": unbiased,
            "oracle": Arm("support", "oracle"),
            "visible-within_type": Arm("support", "visible", shuffle="within_type").shuffled(),
            "gae-all_turns": replace(Arm("support", "gae"), controls=("flatten",)),
        } | trained
        trained = {n: arm for n, arm in trained.items() if not arm.obstacle_on(experiment.spec)}
    own = (arm.variants(name) for name, arm in study.arms.items() if is_user_file(arm.scheme))
    scored = {name: arm for variants in own for name, arm in variants.items()} | trained
    inputs = plan.gradients("fidelity", experiment, scored, unbiased)
    settings = FidelitySettings(
        **settings_for(study, "fidelity", trained),
        tracks=[(name, arm.sees) for name, arm in scored.items()],
        samples=sorted({int(name.rpartition("/")[2]) for name in inputs}),
    )
    settings.experiments[0][1].arm_settings |= {n: arm_settings(a) for n, a in scored.items()}
    return settings, inputs | plan.compare("fidelity", experiment, trained)


def _curves(plan: Plan) -> tuple[CurveSettings, Inputs]:
    experiment = declared(plan.study, "curves", Curves)
    chosen = {"uniform": Arm("support", "uniform")} | plan.study.arms_in(experiment)
    updates = range(1, experiment.updates + 1)
    labels = {name: [at_update(name, update) for update in updates] for name in chosen}
    arms = {label: chosen[name] for name in chosen for label in labels[name]}
    told = CurveSettings(**settings_for(plan.study, "curves", arms), curves=list(labels.items()))
    return told, plan.compare("curves", experiment, chosen, RULES, experiment.updates)


# An `InputError` from one of these stops only those who ask for its target.
TARGET_PLANS: dict[str, Callable[[Plan], tuple[TargetSettings, Inputs]]] = {
    "tables": _tables,
    "supplement": _supplement,
    "figures": _figures,
    "paper": _paper,
    "pilot": _pilot,
    "leaderboard": _leaderboard,
    "oracle_sweep": _oracle_sweep,
    "error_sweep": _error_sweep,
    "fidelity": _fidelity,
    "curves": _curves,
    "trial": partial(plan_test, name="trial"),
    "confirmation": partial(plan_test, name="confirmation"),
    "published_contrasts": lambda plan: (TargetSettings(scale=plan.study.run.scale), {}),
}
