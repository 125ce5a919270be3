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
from typing import Protocol, cast

ROOT = Path(__file__).parents[1]
THREADS = 1  # as in the workflow, which gives each core a job of its own

BYTES_A_UNIT_OF_RSS = 1 if sys.platform == "darwin" else 1024
# A spawned process would inherit this one's peak memory. One forked from a small server does not.
_CLEAN_START = multiprocessing.get_context("forkserver")


@dataclass(frozen=True)
class Measurement:
    value: float  # in the case's unit. Less is better
    details: Mapping[str, float | str] = field(default_factory=dict)


class NotInstalled(Exception):
    """The peer is missing, so the row stays empty. The message says how to get it."""


class Case(Protocol):
    """A module of this package."""

    WORK: str
    PEER: str  # with its settings
    UNIT: str
    TARGET: float  # of peer / ours
    AGREE: tuple[str, ...]  # the details that show that both sides did the same work

    def ours(self) -> Measurement: ...

    def peer(self) -> Measurement: ...


def load_case(name: str) -> Case:
    return cast(Case, import_module(f"perf.{name}"))


@cache  # several peers meet one run of ours
def measure(side: Callable[[], Measurement]) -> tuple[Measurement, float]:
    """In a process of its own, so that its peak memory, in MB, is its own too."""
    with ProcessPoolExecutor(1, _CLEAN_START) as pool:
        return pool.submit(_run, side).result()


def _run(side: Callable[[], Measurement]) -> tuple[Measurement, float]:
    measurement = side()
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return measurement, max(usage.ru_maxrss for usage in usages) * BYTES_A_UNIT_OF_RSS / 1e6
