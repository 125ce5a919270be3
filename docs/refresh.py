"""`make docs` writes the references' figures into the README and the docs.

A figure is a link to its table, with the title "ID", for the estimate and its interval, or
"ID COLUMN FORMAT". A whole table lies between `<!-- table NAME -->` and `<!-- end -->`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from turncredit.episodes.mistakes import Mechanism
from turncredit.results import columns
from turncredit.results.csv_file import Cells, read_table
from turncredit.results.predictions import predictions_in
from turncredit.results.render import NOTHING, Layout, with_interval, written
from turncredit.results.rows import row_id

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_FIGURE = re.compile(r'\[(?:[^\[\]]|\[[^\[\]]*\])*\]\((\S+\.csv) "([^"]+)"\)')
_TABLE = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
# For the front page: the row of Table 2 that stands for each of the paper's eight predictions, with
# the prediction and that row's test in plain words.
_LEADING_ROWS = {
    "dense_vs_binary": ("A graded reward beats a pass/fail reward", "Retail: graded − pass/fail"),
    "per_turn_vs_uniform": (
        "Crediting only the turns that raise the score is worse than uniform credit",
        "Retail: those turns − uniform",
    ),
    "shuffled_vs_per_turn_bfcl": (
        "Crediting random turns is as good as crediting the writes",
        "BFCL: random turns − writes",
    ),
    "vd_retail": ("On retail, few calls move the score", "V_d in public logs of Qwen3"),
    "floor_null": (
        "The gap in row 2 vanishes if the model rarely succeeds, or the reward hardly varies",
        "As row 2, with barely trained models",
    ),
    "bfcl_per_turn": (
        "Crediting only the writes is worse than uniform credit on BFCL",
        "BFCL: writes − uniform",
    ),
    "cross_family": (
        "The gap in row 6 appears in a second family of models",
        "As row 6, with another architecture",
    ),
    "breadth_spike": (
        "The same total credit does better when it is spread over more turns",
        "BFCL: all of it on one turn − split evenly",
    ),
}


@cache
def _rows(table: Path) -> dict[str, Cells]:
    return {row_id(table, row): row for row in read_table(table)}


def _chosen(table: str, ids: str = ".*", **cells: str) -> list[Cells]:
    rows = _rows(ROOT / "results/reference" / f"{table}.csv").items()
    return [r for name, r in rows if re.fullmatch(ids, name) and cells.items() <= r.items()]


def _cell(column: str, spec: str = "") -> Callable[[Cells], str]:
    return lambda row: written(row[column], spec) if spec else row[column]


def _sideways(rows: list[Cells], key: str, column: str, spec: str) -> Iterator[Cells]:
    """A row for each value of `key`, with a cell for each value of `column`."""
    for name, own in groupby(rows, lambda row: row[key]):
        yield {"name": name} | {row[column]: with_interval(row, spec) for row in own}


def _at_level(contrast: str) -> Callable[[Cells], str]:
    """Another contrast of the error sweep, at the row's level."""
    return lambda row: _GAP(_chosen("error_sweep", f"{contrast}/{row['experiment']}")[0])


def _in_second_set(row: Cells) -> Cells:
    return _chosen("second_set/table2_details", row["id"])[0]


def _mistakes_by_experiment(names: str) -> Iterator[Cells]:
    """Each mechanism's share of the miniatures' first mistakes, and in brackets of the mix."""
    for name, own in groupby(_chosen("mistakes", f"({names})/.*"), lambda row: row["experiment"]):
        shares = {
            row["mechanism"]: f"{written(row['estimate'], '.0%')} ({written(row['mix'], '.0%')})"
            for row in own
        }
        yield {"name": f"`{name}`", **shares}


