"""The figure of `turncredit vd --plot`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from turncredit.results import drawing
from turncredit.results.drawing import FAINT, GREY, OURS, PAPER, SECOND
from turncredit.results.published import VD_RANGES
from turncredit.results.vd import BFCL_DOMAINS, Report, title_of
from turncredit.results.vd_terminal import one_line, short_names

_MAX_ROWS = 60  # beyond this, only the pools are drawn
_LABEL_CHARACTERS = 44


def vd_figure(report: Report, format: str) -> bytes:
    """Plot the share of steps that the verifier sees, by domain and log file, as image bytes.

    A second panel has that share's two parts: k, the turns that it responds to, and C, the calls.
    """
    names, rows = short_names(report), []
    for domain, pool in list(report["pooled"].items())[:_MAX_ROWS]:
        files = [file for file in report["files"] if file["domain"] == domain]
        rows.append((title_of(domain), pool, True))
        if len(report["files"]) <= _MAX_ROWS:
            rows += [(names[file["file"]], file, False) for file in files]
    with drawing.styled():
        figure = Figure(figsize=(9, 1.5 + 0.24 * len(rows)))
        density, chain = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for position, (_, summary, pooled) in enumerate(rows):
            _draw_row(density, chain, position, summary, pooled)
        labels = [f"{_clipped(name)} ({summary['episodes']:,})" for name, summary, _ in rows]
        density.set_yticks(range(len(rows)), labels)
        for label, (*_, pooled) in zip(density.get_yticklabels(), rows, strict=True):
            label.set_fontweight("bold" if pooled else "normal")
        density.set(ylim=(len(rows) - 0.4, -0.6), xlabel="V_d = k / C, with its 95% interval")
        density.set_xlim(0, max(1, density.get_xlim()[1]))
        chain.set(xlim=(0, None), xlabel="median k, and median C in calls")
        drawing.add_legend(figure)
        figure.suptitle("How much of the chain the verifier sees (episodes in brackets)")
        return drawing.rendered(figure, format)


def _draw_row(density: Axes, chain: Axes, row: int, summary: Report, pooled: bool) -> None:
    domain = summary["domain"]
    for benchmark, claimed in VD_RANGES.items():
        if benchmark == ("bfcl" if domain in BFCL_DOMAINS else domain.rpartition("_")[2]):
            band = {"color": PAPER, "alpha": 0.25, "linewidth": 0, "label": "the paper's range"}
            density.fill_betweenx([row - 0.5, row + 0.5], *claimed, **band)  # type: ignore[arg-type]
    if summary["vd"] is None:
        density.text(0.01, row, "undefined", color=GREY, va="center")
    else:
        if interval := summary["intervals"]["vd"]:
            density.plot(interval, [row, row], color=OURS)
        marker, label = ("D", "pooled") if pooled else ("o", "one file")
        density.plot(summary["vd"], row, marker, color=OURS, label=label)
    if summary["k_median"] is not None:
        chain.plot([summary["k_median"], summary["calls"]], [row, row], color=FAINT)
        chain.plot(summary["k_median"], row, "^", color=SECOND, label="k")
    chain.plot(summary["calls"], row, "s", color=GREY, label="C")


def _clipped(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= _LABEL_CHARACTERS else f"…{name[1 - _LABEL_CHARACTERS :]}"
