"""One line that tells the user how far a Snakemake run has come, and how long it has left."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from threading import Event, Thread

from rich.live import Live
from rich.text import Text

from turncredit.store.artifact import Artifact
from turncredit.store.inventory import readable_records
from turncredit.store.record import RECORD_FILE
from turncredit.wording import counted
from turncredit.workflow.job import Job
from turncredit.workflow.terminal import console, say
from turncredit.workflow.worker import is_being_made

_SECONDS_BETWEEN_LINES = 60  # where the output is not a terminal
_SECONDS_UNTIL_OVERDUE = 45  # with nothing made, after which the line names what is under way
# Rough seconds of one core, until the run has measured its own. The first three are the
# miniature's, for each episode or demonstration.
_TO_IMITATE, _TO_SAMPLE, _TO_TRAIN, _LIGHT, _TARGET = 0.002, 0.002, 0.004, 0.05, 10


class Progress:
    """Draws a run's progress line. It watches data/, so it also follows jobs on other machines."""

    def __init__(self, jobs: Sequence[Job], side_by_side: int) -> None:
        self._left = {a.path: (job, a, _stamp(a.path)) for job in jobs for a in job.due}
        self._total, self._side_by_side = len(self._left), side_by_side
        self._has_guesses = not any(job.is_pretrained for job in jobs)
        # By rule, over the artifacts that are made: the seconds that were guessed, and taken.
        self._guessed: dict[str, float] = defaultdict(float)
        self._taken: dict[str, float] = defaultdict(float)
        self._started = self._last_made = time.monotonic()
        self._ended = Event()
        self._watcher = Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def hide(self) -> None:
        """Stop drawing the progress line."""
        self._ended.set()
        self._watcher.join()

    def stop(self) -> None:
        """Replace the progress line with one that says how many outputs were made, and how fast."""
        self.hide()
        self._count()
        if self._total:
            made = f"{self._total - len(self._left):,} of " if self._left else ""
            took = _duration(time.monotonic() - self._started)
            say(f"Made {made}{counted(self._total, 'artifact')} in {took}.")

    def line(self) -> str:
        """Return the progress line, such as `412 of 1,251 artifacts in 2 min, about 3 min left`."""
        self._count()
        elapsed = time.monotonic() - self._started
        done = f"{self._total - len(self._left):,} of {counted(self._total, 'artifact')}"
        left = self._seconds_left(elapsed)
        ahead = "time left not yet known" if left is None else f"about {_duration(left)} left"
        return f"{done} in {_duration(elapsed)}, {ahead}{self._overdue()}"

    def _watch(self) -> None:
        if not console.is_terminal:
            while not self._ended.wait(_SECONDS_BETWEEN_LINES):
                say(self.line())
            return
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while not self._ended.wait(1):
                live.update(Text(self.line()), refresh=True)

    def _count(self) -> None:
        for path, (job, artifact, before) in list(self._left.items()):
            if _stamp(path) not in (None, before):
                del self._left[path]
                self._last_made = time.monotonic()
                for record in readable_records([path]):
                    self._guessed[job.rule] += _guess(job, artifact)
                    self._taken[job.rule] += record["seconds"]

    def _overdue(self) -> str:
        waited = time.monotonic() - self._last_made
        for job, artifact, _ in self._left.values() if waited > _SECONDS_UNTIL_OVERDUE else ():
            if is_being_made(artifact):
                return f". Waiting {_duration(waited)} for {job.label}, {artifact.stem.name}"
        return ""

    def _seconds_left(self, elapsed: float) -> float | None:
        paces = {rule: self._taken[rule] / guess for rule, guess in self._guessed.items()}
        of_policy = [paces[rule] for rule in ("rollouts", "train", "evaluate") if rule in paces]
        if not (of_policy or self._has_guesses):
            return None
        usual = fmean(of_policy or [paces.get("warm_start", 1)])
        work = sum(
            _guess(job, artifact) * paces.get(job.rule, usual if job.loads_model else 1)
            for job, artifact, _ in self._left.values()
        )
        # Time that no finished artifact accounts for has gone into those that are under way.
        under_way = elapsed * self._side_by_side - sum(self._taken.values())
        return (work - min(max(under_way, 0), work / 10)) / self._side_by_side


def _stamp(artifact: Path) -> int | None:
    try:
        return (artifact / RECORD_FILE).stat().st_mtime_ns
    except OSError:
        return None


def _guess(job: Job, artifact: Artifact) -> float:
    settings = artifact.settings
    match artifact.stage:
        case "warm_start":
            schedule = settings["warm_start"]
            return float(schedule["steps"] * schedule["batch_episodes"] * _TO_IMITATE)
        case "sample" | "common_batch":
            episodes = settings["shape"]["tasks"] * settings["shape"]["episodes_per_task"]
            return float(episodes * max(1, len(settings["policies"])) * _TO_SAMPLE)
        case "training_run":  # its small batches and its evaluations cost about twice as much
            episodes = math.prod(settings["rollouts"]["shape"].values()) * settings["updates"]
            return float(2 * episodes * (_TO_SAMPLE + _TO_TRAIN))
        case "train" | "gradient" if job.experiment:
            batch = job.experiment.rollouts
            return batch.tasks * batch.episodes_per_task * _TO_TRAIN
    return _TARGET if "scale" in settings else _LIGHT


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
