"""Compare the predictions in config/ with the pre-registered ones, to find the exploratory."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from turncredit.registration.claim_data import SCHEME_TESTS, FirstPlans
from turncredit.registration.file import AnalysisPlan, Registration
from turncredit.registration.margins import Margin, PilotMargins, margins_of, registered_settings
from turncredit.settings.beyond import CURVES_CLAIM, CURVES_PREDICTIONS, Curves, ErrorSweep
from turncredit.settings.claims import ContrastRow, Row
from turncredit.settings.description import arm_settings
from turncredit.settings.evaluations import BASE
from turncredit.settings.experiment import Experiment
from turncredit.settings.study import Study
from turncredit.store.changes import changed_values
from turncredit.store.keys import user_key
from turncredit.store.precedence import committed_plan
from turncredit.wording import listed

NEW = "it is not in the registered plan"
TOO_LATE = "it was registered after its results existed"
# One wording before and after the run, since it is part of the tables' key.
UNCOMMITTED = "its plan was not committed before its data were first made"

_SWEEP = "error_sweep"


def present_plan(study: Study, piloted: PilotMargins) -> AnalysisPlan:
    """Return the analysis plan that config/ gives now, in the form that is pre-registered.

    It has each prediction with its seeds and arms, and each experiment's settings. `piloted` holds
    the gaps that count as no difference, where a pilot run sets them.
    """
    rows, margins = study.claims.all_rows.items(), margins_of(study, piloted)
    # A quantity can be measured on the references, with no experiment.
    claims = {
        row_id: _claim(study, row, margins)
        for row_id, row in rows
        if row.experiment in study.experiments
        or not (isinstance(row, ContrastRow) or row.source == "rollouts")
    }
    for name, sweep in study.synthetic.items():
        paper = study.claims.crossovers.get(name.removeprefix("exposure/"))
        claimed = {"range": [paper.low, paper.high]} if paper else {}
        claims[f"synthetic/{name}"] = sweep.model_dump() | claimed
    described: dict[str, Experiment] = dict(study.experiments)
    for target in (name for name in (*SCHEME_TESTS, _SWEEP) if name in study.beyond):
        claims |= _sweep_claim(study) if target == _SWEEP else _scheme_claims(study, target)
        described[f"beyond/{target}"] = study.beyond[target]
    curves = study.beyond.get("curves")
    if isinstance(curves, Curves):
        claims[CURVES_CLAIM] = _curves_claim(study, curves)
        # The claim holds its own arms' rates, so that a user may add a rate for another arm.
        described[CURVES_CLAIM] = curves.model_copy(update={"learning_rates": {}})
    experiments = {name: registered_settings(study, each) for name, each in described.items()}
    plan: dict[str, Any] = {"claims": claims, "experiments": experiments}
    plan |= {"margins": piloted} if study.has_pilot_margins else {}
    return dict(json.loads(json.dumps(plan)))  # as it would be read back: no tuples


def changes_by_claim(registered: AnalysisPlan, present: AnalysisPlan) -> dict[str, str]:
    """Map the id of each prediction added or changed since pre-registration to what differs."""

    def whole(plan: AnalysisPlan, claim_id: str) -> Mapping[str, Any]:
        claim = plan["claims"][claim_id]
        stated = {**plan["experiments"].get(claim.get("experiment"), {}), **claim}
        if "margin" not in registered["claims"][claim_id]:  # older plans gave a direction none
            stated.pop("margin", None)
        return stated

    found = {
        claim_id: listed(
            [*changed_values(whole(registered, claim_id), whole(present, claim_id))], 3, "; "
        )
        if claim_id in registered["claims"]
        else NEW
        for claim_id in present["claims"]
    }
    return {claim_id: changes for claim_id, changes in found.items() if changes}


def standing(study: Study, registered: Registration | None) -> dict[str, Any]:
    """Say which of the study's predictions are not validly pre-registered, and why.

    Returns `plan`, the registration's hash or None, and `exploratory`, a reason by prediction's id.
    """
    present = present_plan(study, registered.margins if registered else {})
    if registered is None:
        causes = dict.fromkeys(present["claims"], "this scale has no registered plan")
        return {"plan": None, "exploratory": causes}
    late = dict.fromkeys(registered.too_late, TOO_LATE)
    causes = late | changes_by_claim(registered.plan, present)
    # A run notes HEAD's plan in its records, so this is the same before it and after.
    first = FirstPlans(study, to_come=committed_plan(study.run.scale))
    others = (claim_id for claim_id in present["claims"] if claim_id not in causes)
    causes |= dict.fromkeys(uncommitted(registered, others, first), UNCOMMITTED)
    return {"plan": registered.name, "exploratory": causes}


def uncommitted(registered: Registration, claims: Iterable[str], first: FirstPlans) -> list[str]:
    """Return the ids among `claims` whose data were made before their registration was in git."""
    stated = registered.plan["claims"]
    return [c for c in claims if not first.of(c, stated[c]) <= registered.plans_with(c)]


def _claim(study: Study, row: Row, margins: Mapping[str, Margin]) -> dict[str, Any]:
    if not isinstance(row, ContrastRow):
        claim = row.model_dump(exclude={"claim", "paper", "experiment"}, exclude_defaults=True)
        claim["range"] = [row.paper.low, row.paper.high]
        if (sampled := study.experiments.get(row.experiment)) and row.uses_rollouts(
            sampled.evidence
        ):
            claim |= {"experiment": row.experiment, "seeds": sampled.seeds}
        return claim
    left_out = {"claim", "paper", "first_seeds", "seeds"}
    claim = row.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
    arms = {name: study.arms[name] for name in (row.arm, row.against) if name != BASE}
    claim["seeds"] = row.seeds_among(study.experiments[row.experiment].seeds)
    claim["arms"] = {name: arm_settings(arm) for name, arm in arms.items()}
    claim["margin"] = margins[row.experiment].by_metric.get(row.metric)
    return claim


def _scheme_claims(study: Study, target: str) -> dict[str, Any]:
    """Build the pre-registration entry of each credit scheme in a final test, by prediction's id.

    `target` names the test: `confirmation` or `leaderboard`. An entry fixes the seeds, the metric
    and the arm's settings, and for a user's scheme the hash of its code.
    """
    experiment, claims = study.beyond[target], {}
    tested = study.tested_in(target)
    for name in tested.controls:
        arm = tested.arms[name]
        claims[f"beyond/{target}/{name}"] = {
            "experiment": f"beyond/{target}",
            "seeds": experiment.seeds,
            "metric": experiment.primary_metric,
            "arm": arm_settings(arm),
            **{k: v for k, v in user_key(arm.scheme, arm.files)[0].items() if k != "folders"},
        }
    return claims


def _curves_claim(study: Study, curves: Curves) -> dict[str, Any]:
    arms = {
        name: arm_settings(arm) | {"learning_rate": curves.run_rate(name, arm)}
        for name, arm in curves.named_arms(study.arms).items()
    }
    signs = {row_id: sign for row_id, (sign, _) in CURVES_PREDICTIONS.items()}
    return {"experiment": CURVES_CLAIM, "seeds": curves.seeds, "arms": arms, "predictions": signs}


def _sweep_claim(study: Study) -> dict[str, Any]:
    experiment, name = study.beyond[_SWEEP], f"beyond/{_SWEEP}"
    arms = {arm: arm_settings(each) for arm, each in study.arms_in(experiment).items()}
    assert isinstance(experiment, ErrorSweep)
    claim = {"seeds": experiment.seeds, "arms": arms, "predictions": experiment.predictions}
    return {name: {"experiment": name, **claim}}
