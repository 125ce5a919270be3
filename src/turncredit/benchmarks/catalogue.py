"""The catalogue of benchmarks. Each folder here has a `spec.py` that describes its benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from turncredit.benchmarks.interface import Benchmark
from turncredit.section import Section


class Wheel(Section):
    """A benchmark's release on PyPI, which is downloaded and unpacked, and never installed."""

    package: str
    """The package's name on PyPI."""
    version: str
    """The exact version."""
    sha256: str
    """The SHA-256 of the wheel. A download with another hash is refused."""


@dataclass(frozen=True)
class Tokens:
    """The tokens in a benchmark's typical episode, for estimating a run's time and memory."""

    prefix: int
    """The tokens at the start that other episodes share, such as the system prompt."""
    rest: int
    """The tokens after the prefix."""
    sampled: int
    """How many of the tokens after the prefix are sampled, by the agent or the simulated user."""


@dataclass(frozen=True)
class Spec:
    """Describes one supported benchmark: its PyPI releases, the modules that load it, its traits.

    Modules are named and not imported, so that an edit to one benchmark does not invalidate the
    cached results of another.
    """

    name: str
    """The value of `tasks.benchmark` that chooses the benchmark's own tasks."""
    tasks: str
    """The name of a module whose `load(folder, source)` returns a `Benchmark`."""
    wheels: Mapping[str, Wheel] = field(default_factory=dict)
    """The benchmark's releases, by their keys in config. The first is unpacked into `folder`."""
    generated: str | None = None
    """The value of `tasks.benchmark` that chooses generated requests on the benchmark's tools."""
    world: str | None = None
    """The name of a module whose `load(folder)` returns the `World` of generated requests."""
    verifier: str | None = None
    """The name of a module whose `grader` serves `audit --replay`. With None, the audit replays
    episodes on the benchmark's environment."""
    has_references: bool = True
    """Whether the tasks come with gold trajectories."""
    has_gold_reads: bool = False
    """Whether reads return the ids by which `credit.turn_kinds` finds those that gold needed."""
    declares_writes: bool = True
    """Whether tools declare that they write. If not, a write is any call that changed the state."""
    simulates_user: bool = False
    """Whether a language model plays the user. If not, the user's words are scripted."""
    k_counts_writes: bool = False
    """Whether a turn with progress is one that changes state, and not one that raises the score."""
    metric: Literal["support", "success"] = "support"
    """The score on which credit schemes are compared by default."""
    scenarios: int | None = None
    """How many scenarios `fine_tuning` can divide, or None if the benchmark does not offer it."""
    tokens: Tokens = Tokens(4500, 1500, 600)
    generated_tokens: Tokens = Tokens(0, 250, 70)
    prefix_by_task: bool = False
    """Whether each task has a prefix of its own. If not, all the tasks share one."""


class TaskSource(BaseModel):
    """The settings needed to load a benchmark's tasks, such as its name and BFCL's categories."""

    benchmark: str
    state_only: bool = False
    categories: list[str] = Field(default=["base"])


_USERS_OWN = Spec("own", "turncredit.benchmarks.own", has_references=False)


@cache
def specs() -> dict[str, Spec]:
    """Return the description (`Spec`) of each built-in benchmark, by the benchmark's name."""
    folders = sorted(file.parent.name for file in Path(__file__).parent.glob("*/spec.py"))
    modules = (import_module(f"{__package__}.{folder}.spec") for folder in folders)
    return {spec.name: spec for module in modules for spec in module.SPECS}


def spec_of(name: str) -> Spec:
    """Return the description of the benchmark that the setting `tasks.benchmark` names.

    An unknown name is taken for a user's own benchmark file.
    """
    return next((s for s in specs().values() if name in (s.name, s.generated)), _USERS_OWN)


def pinned_wheel(name: str) -> Wheel:
    """Return the default PyPI release of a benchmark, by its name in config, such as `tau2`."""
    return next(spec.wheels[name] for spec in specs().values() if name in spec.wheels)


def open_benchmark(folder: Path, source: TaskSource) -> Benchmark:
    """Load the tasks of the benchmark that `source` names.

    `folder` holds the benchmark's unpacked wheel, or a pointer to a user's benchmark file.
    """
    benchmark: Benchmark = import_module(spec_of(source.benchmark).tasks).load(folder, source)
    return benchmark


def _built_in(name: str) -> str:
    if name not in specs():
        raise ValueError(f"expected one of {', '.join(specs())}")
    return name


BenchmarkName = Annotated[str, AfterValidator(_built_in)]