def _predictions() -> Iterator[Cells]:
    """Each prediction with its leading row, and a count of its other rows' verdicts."""
    for number, (name, (prediction, test)) in enumerate(_LEADING_ROWS.items(), 1):
        rows = _chosen("table2_details", section="rows", claim=str(number))
        (alone,) = predictions_in([row for row in rows if row["id"] == name])
        (leading,) = alone.parts
        others = Counter(row["verdict"] for row in rows if row["id"] != name)
        yield {
            "The paper predicts": f"{number}. {prediction}",
            "Test": test,
            "Paper": leading.paper,
            "Ours [95% interval]": leading.ours,
            "Verdict on this test": leading.verdict,
            "Further tests, not shown": ", ".join(f"{n} {v}" for v, n in others.items()) or NOTHING,
        }


def _whole_runs() -> Iterator[Cells]:
    """Each arm's scores at the end of a whole run, and its gaps to `uniform`."""
    for against in ("base", "uniform"):  # the rows of `uniform` itself are set against the base
        yield from _runs_against(against)


def _runs_against(against: str) -> Iterator[Cells]:
    for final in _chosen("curves_summary", measure="final", against=against):
        rows = _chosen("curves_summary", arm=final["arm"], against=against)
        own = {row["measure"]: row for row in rows}
        gaps = {m: NOTHING if row["arm"] == "uniform" else _GAP(row) for m, row in own.items()}
        yield {
            "Arm": f"`{final['arm']}`",
            "Learning rate": final["learning_rate"],
            "Final success": written(final["score"], ".2f"),
            "Final gap": gaps["final"],
            "Final success, greedy": written(own["greedy"]["score"], ".2f"),
            "Final gap, greedy": gaps["greedy"],
            "Mean gap over the run": gaps["area"],
            "Gap after one update": gaps["one_update"],
        }


def _as_written(rows: Iterable[Cells]) -> tuple[list[Cells], Layout]:
    """Lay out rows whose keys are the headings, and whose cells are finished text."""
    listed = list(rows)
    return listed, {heading: _cell(heading) for heading in listed[0]}


def _measured(row: Cells) -> str:
    """What a row of Table 2 measures, and on which episodes."""
    episodes = row["experiment"] if row["metric"] else row["source"]
    return f"`{episodes}`: {columns.quantity(row)}"


