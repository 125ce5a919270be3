"""Redraw the figures of the replicated paper, "Coverage, Not Targeting", from our results.

Each function reads a run's CSV tables. Figures 1 to 7 are numbered as in that paper, and Figure 8
is our own.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from turncredit.credit.assign import Credit
from turncredit.density.measures import measure
from turncredit.episodes.record import Episode
from turncredit.results import drawing, published
from turncredit.results.columns import choices
from turncredit.results.csv_file import Cells, FinishedTables, where
from turncredit.results.drawing import GREY, OURS, PAPER, PAPER_MARK, SECOND, SERIES, Drawn
from turncredit.wording import counted, printable

_NAME_CHARACTERS = 32
_RETAIL = (
    *("binary_vs_base", "uniform_vs_base", "dense_vs_binary", "ternary_vs_binary"),
    *("per_turn_vs_uniform", "shuffled_vs_uniform", "shuffled_vs_per_turn"),
    *("per_turn_vs_all_turns", "uniform_vs_all_turns"),
)
_LADDER = ("spike", "visible", "visible_shuffled", "visible_2x", "all_calls")
_STRUCTURES = ("independent", "chain", "graded")
_EXPOSURES = {"random": "random turns", "last": "the last turns", "first": "the first turns"}
_MAX_SOURCES = 12
_PROGRESS = "progress, ΔS"
_PANELS = {
    _PROGRESS: "The verifier:\nhow much the\nscore rose",
    "uniform": "Uniform:\nall of it to\nevery turn",
    "all_turns": "All turns:\nan equal part\nto every turn",
    "per_turn": "Per-turn:\nonly where the\nscore rose",
    "shuffled": "Shuffled:\nthe same, on\na random turn",
}
_HEADING: dict[str, Any] = {"ha": "left", "fontsize": 10, "fontweight": "bold"}


def in_order(
    run: FinishedTables, episodes: Sequence[Episode], credits: Mapping[str, Sequence[Credit]]
) -> Iterator[Drawn]:
    """Draw the replication's eight main figures from a run's result tables, in order.

    Figure 1 shows how several rules share an episode's advantage among its turns. It picks one of
    `episodes`, and `credits` has each rule's per-turn advantages for every one of them.
    """
    yield example_figure(run, episodes, credits)
    yield retail_figure(run)
    yield coverage_gap_figure(run)
    yield boundary_figure(run)
    yield floor_figure(run)
    yield bfcl_figure(run)
    yield breadth_figure(run)
    yield open_choices_figure(run)


def example_figure(
    run: FinishedTables, episodes: Sequence[Episode], credits: Mapping[str, Sequence[Credit]]
) -> Drawn:
    """Draw Figure 1: how each credit rule shares one episode's advantage among its turns.

    `credits` has each rule's per-turn advantages for every one of `episodes`. The episode shown is
    the first that succeeded and has a nonzero advantage, or else the closest to that.
    """

    def merit(index: int) -> tuple[bool, ...]:
        has_credit = any(batch[index].advantage for batch in credits.values())
        return has_credit, episodes[index].success, episodes[index].training_support > 0

    index = max(range(len(episodes)), key=merit)
    episode, first = episodes[index], run.rows("table1")[0]
    panels = {_PROGRESS: episode.progress_deltas} | {
        arm: batch[index].turn_advantages / (abs(batch[index].advantage) or 1)
        for arm, batch in credits.items()
    }
    names = [printable(turn.calls[0].name) if turn.calls else "(no call)" for turn in episode.turns]
    steps = [f"{number}. {name[:_NAME_CHARACTERS]}" for number, name in enumerate(names, start=1)]
    origin = {"scale": run.scale, "task_id": episode.task_id, "replicate": str(episode.replicate)}
    origin["policy"] = first["policy"]
    rows = [
        {"panel": panel, "turn": step, "value": f"{value + 0.0:.6g}", **origin}
        for panel, values in panels.items()
        for step, value in zip(steps, values, strict=True)
    ]
    figure = drawing.new_figure(1.45 + min(0.24 * len(steps), 7))
    seen, given = figure.subfigures(1, 2, width_ratios=(3.1, 4.1), wspace=0.03, squeeze=False)[0]
    on_bfcl = run.rows("table6", source=f"rollouts/{first['experiment']}", benchmark="bfcl")
    seen.suptitle(_worked_density(episode, bool(on_bfcl)), x=0.01, parse_math=True, **_HEADING)
    question = "So which turns should get the credit?\nExcept under uniform, the credits sum to 1."
    given.suptitle(question, x=0.01, **_HEADING)
    all_axes = [seen.subplots(), *given.subplots(1, len(credits) or 1, squeeze=False)[0]]
    for axes, (panel, values) in zip(all_axes, panels.items(), strict=False):
        bars = axes.barh(range(len(steps)), values, 0.7, color=OURS if panel in credits else SECOND)
        axes.bar_label(bars, [f"{value:.2g}" if value else "" for value in values], padding=2)
        axes.set_title(_PANELS.get(panel, panel), fontsize=8)
        axes.set(xlim=(-1.5 if min(values) < 0 else 0, 1.3), ylim=(len(steps) - 0.5, -0.5))
        axes.set(xticks=[], yticks=[])
        axes.spines["bottom"].set_visible(False)
        for line in np.flatnonzero(episode.progress_deltas > 0):
            axes.axhspan(line - 0.5, line + 0.5, color=SECOND, alpha=0.12, linewidth=0, zorder=0)
    all_axes[0].set_yticks(range(len(steps)), [step.replace("_", " ") for step in steps])
    all_axes[0].grid(False)
    seen.supxlabel("One episode of the agent, turn by turn", fontsize=8)
    given.supxlabel("Each turn's credit, as a share of the episode's advantage", fontsize=8)
    return drawing.finish(figure, rows, run.scale)


def _worked_density(episode: Episode, k_counts_writes: bool) -> str:
    """Write a two-line heading that works out how much of an episode its verifier sees.

    That share is V_d = k / C: the turns that raise the score (or, with `k_counts_writes`, that
    change the environment's state) over the number of tool calls.
    """
    found = measure(episode, k_counts_writes)
    moving = sum(len(episode.turns[t].calls) for t in np.flatnonzero(episode.progress_deltas > 0))
    share = f"{counted(moving, 'call')} of {found.calls} move{'s' if moving == 1 else ''} the score"
    worked = "is not defined"
    if found.k and found.calls:
        worked = f"= {found.k:.2g} / {found.calls} = {found.k / found.calls:.2g}"
    return f"{share},\nso $\\mathbf{{V_d}}$ {worked}."


def retail_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 2: differences in held-out score between credit rules, on τ²-bench's retail.

    Each line compares two rules for sharing the advantage among turns, or a rule with the base
    policy, after one GRPO update.
    """
    rows = run.by_id("table2_details", *_RETAIL)
    return _stacked(
        run, "difference in held-out partial-credit score", {"Retail": _by_quantity(rows)}
    )


def bfcl_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 6: differences in held-out success between credit rules, on the BFCL benchmark.

    The rules give the advantage to every turn, to the turns that change state, or to as many random
    turns. A second panel compares the first two in another family of models.
    """
    first = run.by_id(
        "table2_details", "bfcl_per_turn", "bfcl_shuffled", "shuffled_vs_per_turn_bfcl"
    )
    second = {row["id"].replace("_", " "): row for row in run.rows("replications")}
    panels = {
        "(a) BFCL": _by_quantity(first),
        "(b) The second model family: writes only − uniform": second,
    }
    return _stacked(run, "difference in held-out success", panels)


def breadth_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 7: how held-out success changes as the advantage is spread over more turns.

    The first panel compares each rule with an even split over all turns. The second compares
    neighbours: one turn, the turns that change state, and all turns with a tool call.
    """
    ladder = run.by_id("table8", *(f"{arm}_vs_all_turns" for arm in _LADDER), "length_weighting")
    steps = run.by_id("table2_details", "breadth_step_visible", "breadth_step_all_calls")
    panels = {
        "(a) From narrow to broad": _by_quantity(ladder),
        "(b) The steps between them": _by_quantity(steps),
    }
    return _stacked(run, "difference in held-out success", panels)


def open_choices_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 8: the main comparisons of credit rules, under settings that the paper omits.

    The settings are whether the loss is averaged by turn or by token, and which turns get the
    advantage of an episode whose score never rose.
    """
    rows = run.rows("open_choices")
    panels: dict[str, dict[str, Cells]] = defaultdict(dict)
    for row in rows:
        if row["verdict"] != "not run":
            panels[row["quantity"]][row["experiment"]] = row
    labels = {name: choices(row) for panel in panels.values() for name, row in panel.items()}
    order = list(max(panels.values(), key=len, default={}) | labels)
    figure = drawing.new_figure(1.4 + 0.26 * max(len(order), 2))
    all_axes = figure.subplots(1, max(len(panels), 1), sharey=True, squeeze=False)[0]
    if not panels:
        drawing.say_not_run(all_axes[0])
    for axes, (quantity, panel) in zip(all_axes, panels.items(), strict=False):
        drawing.contrasts(axes, {name: panel.get(name) for name in order})
        axes.set_yticks(range(len(order)), [labels[name] for name in order])
        axes.set(title=drawing.in_words(quantity), xlabel="difference in partial credit")
        axes.locator_params(axis="x", nbins=4)
    return drawing.finish(figure, rows, run.scale)


def _by_quantity(rows: Sequence[Cells]) -> dict[str, Cells]:
    return {drawing.in_words(row["quantity"]): row for row in rows}


def _stacked(run: FinishedTables, x_label: str, panels: dict[str, dict[str, Cells]]) -> Drawn:
    lines = [max(len(rows), 1) for rows in panels.values()]
    figure = drawing.new_figure(0.8 + 0.3 * len(panels) + 0.27 * sum(lines))
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=lines)[:, 0]
    for axes, (title, rows) in zip(all_axes, panels.items(), strict=True):
        drawing.contrasts(axes, rows)
        axes.set_title(title)
    all_axes[-1].set_xlabel(x_label)
    return drawing.finish(
        figure, [row for rows in panels.values() for row in rows.values()], run.scale
    )


def coverage_gap_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 3: how few of an episode's calls a verifier sees, and what that costs in a toy.

    Panel (a) has the median number of turns that show progress (k) and of tool calls (C) in
    benchmarks' episodes. Panel (b) has the return from crediting a fixed number of turns, less that
    from crediting all, as more of a synthetic task's turns affect its reward.
    """
    figure = drawing.new_figure(3.2)
    measured, toy = figure.subplots(1, 2)
    chains = [row for row in _chains(run) if row["evidence"] != "by construction"][:_MAX_SOURCES]
    drawing.k_and_c(measured, {printable(row["source"]).replace("/", ", "): row for row in chains})
    measured.set_title("(a) What the verifier sees of the chain")
    rows: list[Cells] = []
    for structure, look in zip(_STRUCTURES, SERIES, strict=False):
        if points := run.rows("synthetic", sweep="chain_length", condition=structure):
            drawing.curve(toy, points, "causal", look, structure)
            rows += points
    if rows:
        toy.axhline(0, color=GREY, linewidth=0.8)
        if covered := [float(row["causal"]) for row in rows if row["predicts"] == "positive"]:
            toy.axvline(max(covered), color=PAPER, linestyle="--", label="the paper's boundary")
        toy.set(xlabel="causal turns, C", ylabel="concentrated − uniform")
    else:
        drawing.say_not_run(toy)
    toy.set_title("(b) Synthetic: a fixed budget of turns")
    return drawing.finish(figure, [*chains, *rows], run.scale)


def boundary_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 4: when per-turn rewards start to beat one advantage for all turns, in a toy.

    The x axis is V_d, the share of the turns that matter for which the verifier gives a reward of
    their own. The y axis is the return after training on those rewards, less the return after
    spreading the episode's advantage evenly. A third panel has the returns themselves.
    """
    figure = drawing.new_figure(3.1)
    chain, independent, scores = figure.subplots(1, 3, sharex=True)
    independent.sharey(chain)
    rows: list[Cells] = []
    for axes, condition in ((chain, "chain"), (independent, "independent")):
        points = run.rows("synthetic", sweep="exposure", condition=condition)
        for (exposure, label), look in zip(_EXPOSURES.items(), SERIES, strict=False):
            if exposed := where(points, exposure=exposure):
                drawing.curve(axes, exposed, "vd", look, f"exposing {label}")
                if axes is chain:
                    x, y = ([float(row[name]) for row in exposed] for name in ("vd", "arm_mean"))
                    scores.plot(x, y, color=look[0], marker=look[1], markersize=4)
        if points:
            axes.axhline(0, color=GREY, linewidth=0.8)
        else:
            drawing.say_not_run(axes)
        rows += points
    if on_chain := where(rows, condition="chain"):
        gaps = published.SYNTHETIC_GAPS
        chain.plot(list(gaps), list(gaps.values()), **PAPER_MARK, label="the paper")
        scores.plot(
            list(gaps), [published.SYNTHETIC_UNIFORM + g for g in gaps.values()], **PAPER_MARK
        )
        scores.axhline(
            float(on_chain[0]["against_mean"]), color=GREY, linestyle="--", label="uniform"
        )
    else:
        drawing.say_not_run(scores)
    chain.set(title="(a) A chain", ylabel="targeted − uniform")
    independent.set_title("(b) Independent turns")
    scores.set(title="(c) The chain's scores", ylabel="expected return of targeted")
    for axes in figure.axes:
        axes.set_xlabel("share exposed, $V_d$", parse_math=True)
    return drawing.finish(figure, rows, run.scale, columns=3)


def floor_figure(run: FinishedTables) -> Drawn:
    """Draw Figure 5: how often each base policy gets as far as a tool call that changes state.

    A second panel has its episodes' median number of turns that show progress (k) and of tool calls
    (C).
    """
    chains = {
        row["experiment"]: row for row in _chains(run) if row["source"].startswith("rollouts/")
    }
    figure = drawing.new_figure(1.5 + 0.27 * len(chains))
    completion, structure = figure.subplots(1, 2, sharey=True)
    rows = []
    for line, name in enumerate(chains):
        (row,) = run.rows("density", source=f"rollouts/{name}", id="chain_completion")
        completion.plot([float(row["ci_low"]), float(row["ci_high"])], [line] * 2, color=OURS)
        completion.plot(
            float(row["estimate"]), line, "o", color=OURS, label="ours, with its 95% interval"
        )
        if name in published.CHAIN_COMPLETION:
            completion.plot(published.CHAIN_COMPLETION[name], line, **PAPER_MARK, label="the paper")
        rows.append(row)
    drawing.k_and_c(structure, chains)
    completion.set(title="(a) Chain completion", xlim=(-0.02, 1.02))
    completion.set_xlabel("share of training episodes with an accepted write")
    structure.set_title("(b) k, and C in successful episodes")
    return drawing.finish(figure, [*rows, *chains.values()], run.scale)


def _chains(run: FinishedTables) -> list[Cells]:
    return [row for row in run.rows("table6") if row["id"].endswith("/calls")]
