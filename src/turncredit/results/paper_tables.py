"""Format a run's results as captioned tables of text, for our PDF report and for LaTeX files.

Most mirror a table of the replicated paper, "Coverage, Not Targeting", and have its number.
"""

from collections.abc import Callable, Sequence

from turncredit.results import columns
from turncredit.results.csv_file import Cells, FinishedTables, distinct, where
from turncredit.results.render import (
    NOTHING,
    Layout,
    Table,
    column,
    tabulate,
    with_interval,
    written,
)

_SEEDS_SHOWN = 12


def _agreeing(row: Cells) -> str:
    return "/".join(filter(None, [row["seeds_agreeing"], row["seeds"]])) or NOTHING


def _pair(first: str, second: str, spec: str) -> Callable[[Cells], str]:
    return lambda row: f"{written(row[first], spec)}, {written(row[second], spec)}"


def _quartiles(median: str, low: str, high: str) -> Callable[[Cells], str]:
    return lambda row: with_interval(row | {"ci_low": row[low], "ci_high": row[high]}, "g", median)


_OURS: Layout = {
    "Ours, 95% interval": with_interval,
    "Seeds": _agreeing,
    "Verdict": columns.verdict,
}
_BRIEF: Layout = {"Paper": columns.papers, **_OURS}
_FULL: Layout = {"Quantity": columns.quantity, **_BRIEF}
_CENSUS: Layout = {
    "Checks": column("verifier"),
    "When": column("checked"),
    "Paper": column("paper"),
    "Ours, 95% interval": lambda r: "quoted" if r["evidence"] == "quoted" else with_interval(r),
}
_DOSE: Layout = {
    "Rates": _pair("learning_rate", "against_learning_rate", ".3g"),
    "Epochs": column("epochs"),
    "Supports": _pair("arm_mean", "against_mean", ".2f"),
    "KLs": _pair("arm_kl", "against_kl", ".2g"),
    "Diverged": column("diverged_seeds"),
    **_BRIEF,
}
_CONFIGURATION: Layout = {
    "Paper, τ²-bench": column("paper_tau2", "g"),
    "Ours": column("tau2", "g"),
    "Paper, BFCL": column("paper_bfcl", "g"),
    "Ours, BFCL": column("bfcl", "g"),
}
_CHAINS: Layout = {
    "k": column("k_median", ".3g"),
    "C [quartiles]": _quartiles("c_median", "c_q1", "c_q3"),
    "V_d, 95% interval": lambda row: with_interval(row, name="vd"),
    "Paper's C": _quartiles("paper_c", "paper_c_q1", "paper_c_q3"),
    "Paper's V_d": column("paper_vd", "g"),
}
_NOISE: Layout = {
    "Quantity": columns.quantity,
    "Common random numbers": column("common_noise"),
    "Ours": column("estimate", ".4f"),
    "Paper": column("paper", ".3f"),
}
# Each table's caption, and its columns after the id.
_LISTED: dict[str, tuple[str, Layout]] = {
    "table2": ("Each test of the paper's eight predictions.", _FULL),
    "further": ("Further tests of the same predictions.", _FULL),
    "table3": (
        "What verifiers check, and their V_d. References omit reads, which raises it.",
        _CENSUS,
    ),
    "table4": ("per_turn − uniform in support, by dose.", _DOSE),
    "table5": ("The configuration.", _CONFIGURATION),
    "table6": (
        "C under its three definitions. In generated requests, our generator sets it.",
        _CHAINS,
    ),
    "paper_batch": ("The headline contrasts, with the paper's 8 tasks a batch.", _FULL),
    "table8": ("The breadth sweep, in success.", _BRIEF),
    "replications": ("The second model family, set by set.", _FULL),
    "other_arms": ("Reward-to-go, in success, and the read and write arms, in support.", _BRIEF),
    "open_choices": (
        "The headline contrasts in support, under each open choice.",
        {"Choice": columns.choices, **_OURS},
    ),
    "noise": ("The same adapters, evaluated again.", _NOISE),
}


