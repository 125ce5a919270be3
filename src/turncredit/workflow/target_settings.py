"""Build the param `settings` of each rule that makes result files, from config/.

The param holds all that the files say besides the measured scores.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from turncredit.episodes.mistakes import Mechanism
from turncredit.registration.file import read_registration
from turncredit.registration.margins import margins_of
from turncredit.registration.standing import standing
from turncredit.results.csv_file import read_table
from turncredit.results.targets.error_sweep import SWEEP_CLAIM
from turncredit.results.targets.paper import PRETRAINED_TABLES
from turncredit.settings.beyond import (
    CURVES_CLAIM,
    CURVES_PREDICTIONS,
    Curves,
    ErrorSweep,
    OracleSweep,
    is_baseline,
)
from turncredit.settings.claims import ContrastRow
from turncredit.settings.description import Described, arm_settings, describe
from turncredit.settings.evaluations import checkpoints_of
from turncredit.settings.study import Study
from turncredit.store.inventory import REFERENCE
from turncredit.store.record import sha256_of
from turncredit.workflow.comparisons import (
    NEGATED,
    SCORING,
    TRUTH,
    comparisons_of,
    declared,
    leaderboard_rates,
    oracle_arm,
    reported_name,
)

Values = dict[str, Any]
_EXAMPLE_ARMS = ("uniform", "all_turns", "per_turn", "shuffled")


def tables(study: Study) -> Values:
    """Return the settings for making Table 2, the main results, which test the paper's claims.

    They hold the prediction that each row tests, and which predictions were pre-registered.
    """
    claims = study.claims
    return _analysis(study, "tables", [*claims.rows, *claims.further_rows]) | {
        "rows": list(claims.rows.items()),
        "further_rows": list(claims.further_rows.items()),
    }


def supplement(study: Study) -> Values:
    """Return the settings for making the supplementary results: the tables beyond the main one.

    They hold each table's rows, and the parameter sweeps in the paper's toy environment.
    """
    claims = study.claims
    ids = [f"synthetic/{name}" for name in study.synthetic]
    ids += [row_id for rows in claims.tables.values() for row_id in rows]
    return _analysis(study, "supplement", ids) | {
        "tables": [(name, list(rows.items())) for name, rows in claims.tables.items()],
        "synthetic": list(study.synthetic.items()),
        "crossovers": claims.crossovers,
    }


def figures(study: Study) -> Values:
    """Return the settings for making the figures: the scale, and the arms that Figure 1 shows."""
    arms = study.arms_of(next(iter(study.main_experiments)))
    return {"scale": study.run.scale, "arms": [arm for arm in _EXAMPLE_ARMS if arm in arms]}


def paper(study: Study) -> Values:
    """Return the settings for building our PDF report, with the hashes of its Typst sources.

    They also hold two committed runs that the report quotes: one with a pretrained model (the
    preset `small`), and a repeat of the main study on other models (`second_set`).
    """
    files = sorted(file for pattern in ("*.typ", "*.bib") for file in Path("paper").glob(pattern))
    quoted = {name: REFERENCE / f"small/{name}.csv" for name in PRETRAINED_TABLES}
    repeat = REFERENCE / "second_set/table2_details.csv"
    return {
        "scale": study.run.scale,
        "sources": {file.as_posix(): sha256_of(file) for file in files},
        "pretrained": {name: read_table(file) for name, file in quoted.items() if file.is_file()},
        "second_set": read_table(repeat) if repeat.is_file() else [],
    }


def published_contrasts(study: Study) -> Values:
    """Return the settings for reanalysing the paper's own numbers: just the scale's name."""
    return {"scale": study.run.scale}


def pilot(study: Study) -> Values:
    """Return the settings for making pilot.csv, the checks of a tuning run on separate seeds.

    They include the range in which each experiment's base policy should succeed.
    """
    rows = [row for row in study.claims.all_rows.values() if isinstance(row, ContrastRow)]
    return _experiments(study, "pilot") | {
        "negated": NEGATED,
        "success": {name: each.pilot_success for name, each in study.main_experiments.items()},
        "parents": {row.experiment: row.weakened_from for row in rows if row.weakened_from},
    }


def trial(study: Study) -> Values:
    """Return the settings for making trial.csv, which tests a user's credit schemes in development.

    They name each scheme and its control arms. A trial never counts as pre-registered.
    """
    settings = _scheme_test(study, "trial")
    causes = dict.fromkeys(settings["tracks"], "a trial")
    return settings | {"registration": {"plan": None, "exploratory": causes}}


def confirmation(study: Study, target: str = "confirmation") -> Values:
    """Return the settings for making the table of a final test of credit schemes, on fresh seeds.

    They name each scheme and its control arms, and say whether it was pre-registered in time.
    """
    settings, registered = _scheme_test(study, target), _standing(study)
    causes = registered["exploratory"]
    by_scheme = {name: causes.get(f"beyond/{target}/{name}") for name in settings["tracks"]}
    return settings | {"registration": registered | {"exploratory": by_scheme}}


def leaderboard(study: Study) -> Values:
    """Return the settings for making leaderboard.csv, which ranks credit schemes at an equal KL.

    They are those of `confirmation`, with the learning rates to try and the baseline schemes.
    """
    settings, arms = confirmation(study, "leaderboard"), study.tested_in("leaderboard").arms
    baselines = [name for name, arm in arms.items() if is_baseline(arm)]
    return settings | {"lr_scales": leaderboard_rates(study), "baselines": baselines}


def oracle_sweep(study: Study) -> Values:
    """Return the settings for oracle_sweep.csv, which tests when per-turn credit beats uniform.

    An oracle grades a growing share of a task's correct tool calls one by one. The settings name
    the arm that is trained at each share.
    """
    sweep = declared(study, "oracle_sweep", OracleSweep)
    shares = sorted(set(sweep.shares))
    points = {
        exposure: [{"share": share, "arm": oracle_arm(exposure, share)[0]} for share in shares]
        for exposure in sweep.exposures
    }
    return _beyond(study, "oracle_sweep") | {"sweeps": list(points.items())}


def error_sweep(study: Study) -> Values:
    """Return the settings for error_sweep.csv, which tests if it matters where a base policy errs.

    The tiny base models imitate a script with deliberate mistakes. Each experiment moves another
    share of those from the calls that change state to the calls that only read it. The settings
    hold these shares, and the pre-registered predictions.
    """
    settings, sweep = _beyond(study, "error_sweep"), declared(study, "error_sweep", ErrorSweep)
    levels = zip(dict(settings["experiments"]), sweep.levels(), strict=True)
    mixes = {benchmark: mix for benchmark, mix in sweep.mistakes.items() if any(mix.values())}
    return settings | {
        "placed": [{"experiment": name, "share": share} for name, share in levels],
        "predictions": sweep.predictions,
        "measured": {
            benchmark: 1 - mix.get(Mechanism.WRONG_WRITE, 0) / sum(mix.values())
            for benchmark, mix in mixes.items()
        },
        "registration": _standing(study, [SWEEP_CLAIM]),
    }


def curves(study: Study) -> Values:
    """Return the settings for making curves.csv, the learning curves of runs of many updates.

    They give each arm's checkpoints and learning rate, and the pre-registered predictions.
    """
    comparison = comparisons_of(study, "curves")["curves"]
    experiment, arms = comparison.experiment, comparison.arms
    assert isinstance(experiment, Curves)
    updates = checkpoints_of(experiment.updates, experiment.evaluate_every)
    labels = {name: [f"{name}-update{update}" for update in updates[1:]] for name in arms}
    evaluated = arms | {label: arms[name] for name in arms for label in labels[name]}
    return _beyond(study, "curves") | {
        "experiments": [("curves", describe(study, "curves", experiment, evaluated))],
        "curves": list(labels.items()),
        "updates": updates,
        "learning_rates": {name: experiment.run_rate(name, arm) for name, arm in arms.items()},
        "shuffles": {
            shuffle: name
            for (shuffle, moved), (name, arm) in permutations(arms.items(), 2)
            if name != "uniform" and moved == replace(arm, shuffle=moved.shuffle).shuffled()
        },
        "ranked": list(experiment.named_arms(study.arms)),
        "predictions": CURVES_PREDICTIONS,
        "registration": _standing(study, [CURVES_CLAIM]),
    }


def fidelity(study: Study) -> Values:
    """Return the settings for making fidelity.csv: which arms' gradients, on which seeds.

    That table compares each credit scheme's gradient with the true policy gradient.
    """
    settings, scoring = _beyond(study, "fidelity"), comparisons_of(study, "fidelity")[SCORING]
    trained: Described = settings["experiments"][0][1]
    trained.arm_settings |= {name: arm_settings(arm) for name, arm in scoring.arms.items()}
    tracks = [(name, arm.sees) for name, arm in scoring.arms.items()]
    return settings | {"tracks": tracks, "samples": sorted(scoring.experiment.seeds)}


def gold_benchmarks(study: Study) -> list[str]:
    """Return the names of the benchmarks whose correct (gold) solutions the study replays.

    Replaying a solution shows how many of its tool calls the verifier's score responds to.
    """
    used = [e.benchmark for e in study.main_experiments.values() if e.spec.has_references]
    return list(dict.fromkeys([*study.run.references, *used]))


def _experiments(study: Study, target: str) -> Values:
    described = []
    for folder, comparison in comparisons_of(study, target).items():
        if folder not in (SCORING, TRUTH):
            name = reported_name(folder)
            described.append((name, describe(study, name, comparison.experiment, comparison.arms)))
    return {"scale": study.run.scale, "experiments": described}


def _standing(study: Study, claims: Iterable[str] | None = None) -> Values:
    """Say which of the predictions `claims` do not count as pre-registered, and why.

    Returns `plan`, the pre-registration's hash, and `exploratory`, a reason by prediction's id. By
    default all predictions are checked.
    """
    found = standing(study, read_registration(study.run.scale))
    causes = found["exploratory"]
    wanted = causes if claims is None else claims
    return found | {"exploratory": {claim: causes[claim] for claim in wanted if claim in causes}}


def _analysis(study: Study, target: str, claims: Iterable[str]) -> Values:
    settings, registered = _experiments(study, target), read_registration(study.run.scale)
    every_margin = margins_of(study, registered.margins if registered else {})
    margins = {name: every_margin[name] for name, _ in settings["experiments"]}
    return settings | {
        "paper_settings": study.claims.paper_settings,
        "not_run": study.claims.not_run.get(study.run.scale, {}),
        "margins": {name: margin.by_metric for name, margin in margins.items()},
        "no_margin": {name: margin.why_none for name, margin in margins.items() if margin.why_none},
        "registration": _standing(study, claims),
        "statistics": study.run.statistics,
        "references": gold_benchmarks(study),
        "logs": list(study.run.logs.items()),
    }


def _beyond(study: Study, target: str) -> Values:
    settings, metric = _experiments(study, target), study.beyond[target].primary_metric
    return settings | {"metric": metric, "statistics": study.run.statistics}


def _scheme_test(study: Study, target: str) -> Values:
    settings, tested = _beyond(study, target), study.tested_in(target)
    schemes = {name: tested.arms[name] for name in tested.controls}
    return settings | {
        "controls": list(tested.controls.items()),
        "tracks": {name: arm.sees for name, arm in schemes.items()},
        "swept": {name: option for name, arm in schemes.items() for option in arm.sweep},
    }
