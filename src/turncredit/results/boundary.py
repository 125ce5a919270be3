"""Tabulate the sweeps on the paper's toy task: each point, and where per-turn credit wins."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isfinite
from typing import get_args

import numpy as np

from turncredit.results.claims import Analysis, standing_of
from turncredit.results.contrasts import judge, of_gaps
from turncredit.results.csv_file import Cell
from turncredit.results.estimate_row import EstimateRow
from turncredit.results.sweeps import Point
from turncredit.results.toy import Exposure, Floats
from turncredit.seeding import generator_for
from turncredit.settings.claims import PaperValue
from turncredit.settings.study import StatisticsSettings
from turncredit.settings.synthetic import EXPOSURE, Sweep
from turncredit.statistics.crossover import crossover
from turncredit.statistics.inference import judge_quantity

_CONDITION = (
    *("sweep", "condition", "structure", "algorithm", "signal", "turns", "causal", "actions"),
    *("width", "learning_rate", "seeds", "scale", "policy", "source", "registration", "plan"),
    "plan_note",
)
POINT_COLUMNS = (
    *("id", "quantity", "exposure", "exposed", "vd", "arm_mean", "against_mean", "estimate"),
    *("ci_low", "ci_high", "predicts", "verdict", *_CONDITION, "per_seed"),
)
CROSSOVER_COLUMNS = (
    *("id", "quantity", "exposure", "grid", "estimate", "ci_low", "ci_high", "paper", "paper_low"),
    *("paper_high", "verdict", "note", *_CONDITION),
)


def crossover_row(
    row_id: str, against: str, vd: Floats, gaps: Floats, statistics: StatisticsSettings
) -> EstimateRow:
    """Estimate how much the verifier must see for per-turn credit to beat the arm `against`.

    `vd` holds the shares of a task's steps that the verifier sees. `gaps` is seeds × points, and
    holds the per-turn arm's lead at each share. The row has the share at which that lead crosses 0.
    """
    rng = generator_for("crossover", statistics.seed)
    found = crossover(vd, gaps, statistics.bootstrap_draws, rng)
    row = EstimateRow(id=row_id, estimate=found.value, interval=(found.low, found.high))
    row.quantity = f"V_d from which targeted beats {against}"
    row.note = None if isfinite(found.high) else "an empty value means no crossover"
    return row


@dataclass(frozen=True)
class Condition:
    """The results of one variant of a sweep on the paper's toy RL task, ready to be tabulated.

    A sweep compares credit schemes while it varies how many turns affect the return, or how many of
    those the verifier scores.
    """

    name: str  # such as exposure/chain
    sweep: Sweep
    points: list[Point]
    settings: Analysis
    paper: PaperValue  # the crossover that the paper reports for this condition

    def point_rows(self) -> Iterator[EstimateRow]:
        """Yield synthetic.csv's rows: a scheme's gain over uniform credit on the toy RL task.

        There is a row for each value of what the sweep varies, such as the number of turns that
        affect the return.
        """
        for point in (point for point in self.points if point.arm != "uniform"):
            contrast = of_gaps(self._gaps(point), point.arm, "uniform")
            row = contrast.row(f"{self.name}/{point.causal}", **self._origin(point.causal))
            row.details["arm_mean"] = float(np.mean(point.scores))
            row.details["against_mean"] = float(np.mean(self._uniform(point)))
            if point.exposed is None:
                # The paper predicts that concentration wins only if it covers every causal turn.
                predicts = "positive" if point.causal <= self.sweep.budget else "negative"
                row.verdict, row.details["predicts"] = judge(contrast, predicts)[0], predicts
            else:
                row.id = f"{self.name}/{point.exposure}/{point.exposed}"
                row.details |= {"exposure": point.exposure, "exposed": point.exposed}
                row.details["vd"] = point.exposed / point.causal
            yield row

    def crossover_rows(self) -> Iterator[EstimateRow]:
        """Yield crossover.csv's rows: how much the verifier must see for per-turn credit to win.

        There is a row for each way to choose the turns that it sees, and for each grid of shares:
        the paper's five values, or every possible one.
        """
        kind, _, label = self.name.partition("/")
        if kind != EXPOSURE:
            return
        causal, paper, statistics = self.sweep.causal[0], self.paper, self.settings.statistics
        quarters = np.unique(np.floor(np.linspace(0, causal, 5) + 0.5).astype(int))
        for exposure in get_args(Exposure):
            gaps = np.array([self._gaps(p) for p in self.points if p.exposure == exposure]).T
            for grid, counts in (("quarters", quarters), ("all", np.arange(causal + 1))):
                row_id = f"crossover/{label}/{exposure}/{grid}"
                row = crossover_row(row_id, "uniform", counts / causal, gaps[:, counts], statistics)
                row.details = {"exposure": exposure, "grid": grid, **self._origin(causal)}
                row.details |= {
                    "paper": paper.value,
                    "paper_low": paper.low,
                    "paper_high": paper.high,
                }
                if paper.low is not None and paper.high is not None:
                    row.verdict = judge_quantity(row.interval, (paper.low, paper.high))
                yield row

    def _uniform(self, beside: Point) -> list[float]:
        return next(
            p.scores for p in self.points if (p.arm, p.causal) == ("uniform", beside.causal)
        )

    def _gaps(self, point: Point) -> Floats:
        return np.subtract(point.scores, self._uniform(point), dtype=np.float64)

    def _origin(self, causal: int) -> dict[str, Cell]:
        kind, _, label = self.name.partition("/")
        return {
            **{name: value for name, value in self.sweep if name in _CONDITION},
            **{"sweep": kind, "condition": label, "causal": causal},
            "scale": self.settings.scale,
            "policy": f"two-layer network, {self.sweep.steps} steps",
            "source": f"synthetic/{self.name}",
            **standing_of(f"synthetic/{self.name}", self.settings.registration),
        }
