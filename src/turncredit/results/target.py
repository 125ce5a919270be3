"""A target is a set of files in results/ that are made together, such as the learning curves.

This module defines targets, and how a row of their tables is traced to its inputs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Generic, Protocol, TypeVar

from turncredit.results import targets
from turncredit.results.csv_file import Cells
from turncredit.results.experiment import Run, Tables, TargetSettings
from turncredit.settings.study import Study

S = TypeVar("S", bound=TargetSettings)


@dataclass(frozen=True)
class Provenance:
    """What is behind one row of a results table: its statistic, experiment, arms and seeds."""

    statistic: str  # in words
    experiment: str | None = None
    arms: Sequence[str] = ()
    seeds: Sequence[str] = ()
    metric: str | None = None
    task: str | None = None  # if the row is about one task
    stage: str = "evaluate"  # of the artifacts, one for each arm and seed, that the row reads
    is_contrast: bool = False
    density: str | None = None  # the one input of a statistic that reads no arm's artifacts
    also: Sequence[str] = ()  # other experiments, in which the row reads the last of `arms` too

    def input_name(self, arm: str, seed: str) -> str:
        """Name the table's input folder for one arm and seed, as `evaluate/EXPERIMENT/ARM/SEED`."""
        return f"{self.stage}/{self.experiment}/{arm}/{seed}"

    @property
    def input_names(self) -> list[str]:
        """The names of all the input folders that this row of a results table was computed from."""
        names = [self.input_name(arm, seed) for seed in self.seeds for arm in self.arms]
        names += (f"{self.stage}/{e}/{self.arms[-1]}/{s}" for e in self.also for s in self.seeds)
        return [self.density] if self.density else names


def seeds_behind(cells: Cells, settings: TargetSettings) -> list[str]:
    """List the seeds of the experiment that a row of a results table names in its `cells`."""
    return [str(seed) for seed in dict(settings.experiments)[cells["experiment"]].seeds]


def provenance_in_columns(table: str, cells: Cells, settings: TargetSettings) -> Provenance:
    """Trace a results row to the statistic, experiment, arms and seeds that it was computed from.

    It reads the row's columns, such as `experiment` and `arms`, so that an audit can find its
    inputs.
    """
    experiment, metric, task = cells.get("experiment"), cells.get("metric"), cells.get("task")
    if "arms" in cells:
        arms, seeds = cells["arms"].split(), seeds_behind(cells, settings)
        also = cells.get("first_evaluation", "").split()
        return Provenance(cells["quantity"], experiment, arms, seeds, metric, also=also)
    if not (experiment and {"arm", "seed"} <= cells.keys()):
        return Provenance(cells.get("quantity", "its row names no arms"))
    statistic = f"the mean {metric} of a task's episodes{'' if task else ', averaged over tasks'}"
    return Provenance(statistic, experiment, [cells["arm"]], [cells["seed"]], metric, task)


class HasInputs(Protocol):
    """Anything that has the input folders from which result files are made."""

    @property
    def inputs(self) -> Mapping[str, Path]:
        """Each input folder in data/, by a name such as `evaluate/EXPERIMENT/ARM/SEED`."""


@dataclass(frozen=True)
class Target(Generic[S]):
    """A set of files in results/ that are made together, with the functions that make them."""

    settings: type[S]
    files: Callable[[Study], Sequence[str]]  # the names of the files that it makes for a study
    tables: Callable[[Run[S]], Tables] | None = None  # its CSV files, which an audit recomputes
    finish: Callable[[Run[S], Path], None] | None = None  # adds other files to the tables' folder
    show: Callable[[Path], None] | None = None  # prints a summary of the files in this folder
    provenance: Callable[[str, Cells, S], Provenance] = provenance_in_columns  # of a table's row

    def make(self, settings: S, context: HasInputs, out: Path) -> None:
        """Write this set's tables and figures into `out`, from the folders in `context.inputs`."""
        run = Run(settings, context.inputs)
        if self.tables:
            for name, text in self.tables(run).items():
                (out / name).write_bytes(text().encode(errors="backslashreplace"))
        if self.finish:
            self.finish(run, out)


def target_names() -> list[str]:
    """List the sets of result files that can be built. The first, `tables`, has Table 2."""
    names = (module.name for module in iter_modules(targets.__path__))
    return sorted(names, key=lambda name: name != "tables")


def target_named(name: str) -> Target[Any]:
    """Import the definition of a set of result files, such as `curves`, by its name.

    Cached results are rebuilt when code that they import changes. Importing on demand keeps an edit
    to one set's code from rebuilding the others.
    """
    target: Target[Any] = import_module(f"{targets.__name__}.{name}").TARGET
    return target


def holds_task_scores(file: str) -> bool:
    """Whether a file in results/ is one of the large ones that list each task's score."""
    return file.startswith("task_scores_") or file in (f"{n}_scores.csv" for n in target_names())
