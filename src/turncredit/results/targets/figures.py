"""The paper's figures, and its tables in LaTeX."""

from __future__ import annotations

from pathlib import Path

from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.results.csv_file import Finished, csv_text
from turncredit.results.display import display_tables, latex_table
from turncredit.results.experiment import Run, TargetSettings
from turncredit.results.target import Target
from turncredit.settings.study import Study

_FIGURES = tuple(f"figure{number}" for number in range(1, 9))
_IN_LATEX = (*(f"table{number}" for number in (1, *range(3, 9))), "open_choices", "crossover")


class FigureSettings(TargetSettings):
    arms: list[str]


def _files(study: Study) -> list[str]:
    figures = (f"{name}.{suffix}" for name in _FIGURES for suffix in ("csv", "pdf", "png"))
    return [*figures, *(f"{name}.tex" for name in _IN_LATEX)]


def _draw(run: Run[FigureSettings], out: Path) -> None:
    from turncredit.results import drawing, paper_figures  # slow to import

    finished = Finished(run.settings.scale, [run.inputs["tables"], run.inputs["supplement"]])
    episodes = read_episodes(run.inputs["rollouts"] / EPISODES_FILE)
    arms = run.settings.arms
    credits = {arm: read_credit(run.inputs[f"credit/{arm}"] / CREDIT_FILE) for arm in arms}
    with drawing.styled():
        figures = paper_figures.in_order(finished, episodes, credits)
        for name, drawn in zip(_FIGURES, figures, strict=True):
            (out / f"{name}.csv").write_bytes(csv_text(drawn.rows).encode())
            drawing.save(drawn.figure, out / name)
    tables = display_tables(finished)
    for name in _IN_LATEX:
        (out / f"{name}.tex").write_bytes(latex_table(name, tables[name]).encode())


TARGET = Target(FigureSettings, _files, finish=_draw)
