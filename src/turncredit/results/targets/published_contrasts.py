"""The paper's own numbers, judged by the rules that judge ours. It needs no run."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy import special

from turncredit.results.csv_file import Cell, Cells, csv_text, number_list, per_seed, read_table
from turncredit.results.experiment import Run, TargetSettings
from turncredit.results.published import COMPARISONS, SEED_SCORES, Comparison, Contrast
from turncredit.results.target import Provenance, Target
from turncredit.statistics.inference import (
    Floats,
    Verdict,
    judge_direction,
    judge_no_difference,
    t_test,
)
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
    """A row for each contrast that the paper reports."""
    return [
        _row(name, comparison, contrast)
        for name, comparison in COMPARISONS.items()
        for contrast in comparison.contrasts
    ]


def _row(name: str, comparison: Comparison, contrast: Contrast) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        "id": f"{name}/{contrast.arm}_vs_{contrast.against}",
        "quantity": f"{contrast.arm} - {contrast.against}",
        "metric": comparison.metric,
        "setting": comparison.setting,
        "where": comparison.where,
        "predicts": contrast.says,
        "note": contrast.note,
    }
    if contrast.estimate is None:
        scores = SEED_SCORES[comparison.metric]
        pairs = zip(scores[contrast.arm], scores[contrast.against], strict=False)
        gaps = np.array([arm - against for arm, against in pairs])
        cells |= _judged(gaps, contrast) | {"evidence": "recomputed", "per_seed": number_list(gaps)}
        if sign := {"positive": 1, "negative": -1}.get(contrast.says or ""):
            cells["seeds_agreeing"] = int((sign * gaps > 0).sum())
        return cells
    seeds = comparison.seeds
    if error := _standard_error(contrast, seeds):
        # A t test sees only the mean and the deviation, so any seeds that have those will do.
        spread = np.linspace(-1, 1, seeds)
        gaps = contrast.estimate + spread / spread.std(ddof=1) * error * np.sqrt(seeds)
        cells |= _judged(gaps, contrast)
    if contrast.interval:
        cells["ci_low"], cells["ci_high"] = contrast.interval
    return cells | {"evidence": "quoted", "estimate": contrast.estimate, "seeds": seeds}


def _standard_error(contrast: Contrast, seeds: int) -> float | None:
    if contrast.estimate and contrast.t:
        return contrast.estimate / contrast.t
    if contrast.interval:
        low, high = contrast.interval
        return (high - low) / 2 / float(special.stdtrit(seeds - 1, 0.975))
    return None


def _judged(gaps: Floats, contrast: Contrast) -> dict[str, Cell]:
    test, smallest = t_test(gaps), detectable_effect(float(gaps.std(ddof=1)), len(gaps))
    assert test.ci95 is not None
    cells: dict[str, Cell] = {"estimate": test.estimate, "t": test.t, "p_value": test.p_value}
    cells |= {"ci_low": test.ci95[0], "ci_high": test.ci95[1]}
    cells |= {"seeds": len(gaps), "detectable_effect": smallest}
    if contrast.says == "no_difference":
        cells |= {"verdict": judge_no_difference(test, _MARGIN), "margin": _MARGIN}
    elif contrast.says:
        cells["verdict"] = judge_direction(test, contrast.says == "positive", _MARGIN)
    if cells.get("verdict") is Verdict.INCONCLUSIVE:
        limit = f"not refuted: these seeds detect {smallest:.3f} or more, with {POWER:.0%} power"
        cells["note"] = "; ".join(filter(None, [limit, contrast.note]))
    return cells


def _forest(rows: Sequence[Cells], stem: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    from turncredit.results import drawing

    figure = Figure(figsize=(drawing.WIDTH, 8.2))
    axes, labels = figure.subplots(), dict[int, str]()
    headings = set[int]()
    for (setting, metric), group in groupby(rows, lambda row: (row["setting"], row["metric"])):
        headings.add(len(labels))
        labels[len(labels)] = f"{setting}, {metric}"
        for row in group:
            line, is_quoted = len(labels), row["evidence"] == "quoted"
            quantity = row["quantity"].replace(" - ", " − ")
            labels[line] = f"{quantity} ({row['where']}; n = {row['seeds']})"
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
    drawing.save(figure, stem)


def _draw(run: Run[TargetSettings], out: Path) -> None:
    from turncredit.results import drawing  # slow to import

    with drawing.styled():
        _forest(read_table(out / f"{_NAME}.csv"), out / _NAME)


TARGET = Target(
    TargetSettings,
    files=lambda study: [f"{_NAME}.{ending}" for ending in ("csv", "png", "pdf")],
    tables=lambda run: {f"{_NAME}.csv": lambda: csv_text(contrast_rows(), _COLUMNS)},
    finish=_draw,
    provenance=lambda table, cells, settings: Provenance(
        _STATISTICS[cells["evidence"]].format_map(cells)
    ),
)
