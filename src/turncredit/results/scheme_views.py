"""The test of credit schemes for a reader: as a figure, in LaTeX and in the terminal."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from turncredit.results import drawing
from turncredit.results.csv_file import Cells, distinct, where
from turncredit.results.render import Table, column, tabulate, with_interval, written
from turncredit.results.scheme_test import CONTRASTS, PARTS, score_column
from turncredit.wording import counted

_ROLES = {"all_turns": "all turns", "shuffled": "shuffle", "base": "base policy"}
_AGAINST_TURN_REWARDS = (
    "On turn_rewards, episode weighting includes the loss of the baseline's own targeting."
)
_VERDICTS = {
    "supported": "It beats uniform, and its own shuffle.",
    "contradicted": "It loses to uniform, or to its own shuffle.",
    "inconclusive": "It is not shown to beat both uniform and its own shuffle.",
}


def draw_schemes(rows: Sequence[Cells]) -> drawing.Drawn:
    """Draw each credit scheme's gain over uniform credit, and the three parts that add up to it.

    The parts are due to weighting episodes, to how many turns get credit, and to which ones do. An
    option that was swept gets a further row of panels.
    """
    sweeps = defaultdict(list)
    for row in (row for row in rows if row["option"] and row["experiment"] == "trial"):
        sweeps[row["id"].partition("-")[0]].append(row)
    heights = [1.7 + 0.58 * len(rows), *[1.9] * len(sweeps)]
    figure = drawing.new_figure(sum(heights), drawing.WIDTH * 1.2)
    signs = dict(zip(("estimate", *PARTS), ("", "= ", "+ ", "+ "), strict=True))
    grid = figure.subplots(len(heights), len(signs), squeeze=False, height_ratios=heights)
    for index, (part, sign) in enumerate(signs.items()):
        axes = grid[0, index]
        drawing.contrasts(axes, {_label(row): _as_contrast(row, part) for row in rows})
        axes.set_title(f"{sign}{_name(part).capitalize()}\n{_compared(part, rows[0])}")
        axes.locator_params(axis="x", nbins=4)
        for line in range(1, len(rows)):
            if _is_ranked(rows[0]) and rows[line]["track"] != rows[line - 1]["track"]:
                axes.axhline(line - 0.5, color="black", linewidth=0.8)
        for below, (name, swept) in zip(grid[1:, index], sweeps.items(), strict=True):
            drawing.along(below, {row["value"]: _as_contrast(row, part) for row in swept})
            below.set_xlabel(f"{name}: {swept[0]['option']}")
        if index:
            for panel, first in zip(grid[:, index], grid[:, 0], strict=True):
                panel.sharey(first)
                panel.tick_params(labelleft=False)
    for axes in grid[0, 1:]:
        axes.sharex(grid[0, 0])
    grid[0, 0].autoscale(axis="x")
    for axes in grid[1:, 0]:
        axes.autoscale(axis="y")
    grid[0, 0].set_xlabel(f"difference in held-out {rows[0]['metric']}")
    if _is_ranked(rows[0]):
        grid[0, 1].set_xlabel(textwrap.fill(_AGAINST_TURN_REWARDS, 28), fontsize=6)
    return drawing.finish(figure, rows, f"{rows[0]['scale']}, {_sample(rows)}", columns=5)


def schemes_for_latex(rows: Sequence[Cells]) -> Table:
    """Lay out a table of credit schemes: each one's score, gain over its baseline, and verdict."""
    first, layout = rows[0], {"Scheme": column("label")}
    if _is_ranked(first):
        layout |= {"Track": column("track"), "Rank": column("rank")}
    layout["Score"] = column("score", ".3f")
    layout["Baseline" if _is_ranked(first) else "Uniform"] = column("uniform_score", ".3f")
    for part in ("estimate", *PARTS):
        layout[_name(part).capitalize()] = partial(with_interval, spec="+.3f", name=part)
    against = "its track's baseline, at equal KL" if _is_ranked(first) else "uniform credit"
    caption = f"Each scheme against {against}, in held-out {first['metric']}, with 95% intervals."
    footnote = f"Setting: {first['setting']}, {_sample(rows)}."
    if _is_ranked(first):
        footnote += f" {_AGAINST_TURN_REWARDS}"
    return tabulate(caption, rows, layout | {"Verdict": _standing}, footnote)


