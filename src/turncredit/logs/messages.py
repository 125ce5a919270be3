"""The reader of conversations that trainers and harnesses dump, each with its outcome.

Nothing is guessed. Where the file does not settle which episodes succeeded, what has an entry in a
list of scores, or whether rows are steps, it is refused with the option that settles it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from turncredit.density.error_classes import ErrorClass
from turncredit.density.measures import Measures, participation_ratio
from turncredit.density.progress import ScoreKind
from turncredit.errors import InputError
from turncredit.logs.faults import BadEpisode, NotALog
from turncredit.logs.interface import MeasuredEpisode
from turncredit.logs.rollouts import Rollout, RolloutParser, TurnScores
from turncredit.logs.scored_log import ScoredLog
from turncredit.logs.step_rows import earlier_steps, seem_to_be_parts, seem_to_be_steps

_UNITS = {
    "turn": "each of the agent's messages",
    "calling_turn": "each message with a call",
    "call": "each call",
}
_ANY_UNIT = "each turn, each turn with a call, or each call"
_ROUNDING = 1e-6


class MessageLog(ScoredLog):
    """Reads a log of chat conversations, as RL trainers and evaluation harnesses write them.

    Each conversation comes with its reward or success flag, and perhaps with a score for each turn.
    """

    format = "messages"

    def records(self) -> Iterator[Rollout | Exception]:
        """Yield each episode of a log of conversations, or an exception for one that is skipped.

        The whole file is read first, to decide whether a row is an episode or only one step of it,
        and whether its lists of scores have an entry for each turn or for each tool call.
        """
        parser = RolloutParser(self)
        found = list(parser.rollouts())
        if parser.evaluation:
            self.format, self.policy = "Inspect", str(parser.evaluation["model"])
        elif self.options.rows != "episodes":
            found = self._without_earlier_steps(found)
        scores = [r.scores for r in found if isinstance(r, Rollout) and r.scores]
        self._units = self._possible_units(scores)
        yield from found
        self.check_whole_file()

    def measure(self, record: Rollout) -> MeasuredEpisode:
        """Count a logged conversation's calls and score-raising turns, and decide if it succeeded.

        The counts of state-changing calls stay None, since such a log does not mark them.
        """
        reward, gains, remarks = record.outcome.reward, list[float](), list[str]()
        if record.scores and (scored := self._scored_turns(record.scores)):
            key = record.scores.key
            kind: ScoreKind = "cumulative" if key == "progress" else "per_turn"
            expected = 1.0 if reward is None and record.outcome.success else reward
            progress, remarks = self.progress(scored, len(record.calls), kind, expected, bool(key))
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
            domain=record.outcome.domain,
            first_error=ErrorClass.UNKNOWN.value if verdict is False else None,
        )
        reward = float(success) if reward is None else reward
        changes = tuple((turn, gain) for turn, gain in enumerate(gains) if gain)
        figures = measures, len(record.calls), success, reward, reward, changes, remarks
        return MeasuredEpisode(*figures, scored=bool(gains), graded=verdict is not None)

    def _without_earlier_steps(self, found: list[Rollout | Exception]) -> list[Rollout | Exception]:
        """Keep only each episode's last row, if the user said `--rows steps`.

        Some trainers log a row for each step, with the conversation so far. Without that option, a
        log that looks like this raises InputError, and any other is returned as it is.
        """
        marks = [rollout.marks for rollout in found if isinstance(rollout, Rollout)]
        steps = earlier_steps(marks)
        if seem_to_be_parts([mark for mark in marks if mark not in steps]):
            remedy = "None holds its episode's whole history, so join them into one row an episode"
        elif self.options.rows == "steps":
            return [r for r in found if not (isinstance(r, Rollout) and r.marks in steps)]
        elif seem_to_be_steps(marks, steps):
            remedy = "To measure the last step of each episode, give --rows steps"
        else:
            return found
        raise InputError(
            f"{self.path}: its rows seem to be steps of longer episodes. {remedy}. If each row is "
            "a whole episode, give --rows episodes"
        )

    def _possible_units(self, lists: Sequence[TurnScores]) -> set[str]:
        """Work out whether a log lists one score per turn, per turn with a tool call, or per call.

        Returns those of "turn", "calling_turn" and "call" that fit the lengths of the episodes'
        `lists`, or the user's choice under `--scores-per`. Raises `NotALog` if most lists fit none
        of these.
        """
        given = self.options.scores_per
        fitting = set(_UNITS).intersection(*(s.turns_by_unit for s in lists if s.turns_by_unit))
        units: set[str] = {given} if given else fitting or set(_UNITS)
        misfits = sum(units.isdisjoint(scores.turns_by_unit) for scores in lists)
        if 2 * misfits > len(lists):
            wanted = _UNITS[given] if given else _ANY_UNIT
            raise NotALog(self.path, f"its lists of scores have no entry for {wanted}")
        return units

    def _scored_turns(self, scores: TurnScores) -> list[tuple[int, float]]:
        """Pair each of an episode's logged scores with the index of the turn that it belongs to.

        Raises InputError if the scores could be for calls or for turns, and the choice would change
        the number of turns with progress.
        """
        readings = {
            unit: [(t, s) for t, s in zip(turns, scores.values, strict=True) if s is not None]
            for unit, turns in scores.turns_by_unit.items()
            if unit in self._units
        }
        if not readings:
            raise BadEpisode(f"its list of scores has no entry for {_ANY_UNIT}")
        # The units differ in k only if parallel calls' scores fall on one turn.
        scoring = [turn for turn, score in readings.get("call", ()) if score]
        is_settled = scores.key.startswith("turn_") or len(set(scoring)) == len(scoring)
        if not is_settled and any(other != readings["call"] for other in readings.values()):
            options = ", or ".join(f"--scores-per {unit} for {_UNITS[unit]}" for unit in readings)
            cause = "its lists of scores have several readings"
            raise InputError(f"{self.path}: {cause}. Say what has a score: {options}")
        return next(iter(readings.values()))

    def _verdict(self, rollout: Rollout, reward: float | None) -> bool | None:
        """Decide whether a logged episode succeeded, from its success flag or its reward.

        The user's threshold `--success-at` comes first, then the flag, then a reward of 0 or 1.
        Returns None if there is neither flag nor reward, and the log's format allows that.
        """
        if self.options.success_at is not None and reward is not None:
            return reward > self.options.success_at - _ROUNDING
        if rollout.outcome.success is not None:
            return rollout.outcome.success
        if reward is None:
            if rollout.may_lack_outcome:
                return None
            raise BadEpisode("it has no `reward`. If that has another key, use --field reward=KEY")
        if min(abs(reward), abs(reward - 1)) > _ROUNDING:
            raise InputError(
                f"{self.path}: a reward of {reward:g} does not say whether its episode succeeded. "
                "Give the least reward of a success, as in --success-at 1, or the verdict's key, "
                "with --field success=KEY"
            )
        return reward > 0.5


class TrajectoryLog(MessageLog):
    """The reader of a file in Harbor's Agent Trajectory Interchange Format (ATIF).

    Other parts of the episode may lie in files beside it.
    """
