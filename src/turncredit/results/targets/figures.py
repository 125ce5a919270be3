"""Write a run's versions of the replicated paper's figures (PNG, PDF, CSV) and tables (LaTeX)."""

from pathlib import Path

from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.results import drawing
from turncredit.results.csv_file import FinishedTables, csv_text
from turncredit.results.experiment import Run, TargetSettings
from turncredit.results.paper_tables import paper_tables
from turncredit.results.render import latex
from turncredit.results.target import Target
from turncredit.settings.study import Study

_FIGURES = tuple(f"figure{number}" for number in range(1, 9))
_IN_LATEX = (*(f"table{number}" for number in (1, *range(3, 9))), "open_choices", "crossover")


class FigureSettings(TargetSettings):
    """Which credit rules (arms) Figure 1 shows, each sharing an episode's advantage among turns."""

    arms: list[str]  # those whose credit Figure 1 draws


def _files(study: Study) -> list[str]:
    figures = (f"{name}.{suffix}" for name in _FIGURES for suffix in ("csv", "pdf", "png"))
    return [*figures, *(f"{name}.tex" for name in _IN_LATEX)]


def _draw(run: Run[FigureSettings], out: Path) -> None:
    from turncredit.results import paper_figures  # slow to import

    finished = FinishedTables(run.settings.scale, [run.inputs["tables"], run.inputs["supplement"]])
    episodes = read_episodes(run.inputs["rollouts"] / EPISODES_FILE)
    arms = run.settings.arms
    credits = {arm: read_credit(run.inputs[f"credit/{arm}"] / CREDIT_FILE) for arm in arms}
    with drawing.styled():
        figures = paper_figures.in_order(finished, episodes, credits)
        for name, drawn in zip(_FIGURES, figures, strict=True):
            (out / f"{name}.csv").write_bytes(csv_text(drawn.rows).encode())
            drawing.save(drawn.figure, out / name)
    tables = paper_tables(finished)
    for name in _IN_LATEX:
        (out / f"{name}.tex").write_bytes(latex(name, tables[name]).encode())


TARGET = Target(FigureSettings, _files, finish=_draw)
