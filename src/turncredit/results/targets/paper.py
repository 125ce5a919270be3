"""Build paper.pdf, our replication report, from the Typst source in paper/ and a run's results."""

import json
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst
from pydantic import Field

from turncredit.errors import InputError
from turncredit.results import columns
from turncredit.results.csv_file import Cells, FinishedTables, distinct, where
from turncredit.results.drawing import in_words
from turncredit.results.experiment import Run, TargetSettings
from turncredit.results.paper_tables import paper_tables
from turncredit.results.predictions import predictions_in
from turncredit.results.render import with_interval
from turncredit.results.rows import row_id
from turncredit.results.target import Target
from turncredit.store.record import damage_to

_MAIN, _REPORT = "paper/paper.typ", "paper.pdf"
_CITED = (
    *("table2_details", "table4", "table8", "replications", "reward_to_go", "reads_writes"),
    *("open_choices", "paper_batch", "unplanted", "noise", "synthetic", "crossover"),
)
OPTIONAL_TARGETS = ("curves", "error_sweep", "fidelity", "leaderboard", "oracle_sweep")
# The ids of these tables' rows are not unique without the table's name.
_BY_TABLE = (
    *OPTIONAL_TARGETS,
    *("curves_summary", "published_contrasts", "fidelity_ranks", "density", "mistakes", "table5"),
)
PRETRAINED_TABLES = ("table2_details", "base_policy")


class PaperSettings(TargetSettings):
    """What the PDF report is built from, besides this run: its source, and other runs' tables."""

    sources: dict[str, str]  # each file's hash
    pretrained: dict[str, list[Cells]] = Field({})  # tables, from the reference run of `small`
    second_set: list[Cells] = Field([])  # table2_details, from the reference run of `second_set`


def _compile(run: Run[PaperSettings], out: Path) -> None:
    sources = run.settings.sources
    if _MAIN not in sources:
        raise InputError(f"{_MAIN}: no such file")
    finished = FinishedTables(run.settings.scale, [*run.inputs.values()])
    content = content_of(finished, run.settings.pretrained, run.settings.second_set)
    figures = [file for folder in run.inputs.values() for file in folder.glob("*.pdf")]
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "paper")
        root.mkdir()
        for file in (*map(Path, sources), *figures):
            shutil.copyfile(file, root / file.name)
        for name, sha256 in sources.items():
            if damage_to(root / Path(name).name, sha256):
                raise InputError(f"{name}: edited while this job started. Run the command again.")
        (root / "run.json").write_text(json.dumps(content), encoding="ascii")
        try:
            main = str(root / Path(_MAIN).name)
            typst.compile(main, str(out / _REPORT), root=str(root), ignore_system_fonts=True)
        except typst.TypstError as error:
            raise InputError(f"{_MAIN}: {error.diagnostic.replace(scratch, '')}") from error


def _show(results: Path) -> None:
    print(f"\nThe report is {results / _REPORT}.")


def content_of(
    run: FinishedTables, pretrained: Mapping[str, list[Cells]], second_set: Sequence[Cells] = ()
) -> dict[str, Any]:
    """Gather the results that the PDF report's Typst source reads, as data for a JSON file.

    `pretrained` has the stored tables of a run on a small pretrained model, which are quoted unless
    `run` has its own. `second_set` has the main results of a stored repeat on other models.
    """
    details = run.rows("table2_details")
    cited = [row for table in _CITED for row in run.rows(table)]
    compared = [row for row in details if row["metric"] and row["setting"]]
    exploratory = Counter(row["plan_note"] for row in where(cited, registration="exploratory"))
    named = {row["id"]: row for row in cited}
    named |= {f"{t}/{row_id(Path(t), row)}": row for t in _BY_TABLE for row in run.rows(t)}
    if is_fine_tuned := bool(run.rows("base_policy")):
        pretrained = {name: run.rows(name) for name in PRETRAINED_TABLES}
    folder = "" if is_fine_tuned else "reference/small/"
    named |= {f"{folder}{t}/{row['id']}": row for t, rows in pretrained.items() for row in rows}
    named |= {f"reference/second_set/table2_details/{row['id']}": row for row in second_set}
    figures = [*(f"figure{number}" for number in range(1, 9)), *OPTIONAL_TARGETS]
    return {
        "scale": run.scale,
        "pretrained": folder,
        "finished": [name for name in OPTIONAL_TARGETS if run.rows(name)],
        "updates": run.rows("training"),
        "results": {name: _result(row) for name, row in named.items()},
        "predictions": list(map(asdict, predictions_in(details))),
        "claims": distinct(where(details, section="rows"), "id"),
        "compared": distinct(compared, "id"),
        "policies": {name: distinct(run.rows(name), "policy") for name in figures},
        "words": {arm: in_words(arm) for arm in distinct(run.rows("curves"), "arm")},
        "plan": next((row["plan"] for row in cited if row.get("plan")), None),
        "exploratory": [note for note, _ in exploratory.most_common(1)],
        "tables": {name: asdict(table) for name, table in paper_tables(run).items()},
    }


def _result(row: Cells) -> dict[str, Any]:
    """Give a result row's cells, with our estimate and the original paper's formatted for print."""
    is_crossover = "grid" in row or row.get("id", "").endswith("/crossover")
    spec = ".2f" if is_crossover else "+.2f" if "sweep" in row else None
    spec = "+.3f" if "measure" in row else spec  # as in curves.tex
    return {"cells": row, "ours": with_interval(row, spec), "paper": columns.papers(row)}


TARGET = Target(PaperSettings, lambda study: [_REPORT], finish=_compile, show=_show)
