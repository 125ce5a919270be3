"""Build an episode's record, as a policy plays it or as fixed calls are replayed."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from turncredit.benchmarks.interface import Action, Environment, Step
from turncredit.episodes.record import Call, Episode, Stop, Turn, UserCall


class Transcript:
    """Runs an episode's turns on an environment one by one, and records them as an `Episode`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._turns: list[dict[str, Any]] = []
        self._user_calls: list[UserCall] = []
        self.agent_turns = 0

    def act(self, actions: Iterable[Action], speech: str, hands_over: bool) -> tuple[Call, ...]:
        """Begin an agent turn: give its text to the environment, and run its tool calls.

        `hands_over` says that the user speaks next. Returns the calls with their results.
        """
        self.agent_turns += 1
        self._environment.hear(speech, hands_over)
        return tuple(map(self._environment.execute, actions))

    def act_as_user(self, actions: Iterable[Action]) -> tuple[Call, ...]:
        """Run and record the tool calls with which the user reacts to the present agent turn."""
        as_user = (Action(action.name, action.arguments, by_user=True) for action in actions)
        calls = tuple(map(self._environment.execute, as_user))
        self._user_calls += (UserCall(self.agent_turns, call) for call in calls)
        return calls

    def end_turn(self, **fields: Any) -> None:
        """Close the current agent turn, and add it to the episode's record.

        `fields` are its attributes as a `Turn`, such as `calls`. The environment supplies the hash
        of its state now, and the turn's score once the episode is graded.
        """
        self._turns.append(fields | {"state_hash": self._environment.end_turn()})

    def episode(self, task_id: str, seed: int, replicate: int, stop: Stop) -> Episode:
        """Grade the turns played so far, and return the episode's complete record.

        `stop` is why it ended, and `replicate` numbers it among the rollouts of its task and seed.
        """
        grade = self._environment.grade(finished=stop is Stop.FINISHED)
        progress = zip(grade.progress, self._turns, strict=True)
        turns = tuple(Turn(progress=value, **fields) for value, fields in progress)
        user_calls = tuple(self._user_calls)
        scores = {name: getattr(grade, name) for name in grade.__slots__ if name != "progress"}
        return Episode(task_id, seed, replicate, turns, stop, user_calls=user_calls, **scores)


class Scores(NamedTuple):
    """The three scores that are compared when a stored episode is graded again as a check.

    They are whether the final state is right, whether it succeeded, and its partial credit.
    """

    state_match: bool
    success: bool
    support: float


Grader = Callable[[Episode], Scores]


class ReplayError(Exception):
    """A replayed tool call gave another result than the one in the episode's record."""


def scores_of(episode: Episode) -> Scores:
    """Return an episode's stored final-state check, success and partial credit, as a tuple."""
    return Scores(episode.state_match, episode.success, episode.support)


def gold_steps(gold_turns: Iterable[Iterable[Action]], closing: str) -> list[Step]:
    """Turn a reference solution's calls, listed by user turn, into agent turns to replay.

    Each call gets a turn of its own, and the words `closing` end the answer to each user message.
    """
    steps: list[Step] = []
    for gold in gold_turns:
        steps += [*(Step([action]) for action in gold), Step(speech=closing)]
    return steps


def replay(environment: Environment, task_id: str, steps: Iterable[Step]) -> Episode:
    """Play fixed agent turns, such as a reference solution, and return the graded episode.

    `environment` must be fresh.
    """
    transcript = Transcript(environment)
    for step in steps:
        calls = transcript.act(step.actions, step.speech, hands_over=not step.actions)
        transcript.act_as_user(step.user_actions)
        transcript.end_turn(calls=calls, speech=step.speech)
    return transcript.episode(task_id, 0, 0, Stop.FINISHED)


def replay_episode(environment: Environment, episode: Episode) -> Scores:
    """Run a stored episode's calls again on a fresh environment, and return the new scores.

    The user's own calls are not replayed. A result that differs from the record is a ReplayError.
    """
    transcript = Transcript(environment)
    for turn in episode.turns:
        actions = [Action(call.name, json.loads(call.arguments)) for call in turn.calls]
        calls = transcript.act(actions, turn.speech, turn.hands_over)
        for call, recorded in zip(calls, turn.calls, strict=True):
            if call != recorded:
                raise ReplayError(f"{call.name} gives {call.result[:300]}")
        transcript.end_turn(calls=calls)
    return scores_of(transcript.episode(episode.task_id, 0, 0, episode.stop))
