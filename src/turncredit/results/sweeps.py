"""Run the two sweeps on the paper's toy RL task, tune their learning rate, and store scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa

from turncredit.formats import read_rows, write_rows
from turncredit.results import toy
from turncredit.results.toy import Floats, Tasks, draws, new_policies, new_tasks
from turncredit.settings.synthetic import EXPOSURE, PAPER_RATE, PilotSweep, Sweep

SWEEP_FILE = "sweep.parquet"
PILOT_RATES = tuple(PAPER_RATE * 2.0**power for power in range(-1, 8))
_PILOT_SEEDS = 12

_SCHEMA = pa.schema(
    {
        "arm": pa.string(),
        "causal": pa.int32(),
        "exposure": pa.string(),
        "exposed": pa.int32(),
        "scores": pa.list_(pa.float64()),
    },
    metadata={"turncredit.format": "sweep/1"},
)


@dataclass(frozen=True)
class Point:
    """One credit scheme's final return on each seed, in one configuration of the toy RL task.

    `causal` turns affect the return. Where the verifier scores single turns, it scores `exposed` of
    those, and `exposure` says which: the first, the last or random ones.
    """

    arm: str
    causal: int
    exposure: str | None
    exposed: int | None
    scores: list[float]  # one for each seed


def write_sweep(points: Iterable[Point], path: Path) -> None:
    """Store the returns from a sweep on the toy task in a Parquet file, a row for each point."""
    write_rows(list(map(vars, points)), _SCHEMA, path)


def read_sweep(path: Path) -> list[Point]:
    """Read the returns from a sweep on the toy task, in the order in which they were stored."""
    return [Point(**row) for row in read_rows(path, _SCHEMA)]


def run_sweep(kind: str, sweep: Sweep) -> Iterator[Point]:
    """Train the toy task's policies at each point of a sweep, and yield their final returns.

    `kind` says what varies: how many turns matter (`chain_length`), or how many of those the
    verifier sees (`exposure`).
    """
    return (exposure_sweep if kind == EXPOSURE else chain_length_sweep)(sweep)


def pilot_return(kind: str, sweep: Sweep, rate: float) -> float:
    """Run a toy sweep at this learning rate on tuning seeds, and give its arms' mean return."""
    pilot = PilotSweep.model_validate(dict(sweep) | {"seeds": _PILOT_SEEDS, "learning_rate": rate})
    by_arm: dict[str, list[float]] = {}
    for point in run_sweep(kind, pilot):
        by_arm.setdefault(point.arm, []).extend(point.scores)
    return float(np.mean([np.mean(scores) for scores in by_arm.values()]))


def chain_length_sweep(sweep: Sweep) -> Iterator[Point]:
    """Compare uniform credit with credit concentrated on a few turns, on the toy RL task.

    For each number of turns that affect the return, it trains both and yields their final returns.
    """
    noise = _noise(sweep)
    for causal in sweep.causal:
        tasks = new_tasks(sweep, causal)
        for arm in (toy.uniform, toy.concentrated):
            scores = train(tasks, sweep, arm(tasks, sweep), noise)
            yield Point(arm.__name__, causal, None, None, scores)


def exposure_sweep(sweep: Sweep) -> Iterator[Point]:
    """Measure how per-turn credit fares on the toy RL task as the verifier scores more turns.

    It yields the final returns of uniform credit, and then those of per-turn credit when the
    verifier scores 0, 1, ... or all of the turns that matter: the first, the last or random ones.
    """
    (causal,), noise = sweep.causal, _noise(sweep)
    tasks = new_tasks(sweep, causal)
    yield Point(
        "uniform", causal, None, None, train(tasks, sweep, toy.uniform(tasks, sweep), noise)
    )
    scores: dict[bytes, list[float]] = {}  # with no turn exposed, or all, the three ways agree
    for exposure in get_args(toy.Exposure):
        for count in range(causal + 1):
            exposed = toy.exposed_turns(tasks, count, exposure)
            if (key := exposed.tobytes()) not in scores:
                scores[key] = train(tasks, sweep, toy.targeted(tasks, sweep, exposed), noise)
            yield Point("targeted", causal, exposure, count, scores[key])


def train(tasks: Tasks, sweep: Sweep, arm: toy.Arm, noise: Floats) -> list[float]:
    """Train a toy policy for each seed with the credit `arm`, and give their expected returns."""
    policies = new_policies(sweep)
    for step in range(sweep.steps):
        _, probabilities = policies.forward(tasks.features)
        # The last bound is left out, since rounding can put it just under 1.
        bounds = probabilities.cumsum(axis=-1).transpose(2, 0, 1)[:-1, :, None].copy()
        actions = (noise[:, step] > bounds).sum(axis=0)
        advantages = arm((actions == tasks.right[:, None]).astype(np.float64))
        gradients = policies.gradients(tasks.features, actions, advantages)
        policies = policies.ascended(gradients, sweep.learning_rate, sweep.gradient_clip)
    _, probabilities = policies.forward(tasks.features)
    chances = np.take_along_axis(probabilities, tasks.right[..., None], axis=-1).mT
    expected: list[float] = tasks.counted(chances).sum(axis=(1, 2)).tolist()
    return expected


def _noise(sweep: Sweep) -> Floats:
    """Draw the random numbers by which actions are sampled. All arms of a seed share them."""
    return draws("actions", sweep.seed_numbers, sweep.steps, sweep.group, sweep.turns)
