"""A table of claims, such as Table 2: each with the paper's value, ours and a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from turncredit.density.summary import QUANTITIES
from turncredit.results import csv_file
from turncredit.results.contrasts import Cells, Contrast, estimate_cells
from turncredit.results.densities import Source, density_provenance
from turncredit.results.experiment import Results, Run, TargetSettings
from turncredit.results.sentences import (
    contrast_prediction,
    quantity_prediction,
    quantity_reason,
    sentence,
)
from turncredit.results.target import Provenance, seeds_behind
from turncredit.settings.claims import ContrastRow, PaperRange, QuantityRow, Row
from turncredit.settings.study import StatisticsSettings
from turncredit.statistics.inference import (
    Verdict,
    holm,
    judge_quantity,
)
from turncredit.wording import counted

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
_POLICIES = {
    "public_logs": "real models, from public logs",
    "references": "none: the benchmark's gold calls",
}


class Analysis(TargetSettings):
    """What a table of claims is told."""

    paper_settings: dict[str, str]
    not_run: dict[str, str] = Field({})
    margins: dict[str, dict[str, float]]
    no_margin: dict[str, str] = Field({})  # why the pilot gives none, by experiment
    registration: dict[str, Any] | None = None  # None: a run of the first release
    statistics: StatisticsSettings


def claim_provenance(
    cells: csv_file.Cells, row: Row | None, settings: TargetSettings
) -> Provenance:
    """Of a printed row, and the claim that it is about."""
    if cells["verdict"] == "not run":
        return Provenance(f"none, since {cells['note']}")
    if not isinstance(row, ContrastRow):
        experiment = dict(settings.experiments).get(cells["experiment"])
        return density_provenance(
            {"benchmark": experiment.benchmark if experiment else "", **cells}
        )
    seeds = list(map(str, row.seeds_among(list(map(int, seeds_behind(cells, settings)))) or ()))
    several = cells.get("per_warm_start") and f" over their {cells['warm_starts']} models"
    return Provenance(
        f"{cells['quantity']} in {row.metric}, paired by seed and task, averaged over "
        f"{counted(len(seeds), 'seed')}, with a paired t interval{several or ''}",
        cells["experiment"],
        arms=[row.arm, row.against],
        seeds=seeds,
        metric=row.metric,
        is_contrast=True,
    )


@dataclass(frozen=True)
class Table2:
    scale: str
    results: Mapping[str, Results]
    densities: Mapping[str, Source]
    paper_settings: Mapping[str, str]
    margins: Mapping[str, Mapping[str, float]]  # experiment → metric
    statistics: StatisticsSettings
    registration: Mapping[str, Any] | None = None
    not_run: Mapping[str, str] = field(default_factory=dict)  # why, by experiment
    only: str | None = None  # the id of the one row that is wanted
    no_margin: Mapping[str, str] = field(default_factory=dict)  # why, by experiment

    @classmethod
    def of_run(cls, run: Run[Analysis], densities: Mapping[str, Source]) -> Table2:
        """From a target's settings and inputs."""
        told = run.settings
        return cls(
            told.scale,
            run.experiments,
            densities,
            told.paper_settings,
            told.margins,
            told.statistics,
            told.registration,
            told.not_run,
            run.row["id"] if run.row else None,
            told.no_margin,
        )

    def family(self, rows: Mapping[str, Row]) -> list[Cells]:
        """The rows' cells, with Holm's adjustment over those that have a p-value."""
        table = [self._row(row_id, row) for row_id, row in rows.items()]
        tested = [cells for cells in table if cells.get("p_value") is not None]
        adjusted = holm(np.array([cells["p_value"] for cells in tested]))
        for cells, p_holm in zip(tested, adjusted, strict=True):
            cells["p_holm"] = float(p_holm)
        return [cells for cells in table if self.only in (None, cells["id"])]

    def log_rows(self, rows: Mapping[str, Row]) -> Iterator[Cells]:
        """Each log repeats the claims on its benchmark's k and C. Without any, it gives V_d.

        A public log gives k and C too, whether or not the paper claims a value for them.
        """
        public = [log for source in self.densities.values() for log in source.logs]
        users = [source for name, source in self.densities.items() if name.startswith("logs/")]
        for source in (*public, *users):
            claims = {
                row_id: row
                for row_id, row in rows.items()
                if isinstance(row, QuantityRow) and self._benchmark_of(row) == source.benchmark
            }
            for row_id, row in claims.items():
                own: Cells = {"id": f"{source.name}/{row.quantity}", "experiment": None}
                stated = self._stated(row_id, row) | own
                yield stated | self._quantity(row.quantity, row.paper, source)
            claimed = {row.quantity for row in claims.values()}
            unclaimed = [name for name in ("k_median", "calls", "vd") if name not in claimed]
            if source in users:
                unclaimed = [] if claims else ["vd"]
            for quantity in unclaimed:
                measured = self._quantity(quantity, None, source)
                yield {"id": f"{source.name}/{quantity}", "scale": self.scale, **measured}

    def _stated(self, row_id: str, row: Row) -> Cells:
        if isinstance(row, ContrastRow):
            prediction = contrast_prediction(row)
        else:
            prediction = quantity_prediction(row.quantity, row.paper, self._benchmark_of(row))
        return {
            "id": row_id,
            "claim": row.claim,
            "prediction": prediction,
            "paper": row.paper.value,
            "paper_low": row.paper.low,
            "paper_high": row.paper.high,
            "paper_setting": self.paper_settings.get(row.experiment),
            "scale": self.scale,
            "experiment": row.experiment,
            **standing_of(row_id, self.registration),
        }

    def _row(self, row_id: str, row: Row) -> Cells:
        cells = self._stated(row_id, row)
        if isinstance(row, ContrastRow):
            quantity = f"{row.arm} - {row.against}"
            cells |= {"quantity": quantity, "metric": row.metric, "predicts": row.predicts}
            if results := self.results.get(row.experiment):
                return cells | self._contrast(row, results, whole=self.only in (None, row_id))
        elif source := self._source_for(row):
            return cells | self._quantity(row.quantity, row.paper, source)
        else:
            cells["quantity"] = QUANTITIES[row.quantity]
        absent = f"this run has no experiment {row.experiment}"
        reason = self.not_run.get(row.experiment)
        return cells | _not_run(f"{absent}: {reason}" if reason else absent)

    def _contrast(self, row: ContrastRow, results: Results, whole: bool) -> Cells:
        """Unless `whole`, only as far as the p-value that other rows' adjustment needs."""
        for arm in (row.arm, row.against):
            if (row.metric, arm) not in results.scores:
                return _not_run(f"the experiment leaves out the arm {arm}")
        if (chosen := row.seeds_among(list(map(int, results.seeds)))) is None:
            lacking = (
                "other" if row.seeds else f"fewer than {row.after_seeds + (row.first_seeds or 1)}"
            )
            return _not_run(f"this scale has {lacking} seeds")
        contrast = Contrast(
            row,
            results,
            list(map(str, chosen)),
            self.margins.get(row.experiment, {}).get(row.metric),
            self.results.get(row.weakened_from or ""),
            self.no_margin.get(row.experiment),
        )
        if whole:
            return contrast.cells(self.statistics)
        return {"p_value": contrast.test.p_value if contrast.test else None}

    def _source_for(self, row: QuantityRow) -> Source | None:
        results = self.results.get(row.experiment)
        if row.uses_rollouts(results.evidence if results else None):
            return self.densities.get(f"rollouts/{row.experiment}")
        kind = "public_logs" if row.source == "public_logs" else "references"
        return self.densities.get(f"{kind}/{self._benchmark_of(row)}")

    def _benchmark_of(self, row: QuantityRow) -> str | None:
        results = self.results.get(row.experiment)
        return row.benchmark or (results.benchmark if results else None)

    def _quantity(self, quantity: str, paper: PaperRange | None, source: Source) -> Cells:
        cells: Cells = {
            "quantity": QUANTITIES[quantity],
            "setting": source.setting,
            "policy": source.policy,
            "evidence": source.evidence,
            "note": source.note,
            "source": source.name,
        }
        if source.name.startswith("rollouts/"):
            results = self.results[str(source.experiment)]
            cells |= {"seeds": len(results.seeds), "short_policy": results.short_policy}
        else:
            cells["short_policy"] = _POLICIES.get(source.name.partition("/")[0], source.policy)
        estimate = source.density.estimates[quantity]
        if estimate is not None:
            cells |= estimate_cells(
                estimate.value, estimate.interval, paper.value if paper else None
            )
        if source.evidence == "by construction":
            cells["reason"] = "It gets no verdict, as our generator of requests sets this number."
        elif paper:
            verdict = Verdict.INCONCLUSIVE
            if estimate:
                verdict = judge_quantity(estimate.value, estimate.interval, (paper.low, paper.high))
            reasons = (quantity_reason(verdict, estimate, paper), source.remarks.get(quantity))
            cells |= {"verdict": verdict, "reason": " ".join(filter(None, reasons))}
        else:
            cells["reason"] = "It gets no verdict, as the paper predicts nothing for these tasks."
        return cells


def standing_of(claim_id: str, registration: Mapping[str, Any] | None) -> Cells:
    """The cells that say whether a claim was registered, and if not, why."""
    if registration is None:  # a run of the first release
        return {}
    cause = registration["exploratory"].get(claim_id)
    status = "exploratory" if cause else "registered"
    return {"registration": status, "plan": registration["plan"], "plan_note": cause}


def _not_run(reason: str) -> Cells:
    cells: Cells = {"verdict": Verdict.NOT_RUN, "reason": sentence(reason), "note": reason}
    return cells | {"registration": None, "plan_note": None}
