"""Reanalyse the paper's own numbers with the tests that we apply to ours. This needs no run."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy import special

from turncredit.results import drawing
from turncredit.results.contrasts import judge, of_gaps
from turncredit.results.csv_file import Cell, Cells, csv_text, per_seed
from turncredit.results.estimate_row import EstimateRow
from turncredit.results.experiment import Run, TargetSettings
from turncredit.results.published import COMPARISONS, SEED_SCORES, Comparison, Reported
from turncredit.results.target import Provenance, Target
from turncredit.statistics.inference import Floats, Verdict
from turncredit.statistics.power import POWER, detectable_effect

_NAME = "published_contrasts"
_MARGIN = 0.03  # for "no difference", as on the scale `paper`
_COLUMNS = (
    *("id", "quantity", "metric", "setting", "where", "evidence", "predicts", "estimate"),
    *("ci_low", "ci_high", "t", "p_value", "seeds_agreeing", "seeds", "verdict"),
    *("detectable_effect", "margin", "per_seed", "note"),
)
_STATISTICS = {
    "recomputed": "a paired t interval of the per-seed scores in the paper's {where}",
    "quoted": "the estimate and its t or interval are quoted from the paper's {where}, "
    "and the rest follows from those",
}


def contrast_rows() -> list[dict[str, Cell]]:
    """Give the rows of published_contrasts.csv: each gap between arms in the paper, retested."""
    return [
        _row(name, comparison, reported).cells(_COLUMNS)
        for name, comparison in COMPARISONS.items()
        for reported in comparison.contrasts
    ]


def _row(name: str, comparison: Comparison, reported: Reported) -> EstimateRow:
    contrast = of_gaps(_gaps(comparison, reported), reported.arm, reported.against)
    row = contrast.row(f"{name}/{reported.arm}_vs_{reported.against}", predicts=reported.says)
    row.details |= {"metric": comparison.metric, "setting": comparison.setting}
    row.details |= {"where": comparison.where, "evidence": "recomputed"}
    row.note, gaps = reported.note, np.array(list(contrast.by_seed.values()))
    if contrast.test:
        smallest = detectable_effect(float(gaps.std(ddof=1)), len(gaps))
        row.details |= {"t": contrast.test.t, "detectable_effect": smallest}
        row.details["margin"] = _MARGIN if reported.says == "no_difference" else None
        row.verdict = judge(contrast, reported.says, _MARGIN)[0] if reported.says else None
        if row.verdict is Verdict.INCONCLUSIVE:
            limit = (
                f"not refuted: these seeds detect {smallest:.3f} or more, with {POWER:.0%} power"
            )
            row.note = "; ".join(filter(None, [limit, reported.note]))
    if reported.estimate is not None:
        row.estimate, row.interval = reported.estimate, reported.interval or row.interval
        row.seeds, row.per_seed, row.details["evidence"] = comparison.seeds, None, "quoted"
    elif sign := {"positive": 1, "negative": -1}.get(reported.says or ""):
        row.details["seeds_agreeing"] = int((sign * gaps > 0).sum())
    return row


def _gaps(comparison: Comparison, reported: Reported) -> Floats:
    """Give the per-seed gaps between two arms that the paper publishes, or stand-ins for them.

    The stand-ins have the published mean and standard error, which is all that a t test sees. The
    result is empty if the paper gives no t and no interval.
    """
    seeds = comparison.seeds
    if reported.estimate is None:
        scores = SEED_SCORES[comparison.metric]
        pairs = zip(scores[reported.arm], scores[reported.against], strict=False)
        return np.array([arm - against for arm, against in pairs])
    if reported.t:
        error = reported.estimate / reported.t
    elif reported.interval:
        low, high = reported.interval
        error = (high - low) / 2 / float(special.stdtrit(seeds - 1, 0.975))
    else:
        return np.array([])
    spread = np.linspace(-1, 1, seeds)
    return np.asarray(reported.estimate + spread / spread.std(ddof=1) * error * np.sqrt(seeds))


def _forest(rows: Sequence[Cells]) -> drawing.Drawn:
    figure = drawing.new_figure(8.2)
    axes, labels = figure.subplots(), dict[int, str]()
    headings = set[int]()
    for (setting, metric), group in groupby(rows, lambda row: (row["setting"], row["metric"])):
        headings.add(len(labels))
        labels[len(labels)] = f"{setting}, {metric}".replace("support", "partial credit")
        for row in group:
            line, is_quoted = len(labels), row["evidence"] == "quoted"
            labels[line] = (
                f"{drawing.in_words(row['quantity'])} ({row['where']}; n = {row['seeds']})"
            )
            colour = drawing.OURS if row["verdict"] == Verdict.SUPPORTED else drawing.GREY
            if row["ci_low"]:
                reach, label = float(row["detectable_effect"]), "too small to detect"
                axes.barh(line, 2 * reach, 0.7, -reach, color="#ececec", linewidth=0, label=label)
                ends = [float(row["ci_low"]), float(row["ci_high"])]
                label = "supports the claim" if colour == drawing.OURS else "undecided, or no claim"
                axes.plot(ends, [line] * 2, color=colour, linewidth=1.6, label=label)
            seeds = per_seed(row)
            axes.plot(seeds, [line] * len(seeds), "|", color=drawing.PAPER, label="a seed")
            face = "white" if is_quoted else "black"
            mean = float(row["estimate"])
            axes.plot(mean, line, "D", color="black", mfc=face, ms=4, label=row["evidence"])
    axes.axvline(0, color=drawing.GREY, linewidth=0.8)
    axes.set_yticks(list(labels), list(labels.values()))
    for line in headings:
        axes.get_yticklabels()[line].set_fontweight("bold")
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel="difference, with its 95% interval over seeds")
    axes.grid(False)
    figure.suptitle("The numbers of Zhou, Jiang, Wu and Zhou (arXiv 2609.02417v1), analysed again")
    drawing.add_legend(figure, columns=3)
    return drawing.Drawn(figure, rows)


def _finish(run: Run[TargetSettings], out: Path) -> None:
    drawing.draw_table(out / f"{_NAME}.csv", _forest)


def _provenance(table: str, cells: Cells, settings: TargetSettings) -> Provenance:
    return Provenance(_STATISTICS[cells["evidence"]].format_map(cells))


TARGET = Target(
    TargetSettings,
    files=lambda study: [f"{_NAME}.{ending}" for ending in ("csv", "png", "pdf")],
    tables=lambda run: {f"{_NAME}.csv": lambda: csv_text(contrast_rows())},
    finish=_finish,
    provenance=_provenance,
)
