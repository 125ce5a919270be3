"""Play fixed calls on an environment, with no policy and no tokens."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from turncredit.benchmarks.interface import Action, Environment, Step
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Episode, Stop


class Scores(NamedTuple):
    state_match: bool
    success: bool
    support: float


class ReplayError(Exception):
    """A tool gave another result than the recorded one."""


def scores_of(episode: Episode) -> Scores:
    return Scores(episode.state_match, episode.success, episode.support)


def replay(environment: Environment, task_id: str, steps: Iterable[Step]) -> Episode:
    transcript = Transcript(environment)
    for step in steps:
        calls = transcript.act(step.actions, step.speech, hands_over=not step.actions)
        transcript.act_as_user(step.user_actions)
        transcript.end_turn(calls=calls, speech=step.speech)
    return transcript.episode(task_id, 0, 0, Stop.FINISHED)


def replay_episode(environment: Environment, episode: Episode) -> Scores:
    """For an episode in which only the agent made calls."""
    transcript = Transcript(environment)
    for turn in episode.turns:
        actions = [Action(call.name, json.loads(call.arguments)) for call in turn.calls]
        calls = transcript.act(actions, turn.speech, not actions and turn.parse_error is None)
        for call, recorded in zip(calls, turn.calls, strict=True):
            if call != recorded:
                raise ReplayError(f"{call.name} gives {call.result[:300]}")
        transcript.end_turn(calls=calls)
    return scores_of(transcript.episode(episode.task_id, 0, 0, episode.stop))
