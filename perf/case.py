"""What a benchmark is, and how each of its two sides is measured."""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")
ROOT = Path(__file__).parents[1]
THREADS = 1  # as in the workflow, which gives each core a job of its own

BYTES_A_UNIT_OF_RSS = 1 if sys.platform == "darwin" else 1024
# A spawned process would inherit this one's peak memory. One forked from a small server does not.
_CLEAN_START = multiprocessing.get_context("forkserver")


@dataclass(frozen=True)
class Measurement:
    """One side's result, with details by which the two sides' work can be compared."""

    value: float  # in the case's unit. Less is better
    details: Mapping[str, float | str] = field(default_factory=dict)


class NotInstalled(Exception):
    """The peer is missing, so the row stays empty. The message says how to get it."""


class Case(Protocol):
    """What a module of this package defines in order to be a benchmark."""

    WORK: str
    PEER: str  # with its settings
    UNIT: str
    TARGET: float  # of peer / ours
    AGREE: tuple[str, ...]  # the details that show that both sides did the same work

    def ours(self) -> Measurement: ...

    def peer(self) -> Measurement: ...


def load_case(name: str) -> Case:
    return cast(Case, import_module(f"perf.{name}"))


@cache  # several peers are compared with one run of ours
def measure(side: Callable[[], Measurement]) -> tuple[Measurement, float]:
    """Run one side of a case in a new process. Return its result, and its peak memory in MB."""
    return apart(_run, side)


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a new process, whose memory is not counted as this one's."""
    with ProcessPoolExecutor(1, _CLEAN_START) as pool:
        return pool.submit(function, *arguments).result()


def _run(side: Callable[[], Measurement]) -> tuple[Measurement, float]:
    measurement = side()
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return measurement, max(usage.ru_maxrss for usage in usages) * BYTES_A_UNIT_OF_RSS / 1e6