def summarise_schemes(rows: Sequence[Cells]) -> Iterator[Table]:
    """Lay out a terminal table for each credit scheme: its verdict and its gaps to its controls."""
    for row in rows:
        models = f" on {row['warm_starts']} models" if row["warm_starts"] else ""
        header = [
            counted(int(row["seeds"]), "seed") + models,
            "scores",
            "difference, with its interval",
        ]
        body = []
        for part in CONTRASTS:
            label = f"{'  ' if part in PARTS else ''}{_name(part)}: {_compared(part, row)}"
            scores = " − ".join(written(row[score_column(role)], ".3f") for role in CONTRASTS[part])
            body.append([label, scores, with_interval(row, "+.4f", part)])
        notes = (f"Note: {row[name]}." for name in ("diagnostics", "note") if row[name])
        caption = f"{row['id']}: {row['verdict']}. {_VERDICTS[row['verdict']]}"
        yield Table(caption, header, body, "\n".join([_credit_in_words(row), *notes]))


def exploratory_causes(rows: Sequence[Cells]) -> Iterator[Table]:
    """Yield notes that say which tested schemes do not count as pre-registered, and why."""
    for cause in distinct(rows, "plan_note"):
        names = ", ".join(distinct(where(rows, plan_note=cause), "id"))
        yield Table(f"Exploratory ({names}): {cause}.")


def _credit_in_words(row: Cells) -> str:
    def cell(name: str, spec: str = ".2g") -> str:
        return written(row[name], spec)

    return (
        f"The budget, Σ|a| / Σ|A|, is {cell('budget_on_successes', '.2f')} on successes and "
        f"{cell('budget_on_failures', '.2f')} on failures. Uniform's is "
        f"{cell('uniform_budget_on_successes', '.2f')} and "
        f"{cell('uniform_budget_on_failures', '.2f')}.\n"
        f"{cell('no_progress_episodes', '.0%')} of its episodes fell back to the no-progress rule, "
        f"which placed {cell('no_progress_credit', '.0%')} of its credit.\n"
        f"In effect, {cell('effective_turns')} of {cell('turns')} turns share the credit "
        f"(Gini {cell('gini')}). KL is {cell('kl')}, and uniform's {cell('uniform_kl')}."
    )


def _is_ranked(row: Cells) -> bool:
    return row["experiment"] == "leaderboard"


def _name(part: str) -> str:
    return "effect" if part == "estimate" else part.replace("_", " ")


def _compared(part: str, row: Cells) -> str:
    words = _ROLES | {"uniform": "baseline" if _is_ranked(row) else "uniform"}
    return " − ".join(words.get(role, role) for role in CONTRASTS[part])


def _sample(rows: Sequence[Cells]) -> str:
    split = "development" if rows[0]["experiment"] == "trial" else "confirming"
    return f"on {max(int(row['seeds']) for row in rows)} {split} seeds"


def _standing(row: Cells) -> str:
    exploratory = " (exploratory)" if row["registration"] == "exploratory" else ""
    return row["verdict"] + exploratory if row["verdict"] else "a baseline"


def _label(row: Cells) -> str:
    shape = "no credit"
    if row["turns"] and row["kl"]:
        shape = "{:.1f} of {:.1f} turns, Gini {:.2f}, KL {:.2g}".format(
            *(float(row[name]) for name in ("effective_turns", "turns", "gini", "kl"))
        )
    rank = f"{row['track']}, rank {row['rank']}: " if _is_ranked(row) else ""
    scores = f"{written(row['score'], '.3f')} against {written(row['uniform_score'], '.3f')}"
    return f"{textwrap.fill(row['label'], 40)}\n{rank}{_standing(row)}\nscores {scores}\n{shape}"


def _as_contrast(row: Cells, part: str) -> Cells:
    """Return a credit scheme's results row with one component of its gain as the main estimate.

    The gain over uniform credit is split into components, such as `targeting`, which is due to the
    choice of turns. The plot reads only `estimate` and its interval, so `part` is copied there.
    """
    row = row | {"per_warm_start": ""}  # the parts have no values by model, so all show seeds
    if part not in PARTS:
        return row
    endings = {"estimate": "", "ci_low": "_low", "ci_high": "_high", "per_seed": "_per_seed"}
    return row | {name: row[part + end] for name, end in endings.items()}
