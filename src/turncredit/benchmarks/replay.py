"""Turn a fixed list of calls into an episode, with no policy and no tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from turncredit.benchmarks.interface import Action, Environment
from turncredit.episodes.record import Episode, Stop, Turn


def replay(environment: Environment, task_id: str, turns: Iterable[Sequence[Action]]) -> Episode:
    played = []
    for actions in turns:
        calls = tuple(environment.execute(action) for action in actions)
        played.append(Turn(calls, environment.progress, environment.state_hash))
    return Episode(
        task_id=task_id,
        seed=0,
        replicate=0,
        turns=tuple(played),
        stop=Stop.FINISHED,
        **asdict(environment.grade(finished=True)),
    )
