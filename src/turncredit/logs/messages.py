"""The reader of conversations that trainers and harnesses dump, each with its outcome.

Nothing is guessed. Where the file does not settle which episodes succeeded, what a list of scores
is one of, or whether rows are steps, it is refused with the option that settles it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from turncredit.density.error_classes import ErrorClass
from turncredit.density.measures import Measures, participation_ratio
from turncredit.density.progress import ScoreKind
from turncredit.errors import InputError
from turncredit.logs.interface import BadEpisode, Measured, NotALog
from turncredit.logs.options import ReadOptions, ScoreUnit
from turncredit.logs.rollouts import Rollout, RolloutReader
from turncredit.logs.stated import StatedLog
from turncredit.logs.step_rows import earlier_steps, seem_to_be_parts, seem_to_be_steps

_UNITS: dict[ScoreUnit, str] = {
    "turn": "each of the agent's messages",
    "calling_turn": "each message with a call",
    "call": "each call",
}
_ROUNDING = 1e-6
_MISFIT = "its list of scores has no entry for each turn, each turn with a call, or each call"


class MessageLog(StatedLog):
    format = "messages"

    def __init__(self, path: Path, reading: ReadOptions) -> None:
        super().__init__(path, reading)
        self._units = set[str](_UNITS)
        self._reader = RolloutReader(path, reading, self._saw)
        if self._reader.evaluation:
            self.format, self.policy = "Inspect", str(self._reader.evaluation["model"])

    def records(self) -> Iterator[Rollout | Exception]:
        """One for each episode, once the whole file has shown how it is to be read."""
        found = self._whole_episodes(list(self._reader.rollouts()))
        self._settle_unit([r for r in found if isinstance(r, Rollout) and r.scores])
        yield from found
        self._check_reading()

    def replay(self, record: Rollout) -> Measured:
        """Messages do not say which calls write, so what rests on that is left unknown."""
        reward, gains, remarks = record.stated.reward, list[float](), list[str]()
        if scored := self._placed_scores(record):
            kind: ScoreKind = "cumulative" if record.scores_key == "progress" else "per_turn"
            expected = 1.0 if reward is None and record.stated.success else reward
            is_named = bool(record.scores_key)
            progress, remarks = self.progress(scored, len(record.calls), kind, expected, is_named)
            gains = [after - before for before, after in pairwise([0.0, *progress])]
            reward = progress[-1] if reward is None else reward
        verdict = self._verdict(record, reward)
        success, calls = bool(verdict), [name for turn in record.calls for name in turn]
        measures = Measures(
            task_id=record.task_id,
            success=success,
            k=participation_ratio(gains) if gains else None,
            calls=len(calls),
            tools=len(set(calls)),
            ancestors=None,
            turns_with_calls=sum(map(bool, record.calls)),
            domain=record.stated.domain,
            first_error=ErrorClass.UNKNOWN.value if verdict is False else None,
        )
        reward = float(success) if reward is None else reward
        moved = tuple((turn, gain) for turn, gain in enumerate(gains) if gain)
        facts = len(record.calls), success, reward, reward, moved, tuple(remarks), bool(scored)
        return Measured(measures, *facts, graded=verdict is not None)

    def _whole_episodes(self, found: list[Rollout | Exception]) -> list[Rollout | Exception]:
        """Refuse rows that seem to be steps, or with --rows steps keep each episode's last."""
        if self._reading.rows == "episodes" or self._reader.evaluation:
            return found
        marks = [rollout.marks for rollout in found if isinstance(rollout, Rollout)]
        steps = earlier_steps(marks)
        are_parts = seem_to_be_parts([mark for mark in marks if mark not in steps])
        if are_parts or (not self._reading.rows and seem_to_be_steps(marks, steps)):
            remedy = (
                "None holds its episode's whole history, so join them into one row an episode"
                if are_parts
                else "To measure the last step of each episode, give --rows steps"
            )
            raise InputError(
                f"{self._path}: its rows seem to be steps of longer episodes. {remedy}. If each "
                "row is a whole episode, give --rows episodes"
            )
        if not self._reading.rows:
            return found
        return [r for r in found if not (isinstance(r, Rollout) and r.marks in steps)]

    def _settle_unit(self, scored: Sequence[Rollout]) -> None:
        """Keep the units that the user named, or else those that fit every list of scores."""
        if given := self._reading.scores_per:
            self._units = {given}
        else:
            self._units.intersection_update(*(r.placings for r in scored if r.placings))
            self._units = self._units or set(_UNITS)
        misfits = sum(not self._units & rollout.placings.keys() for rollout in scored)
        if 2 * misfits > len(scored):
            wanted = _UNITS[given] if given else "each turn, each turn with a call, or each call"
            raise NotALog(self._path, f"its lists of scores have no entry for {wanted}")

    def _placed_scores(self, rollout: Rollout) -> list[tuple[int, float]]:
        """Pairs of a turn and a score."""
        if not rollout.scores:
            return []
        readings = {
            unit: [(t, s) for t, s in zip(turns, rollout.scores, strict=True) if s is not None]
            for unit, turns in rollout.placings.items()
            if unit in self._units
        }
        if not readings:
            raise BadEpisode(_MISFIT)
        # The units differ in k only if parallel calls' scores fall on one turn.
        scoring = [turn for turn, score in readings.get("call", ()) if score]
        is_settled = rollout.scores_key.startswith("turn_") or len(set(scoring)) == len(scoring)
        if not is_settled and any(other != readings["call"] for other in readings.values()):
            options = (f"--scores-per {u} for {_UNITS[u]}" for u in _UNITS if u in readings)
            raise InputError(
                f"{self._path}: its lists of scores have several readings. Say what has a score: "
                + ", or ".join(options)
            )
        return next(iter(readings.values()))

    def _verdict(self, rollout: Rollout, reward: float | None) -> bool | None:
        """Whether the episode succeeded. None for a format that holds no outcome."""
        if self._reading.success_at is not None and reward is not None:
            return reward > self._reading.success_at - _ROUNDING
        if rollout.stated.success is not None:
            return rollout.stated.success
        if reward is None:
            if rollout.may_lack_outcome:
                return None
            raise BadEpisode("it has no `reward`. If that has another key, use --field reward=KEY")
        if min(abs(reward), abs(reward - 1)) > _ROUNDING:
            raise InputError(
                f"{self._path}: a reward of {reward:g} does not say whether its episode succeeded. "
                "Give the least reward of a success, as in --success-at 1, or the verdict's key, "
                "with --field success=KEY"
            )
        return reward > 0.5
