"""Build a table of predictions (claims), each with the paper's value, ours and a verdict."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import Field

from turncredit.density.summary import QUANTITIES
from turncredit.results import sentences
from turncredit.results.contrasts import Contrast, judge, mean_test, of_task_scores
from turncredit.results.csv_file import Cell, Cells
from turncredit.results.densities import Source, density_provenance
from turncredit.results.estimate_row import EstimateRow, adjust_p_values, interval_cells
from turncredit.results.experiment import Results, TargetSettings
from turncredit.results.target import Provenance, seeds_behind
from turncredit.seeding import generator_for
from turncredit.settings.claims import ContrastRow, PaperRange, QuantityRow
from turncredit.settings.evaluations import BASE
from turncredit.settings.study import StatisticsSettings
from turncredit.statistics.inference import Verdict, bootstrap_interval, judge_quantity, wilcoxon_p
from turncredit.statistics.power import detectable_effect
from turncredit.wording import counted

Claim = ContrastRow | QuantityRow
COLUMNS = (
    *("id", "claim", "quantity", "metric", "setting", "paper", "estimate", "ci_low", "ci_high"),
    *("p_value", "seeds_agreeing", "seeds", "verdict", "evidence", "predicts", "p_holm"),
    *("wilcoxon_p", "bootstrap_low", "bootstrap_high", "margin", "ci90_low", "ci90_high"),
    *("experiment", "aggregation", "no_progress", "no_progress_credit"),
    *("unfinished_share", "overlong_share"),
    *("paper_low", "paper_high", "paper_in_interval", "paper_setting", "scale", "policy", "note"),
    *("section", "source", "registration", "plan", "plan_note", "per_seed"),
    *("arm_mean", "against_mean"),
    *("arm_kl", "against_kl", "diverged_seeds", "learning_rate", "epochs", "errors_at"),
    *("warm_starts", "per_warm_start", "against_learning_rate"),
    *("base_greedy", "arm_greedy", "against_greedy", "prediction", "reason", "short_policy"),
)
# The p-value under which uniform clearly beats the base. At 0.05, arms that learn nothing would get
# a verdict in 7% of studies: 5% by the interval's side, and the rest by the margin.
_CLEARLY = 0.01


class Analysis(TargetSettings):
    """The settings for judging predictions: tolerances, pre-registration and the bootstrap."""

    paper_settings: dict[str, str]  # by experiment: what the paper ran
    not_run: dict[str, str] = Field({})  # by experiment: why this scale leaves it out
    margins: dict[str, dict[str, float]]  # by experiment and metric
    no_margin: dict[str, str] = Field({})  # by experiment: why the pilot gives none
    registration: dict[str, Any] | None = None  # None in a record of the first release
    statistics: StatisticsSettings


@dataclass(frozen=True)
class ClaimTable:
    """Builds the table that says which predictions, such as "arm A beats arm B", a run supports.

    Each prediction gets a row with our estimate, the paper's value and a verdict.
    """

    settings: Analysis
    experiments: Mapping[str, Results]
    sources: Mapping[str, Source] = field(default_factory=dict)
    only: str | None = None  # the id of the one row that an audit wants

    def rows(self, claims: Mapping[str, Claim]) -> list[EstimateRow]:
        """Test each prediction, and return a table row for each, with Holm-adjusted p-values."""
        rows = [self._row(row_id, claim) for row_id, claim in claims.items()]
        adjust_p_values(rows)
        return [row for row in rows if self.only in (None, row.id)]

    def log_rows(self, claims: Mapping[str, Claim]) -> Iterator[EstimateRow]:
        """Yield results rows that test the paper's verifier statistics on each agent log.

        The statistics are k, the number of turns at which the verifier's score rises, C, the number
        of tool calls, and V_d = k / C. A log is tested against the paper's ranges for its
        benchmark. A published log also gets rows for the statistics without such a range, and a
        user's log gets a row for V_d if no range applies to it.
        """
        public = [log for source in self.sources.values() for log in source.logs]
        users = [source for source in self.sources.values() if source.kind == "logs"]
        for source in (*public, *users):
            claimed = []
            for claim_id, claim in claims.items():
                if isinstance(claim, QuantityRow) and self._benchmark_of(claim) == source.benchmark:
                    claimed.append(claim.quantity)
                    row_id = f"{source.name}/{claim.quantity}"
                    row = self._quantity_row(row_id, claim.quantity, source, claim.paper)
                    row.details |= self._stated(claim_id, claim) | {"experiment": None}
                    yield row
            unclaimed = [name for name in ("k_median", "calls", "vd") if name not in claimed]
            if source.kind == "logs":
                unclaimed = [] if claimed else ["vd"]
            for quantity in unclaimed:
                yield self._quantity_row(f"{source.name}/{quantity}", quantity, source, None)

    def _row(self, row_id: str, claim: Claim) -> EstimateRow:
        results = self.experiments.get(claim.experiment)
        if isinstance(claim, QuantityRow) and (source := self._source_for(claim)):
            row = self._quantity_row(row_id, claim.quantity, source, claim.paper)
        elif isinstance(claim, ContrastRow) and results:
            row = self._contrast_row(row_id, claim, results)
        else:
            absent = f"this run has no experiment {claim.experiment}"
            why = self.settings.not_run.get(claim.experiment)
            row = _not_run(row_id, claim, f"{absent}: {why}" if why else absent)
        row.details = self._stated(row_id, claim) | row.details | {"experiment": claim.experiment}
        return row

    def _stated(self, claim_id: str, claim: Claim) -> dict[str, Cell]:
        """Give a prediction's table cells that need no run: its words and the paper's value."""
        cells: dict[str, Cell] = {
            "claim": claim.claim,
            "paper": claim.paper.value,
            "paper_low": claim.paper.low,
            "paper_high": claim.paper.high,
            "paper_setting": self.settings.paper_settings.get(claim.experiment),
            "scale": self.settings.scale,
            **standing_of(claim_id, self.settings.registration),
        }
        if isinstance(claim, QuantityRow):
            benchmark = self._benchmark_of(claim)
            return cells | {"prediction": sentences.quantity_prediction(claim, benchmark)}
        cells["prediction"] = sentences.contrast_prediction(claim)
        return cells | {"metric": claim.metric, "predicts": claim.predicts}

    def _contrast_row(self, row_id: str, claim: ContrastRow, results: Results) -> EstimateRow:
        for arm in (claim.arm, claim.against):
            if (claim.metric, arm) not in results.scores:
                return _not_run(row_id, claim, f"the experiment leaves out the arm {arm}")
        if not (seeds := _seeds_of(claim, results.seeds)):
            needed = claim.after_seeds + (claim.first_seeds or 1)
            lacking = "other" if claim.seeds else f"fewer than {needed}"
            return _not_run(row_id, claim, f"this scale has {lacking} seeds")
        contrast = of_task_scores(results, claim.metric, claim.arm, claim.against, seeds)
        row = contrast.row(row_id)
        if self.only not in (None, row_id):  # Holm's adjustment needs only its p-value
            return row
        row.details |= _arm_cells(claim, contrast, results, seeds)
        margin = self.settings.margins.get(claim.experiment, {}).get(claim.metric)
        if claim.by_construction and results.generated:
            row.reason = (
                f"It gets no verdict, as it is true by construction: {claim.by_construction}."
            )
            row.details["evidence"] = "by construction"
        else:
            why_none = self.settings.no_margin.get(claim.experiment)
            unseen = partial(blind_spot, claim, self.experiments)
            row.verdict, row.reason = judge(contrast, claim.predicts, margin, why_none, unseen)
        if contrast.test is None:
            return row
        if row.verdict is Verdict.INCONCLUSIVE and contrast.test.t is not None:
            gaps = list(contrast.by_unit.values())
            smallest = detectable_effect(float(np.std(gaps, ddof=1)), len(gaps))
            row.note = f"the smallest effect that it could have seen is {smallest:.3f}"
        row.details |= {"margin": margin, "paper_in_interval": _holds(row, claim.paper.value)}
        row.details |= interval_cells("ci90", contrast.test.ci90) | model_cells(contrast, results)
        row.details |= self._other_tests(claim, results, seeds)
        return row

    def _other_tests(
        self, claim: ContrastRow, results: Results, seeds: Sequence[str]
    ) -> dict[str, Cell]:
        """Test two arms' score gap in the paper's three ways, and return table cells of that.

        They are a bootstrap interval and, if a direction is predicted, the number of seeds that
        agree with it and Wilcoxon's p-value. They are only shown: our t test decides the verdict.
        """
        pairs = results.paired(claim.metric, claim.arm, claim.against, seeds)
        statistics, per_task = self.settings.statistics, pairs.pooled(results.warm_starts).per_task
        rng = generator_for("bootstrap", statistics.seed)
        bootstrap = bootstrap_interval(per_task, statistics.bootstrap_draws, rng)
        cells = interval_cells("bootstrap", bootstrap)
        if claim.predicts != "no_difference":
            positive = claim.predicts == "positive"
            cells["seeds_agreeing"] = int((pairs.per_seed * (1 if positive else -1) > 0).sum())
            cells["wilcoxon_p"] = wilcoxon_p(pairs.per_task, "greater" if positive else "less")
        return cells

    def _source_for(self, claim: QuantityRow) -> Source | None:
        results = self.experiments.get(claim.experiment)
        if claim.uses_rollouts(results.evidence if results else None):
            return self.sources.get(f"rollouts/{claim.experiment}")
        kind = "public_logs" if claim.source == "public_logs" else "references"
        return self.sources.get(f"{kind}/{self._benchmark_of(claim)}")

    def _benchmark_of(self, claim: QuantityRow) -> str | None:
        results = self.experiments.get(claim.experiment)
        return claim.benchmark or (results.benchmark if results else None)

    def _quantity_row(
        self, row_id: str, quantity: str, source: Source, paper: PaperRange | None
    ) -> EstimateRow:
        row = source.row(row_id, quantity, self.settings.scale)
        row.details["short_policy"] = sentences.SOURCE_POLICIES.get(source.kind, source.policy)
        row.details["paper_in_interval"] = _holds(row, paper.value if paper else None)
        if source.kind == "rollouts":
            results = self.experiments[str(source.experiment)]
            row.seeds, row.details["short_policy"] = len(results.seeds), results.short_policy
        if source.evidence == "by construction":
            row.reason = "It gets no verdict, as our generator of requests sets this number."
        elif paper is None:
            row.reason = "It gets no verdict, as the paper predicts nothing for these tasks."
        else:
            row.verdict = judge_quantity(row.interval, (paper.low, paper.high))
            reasons = sentences.quantity_reason(row, paper), source.remarks.get(quantity)
            row.reason = " ".join(filter(None, reasons))
        return row


def blind_spot(claim: ContrastRow, experiments: Mapping[str, Results]) -> str | None:
    """Say why an experiment was too weak to show that two arms differ, or None if it was not.

    Arms that learn nothing also score alike, so a tie counts only if training with uniform credit
    clearly beats the base policy. Some predictions say that a gap vanishes in a weakened copy of an
    experiment. Then the original must pass that check, and must also show the gap.
    """
    parent = claim.weakened_from
    results = experiments.get(parent or claim.experiment)

    def clear_gap(arm: str, against: str, level: float) -> float:
        if not (
            results and {(claim.metric, arm), (claim.metric, against)} <= results.scores.keys()
        ):
            return 0
        pairs = results.paired(claim.metric, arm, against)
        test = mean_test(pairs.pooled(results.warm_starts).per_seed)
        return test.estimate if test and test.p_value is not None and test.p_value < level else 0

    if parent and not clear_gap(claim.arm, claim.against, 0.05):
        return f"the stronger setting, {parent}, shows no gap that could vanish"
    if clear_gap("uniform", BASE, _CLEARLY) > 0:
        return None
    place = f" in {parent}" if parent else ""
    return f"uniform does not clearly beat the base{place}, so the arms may not have learnt"


def model_cells(contrast: Contrast, results: Results) -> dict[str, Cell]:
    """Return table cells that break down two arms' score gap by the base model trained from.

    `warm_starts` is the number of base models that we trained. Where seeds are dealt among such
    models, `per_warm_start` has the mean gap on each, as JSON.
    """
    if not results.warm_starts:
        return {"warm_starts": 1 if results.has_warm_start else None}
    means = {unit: float(np.round(gap, 6)) for unit, gap in contrast.by_unit.items()}
    return {"warm_starts": len(means), "per_warm_start": json.dumps(means)}


def standing_of(claim_id: str, registration: Mapping[str, Any] | None) -> dict[str, Cell]:
    """Give a row's cells that say whether its prediction was pre-registered, and if not, why."""
    if registration is None:
        return {}
    cause = registration["exploratory"].get(claim_id)
    status = "exploratory" if cause else "registered"
    return {"registration": status, "plan": registration["plan"], "plan_note": cause}


