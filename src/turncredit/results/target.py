"""What a module of `targets` says of itself, and on what each row of its tables rests."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from turncredit.results import targets
from turncredit.results.csv_file import Cells
from turncredit.results.experiment import Run, Tables, TargetSettings

if TYPE_CHECKING:
    from turncredit.settings.study import Study

S = TypeVar("S", bound=TargetSettings)


@dataclass(frozen=True)
class Provenance:
    """The statistic of one row, and the seeds and artifacts that it reads."""

    statistic: str
    experiment: str | None = None
    stage: str = "evaluate"  # of the artifacts, one an arm and seed, that the statistic reads
    arms: Sequence[str] = ()
    seeds: Sequence[str] = ()
    metric: str | None = None
    task: str | None = None
    is_contrast: bool = False
    density: str | None = None  # the one input of a statistic that reads no arm's artifacts
    also: Sequence[str] = ()  # other experiments, whose last of `arms` it reads too

    def input_name(self, arm: str, seed: str) -> str:
        """The name under which the target reads this arm's artifact."""
        return f"{self.stage}/{self.experiment}/{arm}/{seed}"

    @property
    def input_names(self) -> list[str]:
        """Those of all the artifacts behind the row."""
        names = [self.input_name(arm, seed) for seed in self.seeds for arm in self.arms]
        names += (f"{self.stage}/{e}/{self.arms[-1]}/{s}" for e in self.also for s in self.seeds)
        return [self.density] if self.density else names


def seeds_behind(cells: Cells, settings: TargetSettings) -> list[str]:
    """Those of the row's experiment."""
    return [str(seed) for seed in dict(settings.experiments)[cells["experiment"]].seeds]


def provenance_in_columns(table: str, cells: Cells, settings: TargetSettings) -> Provenance:
    """A row names its `arms`, or else is one arm's score on one `seed`."""
    experiment, metric, task = cells.get("experiment"), cells.get("metric"), cells.get("task")
    if "arms" in cells:
        arms, seeds = cells["arms"].split(), seeds_behind(cells, settings)
        also = tuple(filter(None, [cells.get("first_evaluation")]))
        return Provenance(cells["quantity"], experiment, "evaluate", arms, seeds, metric, also=also)
    if not (experiment and {"arm", "seed"} <= cells.keys()):
        return Provenance(cells.get("quantity", "its row names no arms"))
    statistic = f"the mean {metric} of a task's episodes" + ", averaged over tasks" * (not task)
    return Provenance(
        statistic, experiment, "evaluate", [cells["arm"]], [cells["seed"]], metric, task
    )


class HasInputs(Protocol):
    """The part of a stage's context that a target reads."""

    @property
    def inputs(self) -> Mapping[str, Path]:
        """The folder of each input artifact, by the name under which the target reads it."""


@dataclass(frozen=True)
class Target(Generic[S]):
    """Something that a user asks for in results/. Its module's name is that of its rule."""

    settings: type[S]
    files: Callable[[Study], Sequence[str]]
    tables: Callable[[Run[S]], Tables] | None = None  # which an audit works out again
    finish: Callable[[Run[S], Path], None] | None = None  # adds other files to the tables' folder
    show: Callable[[Path], None] | None = None  # for the terminal, from results/
    provenance: Callable[[str, Cells, S], Provenance] = provenance_in_columns

    def make(self, settings: S, context: HasInputs, out: Path) -> None:
        """Its stage."""
        run = Run(settings, context.inputs)
        for name, text in self.tables(run).items() if self.tables else ():
            (out / name).write_bytes(text().encode(errors="backslashreplace"))
        if self.finish:
            self.finish(run, out)


def target_names() -> list[str]:
    """Table 2's comes first."""
    names = (module.name for module in iter_modules(targets.__path__))
    return sorted(names, key=lambda name: name != "tables")


def target_named(name: str) -> Target[Any]:
    """It is loaded by name, so that an edit to one target makes no other again."""
    target: Target[Any] = import_module(f"{targets.__name__}.{name}").TARGET
    return target


def holds_task_scores(file: str) -> bool:
    """Such files are large, and are for programs to read."""
    return file.startswith("task_scores_") or file in (f"{n}_scores.csv" for n in target_names())
