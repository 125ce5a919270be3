"""Rank published credit schemes and the user's at an equal KL, in leaderboard.csv.

Schemes that see only the final reward are ranked apart from those that see each turn's.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from math import inf, sqrt

import numpy as np
from pydantic import Field

from turncredit.results.beyond import beyond_target
from turncredit.results.contrasts import judge, of_seed_scores
from turncredit.results.csv_file import Cells, distinct, where
from turncredit.results.estimate_row import EstimateRow, adjust_p_values, table_text
from turncredit.results.experiment import Results, Run
from turncredit.results.render import Layout, Table, column, tabulate, with_interval
from turncredit.results.scheme_test import COLUMNS, SchemeSettings, scheme_rows, scheme_table
from turncredit.results.scheme_views import draw_schemes, exploratory_causes, schemes_for_latex
from turncredit.settings.beyond import BASELINES
from turncredit.settings.claims import Metric
from turncredit.settings.evaluations import BASE
from turncredit.statistics.inference import Verdict

# By scheme: its label, and how it differs from the published method.
_IN_THE_STYLE_OF = {
    "mt_grpo": (
        "MT-GRPO-style",
        "MT-GRPO has two turns and an outcome reward of its own; here ΔS counts in both terms",
    ),
    "rudder": ("RUDDER-style", "RUDDER predicts the return with an LSTM; this is a regression"),
}


class LeaderboardSettings(SchemeSettings):
    """The settings for ranking credit schemes, each trained at several learning rates."""

    lr_scales: list[float] = Field([])  # empty in an earlier release's record, which had one rate
    baselines: list[str] = Field([])  # the schemes that are ranked, but get no verdict


def at_rate(arm: str, scale: float) -> str:
    """Name an arm as it is trained at `scale` times its learning rate."""
    return arm if scale == 1 else f"{arm}-lr{scale:g}"


def at_equal_kl(
    results: Results, metric: Metric, arm: str, scales: Sequence[float]
) -> tuple[dict[str, float], int]:
    """Interpolate an arm's score at the KL of uniform credit's update, from several learning rates.

    A small step's gain grows as the root of its KL, so the score is interpolated along that root.

    Returns:
        The score on each seed, and the number of seeds on which no rate reached uniform's KL.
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
            points = zip(reached, (by_seed[seed] for by_seed in by_rate.values()), strict=True)
            distances, values = np.array(sorted([(0.0, base[seed]), *points])).T
            scores[seed] = float(np.interp(wanted, distances, values))
            short += wanted > distances[-1]
    return scores, short


def shared_ranks(results: Results, scores: Mapping[str, Mapping[str, float]]) -> dict[str, int]:
    """Rank credit schemes by their scores: 1 plus the number that significantly beat each."""

    def beats(scheme: str, other: str) -> bool:
        contrast = of_seed_scores(results, "success", scheme, other, scores.__getitem__)
        # A rank is no verdict, so the seeds that did not diverge decide it.
        return judge(replace(contrast, diverged=()), "positive")[0] is Verdict.SUPPORTED

    return {name: 1 + sum(beats(other, name) for other in scores) for name in scores}


def _table(run: Run[LeaderboardSettings], results: Results) -> str:
    settings = run.settings
    if not settings.lr_scales:
        return scheme_table(run, results)
    equalised = cache(partial(at_equal_kl, results, settings.metric, scales=settings.lr_scales))
    ranks: dict[str, int] = {}
    for track in BASELINES:
        rivals = (name for name in settings.tracks if settings.tracks[name] == track)
        ranks |= shared_ranks(results, {name: equalised(name)[0] for name in rivals})
    rows = scheme_rows(run, results, lambda arm: equalised(arm)[0])
    for row in rows:
        row.details["rank"], notes = ranks[row.id] if row.seeds else None, [row.note]
        trained = [arm for arm in dict.fromkeys(row.arms) if arm != BASE]
        at_rates = [at_rate(arm, scale) for arm in trained for scale in settings.lr_scales]
        row.arms = [*row.arms, *at_rates]
        if flaw := results.flaw(at_rates, results.seeds):
            row.details["rank"], row.verdict, notes = None, Verdict.INCONCLUSIVE, [flaw]
        if row.id in settings.baselines:
            row.verdict = row.p_value = None
            notes = ["a baseline"] if row.seeds == len(results.seeds) else notes
        for arm in trained:
            if short := equalised(arm)[1]:
                notes.append(f"on {short} seeds {arm}'s highest rate falls short of uniform's KL")
        if styled := _IN_THE_STYLE_OF.get(str(row.details["scheme"])):
            row.details["label"] = f"{row.id} ({styled[0]})"
            notes.append(styled[1])
        row.note = "; ".join(filter(None, notes))
    adjust_p_values(rows)

    def place(row: EstimateRow) -> tuple[int, float]:
        gain = float(row.details.get("gain", -inf) or 0)
        return list(BASELINES).index(settings.tracks[row.id]), -gain

    return table_text(sorted(rows, key=place), COLUMNS)


def _summarise(rows: Sequence[Cells]) -> Iterator[Table]:
    for track in distinct(rows, "track"):
        layout: Layout = {
            "scheme": column("label"),
            "rank": column("rank"),
            "score": column("score", ".3f"),
            f"against {BASELINES[track]}": partial(with_interval, spec="+.3f"),
            "against its shuffle": partial(with_interval, spec="+.3f", name="targeting"),
            "verdict": column("verdict"),
        }
        yield tabulate(f"The track `{track}`, at uniform's KL:", where(rows, track=track), layout)
    yield from exploratory_causes(rows)


TARGET = beyond_target(
    LeaderboardSettings, "leaderboard", _table, draw_schemes, _summarise, schemes_for_latex
)