_ID: Layout = {"Row": lambda row: f"`{row['id']}`"}
_GAP = partial(with_interval, spec="+.3f")
_JUDGED = {"Paper": columns.papers, "Ours": with_interval, "Verdict": columns.verdict}
_TABLE2: Layout = {
    **_ID,
    **{"Prediction": _cell("claim"), "Measured": _measured, **_JUDGED},
    "Second set": lambda row: with_interval(_in_second_set(row)),
    "Second verdict": lambda row: columns.verdict(_in_second_set(row)),
}
_SETTINGS = {
    "update.learning_rate": "Learning rate",
    "update.epochs": "Epochs",
    "update.ratio_clip": "Ratio clip, ε",
    "update.gradient_clip": "Clip on the gradient's norm",
    "update.kl_coefficient": "KL coefficient, β",
    "update.lora_rank": "LoRA rank",
    "update.max_tokens": "Most tokens of an episode that are trained on",
    "rollouts.tasks": "Tasks in the training batch",
    "rollouts.episodes_per_task": "Training episodes on each task",
    "evaluation.tasks": "Held-out tasks",
    "evaluation.episodes_per_task": "Evaluation episodes on each task",
    "sampling.temperature": "Temperature",
}
_HYPERPARAMETERS: Layout = {
    **{"Hyperparameter": lambda row: _SETTINGS[row["id"]], "Setting": lambda row: f"`{row['id']}`"},
    **{"Retail, the paper": _cell("paper_tau2"), "Retail, `laptop`": _cell("tau2")},
    **{"BFCL, the paper": _cell("paper_bfcl"), "BFCL, `laptop`": _cell("bfcl")},
}
_POOLS = r"(public_logs|references)/\w+/\w+"
_SPEED: Layout = {
    "Case": lambda row: f"`{row['name']}`",
    "Times as fast": _cell("ratio", ".3g"),
    **{"Our time": _cell("ours", ".4g"), "Peer's time": _cell("peer", ".4g")},
    "Unit": _cell("unit"),
    "Our memory, MB": _cell("ours_peak_mb", ".0f"),
    "Peer's memory, MB": _cell("peer_peak_mb", ".0f"),
}
_ERRORS = {name: f"first_error_{name}" for name in ("read", "write", "missing_write", "speech")}
TABLES: dict[str, Callable[[], tuple[list[Cells], Layout]]] = {
    "predictions": lambda: _as_written(_predictions()),
    "table2": lambda: (_chosen("table2_details", section="rows"), _TABLE2),
    "hyperparameters": lambda: (_chosen("table5", "|".join(_SETTINGS)), _HYPERPARAMETERS),
    "curves": lambda: _as_written(_whole_runs()),
    "small": lambda: (
        _chosen("small/table2_details", "bfcl_(per_turn|shuffled|.*gain.*)|.*per_turn_bfcl"),
        {**_ID, "Metric": _cell("metric"), "Contrast": columns.quantity, **_JUDGED},
    ),
    "error_sweep": lambda: (
        _chosen("error_sweep", "bfcl_per_turn/reads.*"),
        {
            "Mistakes planted at the reads": _cell("planted_share", ".0%"),
            "First mistakes made at the reads": _cell("reads_share", ".0%"),
            "Base success": _cell("base_success", ".2f"),
            "uniform − base": _at_level("bfcl_gain"),
            "visible − uniform": _GAP,
            "visible_shuffled − visible": _at_level("shuffled_vs_per_turn_bfcl"),
        },
    ),
    "gains": lambda: (
        _chosen("table2_details", "uniform_vs_base|bfcl_gain|cross_family_gain"),
        {
            **{"Experiment": lambda row: f"`{row['experiment']}`", "Models": _cell("warm_starts")},
            **{"Metric": _cell("metric"), "Base, sampled": _cell("against_mean", ".2f")},
            **{"uniform − base, sampled": _GAP, "Base, greedy": _cell("base_greedy", ".2f")},
            "uniform, greedy": _cell("arm_greedy", ".2f"),
        },
    ),
    "mistakes": lambda: (
        list(_mistakes_by_experiment("retail|retail_smaller|bfcl|cross_family")),
        {"Experiment": _cell("name"), **{f"`{name}`": _cell(name) for name in Mechanism}},
    ),
    "models": lambda: (
        _chosen("table2_details", r"public_logs/\w+/\w+/vd"),
        {
            "Log": lambda row: f"`{row['source'].removeprefix('public_logs/')}`",
            **{"Model": _cell("policy"), "V_d": with_interval},
        },
    ),
    "logs": lambda: (
        list(_sideways(_chosen("density", _POOLS), "source", "id", ".3g")),
        {
            **{"Episodes": _cell("name"), "Share with k = 1": _cell("k1_share")},
            **{"Median C": _cell("calls"), "V_d": _cell("vd")},
        },
    ),
    "first_errors": lambda: (
        list(_sideways(_chosen("density", r"public_logs/\w+/first.*"), "source", "id", ".0%")),
        {"Logs": _cell("name"), **{f"`{name}`": _cell(c) for name, c in _ERRORS.items()}},
    ),
    "speed": lambda: (read_table(ROOT / "docs/benchmarks.csv"), _SPEED),
}


def _table(found: re.Match[str]) -> str:
    rows, layout = TABLES[found[2]]()
    lines = [list(layout), *([cell(row) for cell in layout.values()] for row in rows)]
    header, *body = (f"| {' | '.join(cells)} |\n".replace("*", r"\*") for cells in lines)
    return "".join([found[1], header, "|---" * len(layout), "|\n", *body, found[3]])


def refreshed(page: Path) -> str:
    """The page's text, with the references' present figures."""

    def figure(found: re.Match[str]) -> str:
        name, *how = found[2].split()
        row = _rows((page.parent / found[1]).resolve())[name]
        text = _cell(*how)(row) if len(how) == 2 else with_interval(row, *how)
        return f'[{text}]({found[1]} "{found[2]}")'

    return _TABLE.sub(_table, _FIGURE.sub(figure, page.read_text("utf-8")))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), "utf-8")