def paper_tables(run: FinishedTables) -> dict[str, Table]:
    """Turn a run's CSV results into captioned tables of text, by name, for the report to print.

    `table1` to `table8` mirror the replicated paper's tables. Others, such as `noise`, are ours.
    """
    selected = {
        "table2": run.rows("table2_details", section="rows"),
        "further": [row for row in run.rows("table2_details") if row["section"] == "further_rows"],
        "other_arms": [*run.rows("reward_to_go"), *run.rows("reads_writes")],
    }
    for name in ("paper_batch", "open_choices"):
        selected[name] = [row for row in run.rows(name) if row["verdict"] != "not run"]
    tables = {
        "table1": _by_seed(run, "support", "Held-out support, by seed."),
        "table7": _by_seed(run, "success", "Official success, by seed."),
        "crossover": _crossovers(run),
        "chain_length": _chain_lengths(run),
    }
    for name, (caption, layout) in _LISTED.items():
        rows = selected.get(name, run.rows(name))
        tables[name] = tabulate(caption, rows, {"id": column("id"), **layout}, _origin(run, rows))
    return tables


def _origin(run: FinishedTables, rows: Sequence[Cells], note: str = "") -> str:
    """Write a table's footnote: the run's size preset (its scale), and the models behind `rows`."""
    policies = distinct(rows, "policy")
    policies += (row.get(name, "") for row in rows[:1] for name in ("tau2_policy", "bfcl_policy"))
    scale = ": ".join(filter(None, [f"Scale {run.scale}", "; ".join(filter(None, policies))]))
    exploratory = "* Exploratory" if any(map(columns.mark, rows)) else ""
    return ". ".join(filter(None, [scale, exploratory, note])) + "."


def _by_seed(run: FinishedTables, metric: str, caption: str) -> Table:
    scores = run.rows("table1", metric=metric)
    seeds = distinct(scores, "seed")
    means = run.rows("means", experiment=scores[0]["experiment"], metric=metric)
    body = []
    for mean in means:
        shown = [row["score"] for row in where(scores, arm=mean["arms"])[:_SEEDS_SHOWN]]
        numbers = [*shown, mean["estimate"], mean["paper"]]
        body.append([mean["arms"], *(written(number, ".3f") for number in numbers)])
    note = f"Ids: {metric}/ARM/SEED, and {means[0]['id'].rpartition('/')[0]}/ARM"
    if len(seeds) > _SEEDS_SHOWN:
        note += f". The mean is over all {len(seeds)} seeds"
    header = ["Arm", *seeds[:_SEEDS_SHOWN], "Mean", "Paper"]
    return Table(caption, header, body, _origin(run, scores, note))


def _crossovers(run: FinishedTables) -> Table:
    def value(row: Cells) -> str:
        text = with_interval(row, ".2f", missing="none") if row["estimate"] else "none"
        return f"{text}\n{columns.verdict(row)}" if row["verdict"] else text

    rows, body = run.rows("crossover", grid="quarters"), []
    for condition in distinct(rows, "condition"):
        first, *_ = exposures = where(rows, condition=condition)
        span = f"{first['paper_low']} to {first['paper_high']}" if first["paper_low"] else ""
        claimed = ", ".join(filter(None, [first["paper"], span])) or NOTHING
        body.append([*_condition(first), claimed, *map(value, exposures)])
    header = ["Condition", "Learning rate", "Paper", "Random turns", "Last turns", "First turns"]
    note = "Ids: crossover/CONDITION/EXPOSURE/quarters, with the exposure random, last or first"
    caption = "The V_d from which targeted credit beats uniform, by the turns that are exposed."
    return Table(caption, header, body, _origin(run, rows, note))


def _chain_lengths(run: FinishedTables) -> Table:
    rows, body = run.rows("synthetic", sweep="chain_length"), []
    lengths, marks = distinct(rows, "causal"), {"inconclusive": " ?", "contradicted": " ✗"}
    for condition in distinct(rows, "condition"):
        points = where(rows, condition=condition)
        gaps = {
            row["causal"]: written(row["estimate"], "+.3f") + marks.get(row["verdict"], "")
            for row in points
        }
        body.append([*_condition(points[0]), *(gaps.get(length, NOTHING) for length in lengths)])
    note = "Unmarked: supported; ?: inconclusive; ✗: contradicted. Ids: chain_length/CONDITION/C"
    caption = "Concentrated − uniform in the synthetic task, by the number of causal turns."
    header = ["Condition", "Learning rate", *(f"C = {length}" for length in lengths)]
    return Table(caption, header, body, _origin(run, rows, note))


def _condition(row: Cells) -> tuple[str, str]:
    return row["condition"] + columns.mark(row), row["learning_rate"]
