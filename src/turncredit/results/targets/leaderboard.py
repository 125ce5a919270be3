"""Rank the field's schemes and the user's: each among those that see as much, and at one KL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from math import inf, sqrt

import numpy as np
from pydantic import Field
from rich.console import Console

from turncredit.results.beyond import beyond_target, estimate_in
from turncredit.results.csv_file import Cells, csv_text
from turncredit.results.experiment import Results, Run
from turncredit.results.scheme_test import (
    COLUMNS,
    SchemeSettings,
    adjust_for_multiplicity,
    scheme_rows,
    scheme_table,
)
from turncredit.results.scheme_views import draw_schemes, latex_schemes, show_standing
from turncredit.results.terminal import STYLES, plain_table
from turncredit.settings.beyond import BASELINES
from turncredit.settings.claims import BASE, Metric
from turncredit.statistics.inference import Verdict, judge_direction, t_test

_NAME = "leaderboard"
# By scheme: its label, and how it differs from the published method.
_IN_THE_STYLE_OF = {
    "mt_grpo": (
        "MT-GRPO-style",
        "MT-GRPO has two turns and an outcome reward of its own; here ΔS counts in both terms",
    ),
    "rudder": ("RUDDER-style", "RUDDER predicts the return with an LSTM; this is a regression"),
}


class LeaderboardSettings(SchemeSettings):
    lr_scales: list[float] = Field([])  # none: an earlier release's, with one track and one rate
    baselines: list[str] = Field([])


def at_rate(arm: str, scale: float) -> str:
    """The name of an arm when it is trained at `scale` times its learning rate."""
    return arm if scale == 1 else f"{arm}-lr{scale:g}"


def at_equal_kl(
    results: Results, metric: Metric, arm: str, scales: Sequence[float]
) -> tuple[dict[str, float], int]:
    """Its score on each seed at uniform's KL, and on how many seeds no rate got that far.

    A small step's gain goes as the root of its KL, so that is the axis of the interpolation.
    """
    base = results.per_seed(metric, BASE)
    if arm == BASE:
        return base, 0
    by_rate = {name: results.per_seed(metric, name) for name in (at_rate(arm, s) for s in scales)}
    scores, short = {}, 0
    for seed in results.seeds:
        kls = [results.training[name, seed]["kl"] for name in ("uniform", *by_rate)]
        if None not in kls:  # otherwise an update diverged
            wanted, *reached = (sqrt(max(kl, 0)) for kl in kls)
            points = zip(reached, (own[seed] for own in by_rate.values()), strict=True)
            distances, values = np.array(sorted([(0.0, base[seed]), *points])).T
            scores[seed] = float(np.interp(wanted, distances, values))
            short += wanted > distances[-1]
    return scores, short


def shared_ranks(results: Results, scores: Mapping[str, Mapping[str, float]]) -> dict[str, int]:
    """One more than the number of schemes that beat it, by the 95% interval of their difference."""

    def beats(ours: Mapping[str, float], theirs: Mapping[str, float]) -> bool:
        gaps = results.per_unit({s: round(ours[s] - theirs[s], 12) for s in ours if s in theirs})
        return bool(gaps) and judge_direction(t_test([*gaps.values()]), True) is Verdict.SUPPORTED

    return {n: 1 + sum(beats(other, own) for other in scores.values()) for n, own in scores.items()}


def _table(run: Run[LeaderboardSettings], results: Results) -> str:
    if not (told := run.settings).lr_scales:
        return scheme_table(run, results)

    def scores_of(arm: str) -> dict[str, float]:
        return at_equal_kl(results, told.metric, arm, told.lr_scales)[0]

    rows = scheme_rows(run, results, scores_of)
    for row in rows:
        name, notes = row["id"], [row.get("note")]
        rivals = {
            other: scores_of(other) for other, on in told.tracks.items() if on == row["track"]
        }
        row["rank"] = shared_ranks(results, rivals)[name] if row["seeds"] else None
        compared = list(dict.fromkeys(row["arms"].split()[:-1]))
        arms = [at_rate(arm, scale) for arm in compared for scale in told.lr_scales]
        if flaw := results.flaw(arms, results.seeds):  # at any of the rates
            row |= {"rank": None, "verdict": Verdict.INCONCLUSIVE}
            notes = [flaw]
        row["arms"] = " ".join(dict.fromkeys([*row["arms"].split(), *arms]))
        if name in told.baselines:
            row |= {"verdict": None, "p_value": None}
            notes = ["a baseline"] if row["seeds"] == len(results.seeds) else notes
        for arm in compared:
            if short := at_equal_kl(results, told.metric, arm, told.lr_scales)[1]:
                notes.append(f"on {short} seeds {arm}'s highest rate falls short of uniform's KL")
        if styled := _IN_THE_STYLE_OF.get(row["scheme"]):
            row["label"] = f"{name} ({styled[0]})"
            notes.append(styled[1])
        row["note"] = "; ".join(filter(None, notes))
    adjust_for_multiplicity(rows)
    rows.sort(key=lambda row: (list(BASELINES).index(row["track"]), -row.get("gain", -inf)))
    return csv_text(rows, COLUMNS)


def _show(console: Console, rows: Sequence[Cells]) -> None:
    for track, alike in groupby(rows, lambda row: row["track"]):
        console.print(f"\nThe track `{track}`, at uniform's KL:", style="bold")
        against = f"against {BASELINES[track]}"
        table = plain_table("scheme", "rank", against, "against its shuffle", "verdict")
        for row in alike:
            contrasts = (estimate_in(row, column, "+.3f") for column in ("estimate", "targeting"))
            cells = row["label"], row["rank"], *contrasts, row["verdict"]
            table.add_row(*cells, style=STYLES.get(row["verdict"]))
        console.print(table)
    show_standing(console, rows)


TARGET = beyond_target(LeaderboardSettings, _NAME, _table, draw_schemes, _show, latex_schemes)