def claim_provenance(cells: Cells, claim: Claim | None, settings: TargetSettings) -> Provenance:
    """Say which statistic, arms and seeds are behind a stored row of a table of predictions.

    `claim` is the prediction that the row tests. It is None for a row that measures a log.
    """
    if cells["verdict"] == "not run":
        return Provenance(f"none, since {cells['note']}")
    if not isinstance(claim, ContrastRow):
        experiment = dict(settings.experiments).get(cells["experiment"])
        benchmark = experiment.benchmark if experiment else ""
        return density_provenance({"benchmark": benchmark, **cells})
    seeds = _seeds_of(claim, seeds_behind(cells, settings))
    models = f" over their {cells['warm_starts']} models" if cells.get("per_warm_start") else ""
    statistic = (
        f"{cells['quantity']} in {claim.metric}, paired by seed and task, averaged over "
        f"{counted(len(seeds), 'seed')}, with a paired t interval{models}"
    )
    arms = [claim.arm, claim.against]
    return Provenance(statistic, cells["experiment"], arms, seeds, claim.metric, is_contrast=True)


def _arm_cells(
    claim: ContrastRow, contrast: Contrast, results: Results, seeds: Sequence[str]
) -> dict[str, Cell]:
    """Give the table cells that say how two compared arms were trained, and what each scored."""
    arms = {"arm": claim.arm, "against": claim.against}
    cells: dict[str, Cell] = {
        "short_policy": results.short_policy,
        "unfinished_share": results.share_of_rollouts("unfinished_episodes"),
        "overlong_share": results.share_of_rollouts("overlong_episodes"),
        "aggregation": results.aggregation,
        "no_progress": " and ".join(results.no_progress_rules_used(arms.values())),
        "no_progress_credit": max(
            results.mean_report("no_progress_credit", arm, seeds) or 0.0 for arm in arms.values()
        ),
        "diverged_seeds": len(contrast.diverged),
        "errors_at": results.errors_at,
        "base_greedy": results.greedy_mean(claim.metric, BASE, seeds),
        "learning_rate": results.learning_rate(claim.arm),
        "against_learning_rate": results.learning_rate(claim.against),
        "epochs": results.settings.get("update", {}).get("epochs"),
    }
    for side, arm in arms.items():
        scores = [results.per_seed(claim.metric, arm)[seed] for seed in contrast.by_seed]
        cells[f"{side}_mean"] = fmean(scores) if scores else None
        cells[f"{side}_kl"] = results.mean_report("kl", arm, seeds)
        cells[f"{side}_greedy"] = results.greedy_mean(claim.metric, arm, seeds)
    return cells


def _seeds_of(claim: ContrastRow, available: Sequence[str]) -> list[str]:
    return [str(seed) for seed in claim.seeds_among(list(map(int, available))) or ()]


def _holds(row: EstimateRow, value: float | None) -> bool | None:
    if row.interval is None or value is None:
        return None
    return row.interval[0] <= value <= row.interval[1]


def _not_run(row_id: str, claim: Claim, why: str) -> EstimateRow:
    row = EstimateRow(id=row_id, verdict=Verdict.NOT_RUN, reason=sentences.sentence(why), note=why)
    if isinstance(claim, ContrastRow):
        row.quantity = f"{claim.arm} - {claim.against}"
    else:
        row.quantity = QUANTITIES[claim.quantity]
    row.details = {"registration": None, "plan_note": None}
    return row
