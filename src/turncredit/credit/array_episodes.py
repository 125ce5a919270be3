"""Build `Episode` objects from the arrays of an outside trainer, such as verl or TRL.

Reading a field that the trainer did not pass is an error. A default in its place, such as no calls,
would silently make a credit scheme find no turn to credit.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from turncredit.credit.array_inputs import by_episode, is_missing, task_names, verdicts_in
from turncredit.credit.checks import plain
from turncredit.credit.group import Batch, Floats
from turncredit.episodes.record import Call, Episode, Turn

_REMEDIES = {
    "Turn.calls": "needs `kinds` or `calls`",
    "Turn.progress": "needs `turn_scores` or `progress`",
    "Turn.context": "needs `observations`",
    "Episode.success": "needs `success`, since the rewards are not all 0 or 1",
    **{f"Call.{name}": f"needs `calls` with `{name}`" for name in Call.__dataclass_fields__},
}


class _Partial:
    """A dataclass with only some of its fields set. Reading another raises `ValueError`."""

    __dataclass_fields__: Any
    __repr__ = object.__repr__  # a dataclass's would read every field

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        field = f"{type(self).__name__.removeprefix('Partial')}.{name}"
        remedy = _REMEDIES.get(field, "cannot run on arrays")
        raise ValueError(f"the scheme or its control reads {field}, so it {remedy}")


class PartialBatch(_Partial, Batch):
    """A training batch from an outside trainer, such as verl, with just episodes and rewards.

    Reading its model or its tasks' reference solutions raises `ValueError`.
    """


class PartialEpisode(_Partial, Episode):
    """An episode built from an outside trainer's arrays. Reading a field not given raises."""


class PartialTurn(_Partial, Turn):
    """An agent's turn built from an outside trainer's arrays. Reading a field not given raises."""


class PartialCall(_Partial, Call):
    """A tool call built from an outside trainer's arrays. Reading a field not given raises."""


def build_episodes(
    rewards: Floats, turn_counts: list[int], passed: Mapping[str, Any], seed: int, built_in: bool
) -> list[PartialEpisode]:
    """Build the `Episode` objects that a credit scheme reads, from an outside trainer's arrays.

    Args:
        rewards: Each episode's reward, of shape (episodes,).
        turn_counts: Each episode's number of turns.
        passed: Further data by name, each with an entry for each episode: `groups` (task labels),
            `success`, and for each turn `progress` (the verifier's score so far), `kinds` (chat,
            read or write), `calls` and `observations`. None counts as not passed.
        seed: The seed that every episode gets, from which shuffles of its credit are drawn.
        built_in: Whether the scheme comes with turncredit. If so, a read or write turn is taken to
            be a tool call that worked, and an observation to be the environment's whole state.
    """
    columns = {
        name: plain(by_episode(name, given, len(rewards)))
        for name, given in passed.items()
        if given is not None
    }
    tasks = task_names(columns.pop("groups")) if "groups" in columns else [""] * len(rewards)
    success = columns.pop("success", rewards.tolist() if np.isin(rewards, (0, 1)).all() else [])
    verdicts = verdicts_in(success)
    episodes = []
    for index, reward in enumerate(rewards.tolist()):
        rows = {name: column[index] for name, column in columns.items()}
        turns = _build_turns(index, turn_counts[index], rows, built_in)
        known = {"task_id": tasks[index], "seed": int(seed), "replicate": index, "turns": turns}
        if verdicts:
            known["success"] = verdicts[index]
        episodes.append(PartialEpisode(**known, support=reward, training_support=reward))
    return episodes


def _build_turns(
    episode: int, count: int, rows: Mapping[str, Any], built_in: bool
) -> tuple[Turn, ...]:
    turns: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, row in rows.items():
        if not isinstance(row, list | tuple) or len(row) != count:
            raise ValueError(
                f"episode {episode}: `{name}` needs an entry for each of its {count} turns"
            )
        for fields, entry in zip(turns, row, strict=True):
            fields |= _turn_field(name, entry, episode, built_in)
    assumed = {"state_hash": "", "parse_error": None} if built_in else {}
    return tuple(PartialTurn(**fields, **assumed) for fields in turns)


def _turn_field(name: str, entry: Any, episode: int, built_in: bool) -> dict[str, Any]:
    """Convert what a trainer passed about one turn to {field: value}, for building a `Turn`.

    `name` says what `entry` is: progress (the verifier's score so far), observations, calls, or
    kinds (chat, read or write). With `built_in`, which is for our own credit schemes, a read or a
    write is taken to be a tool call that worked. A bad entry raises a ValueError that names the
    `episode`.
    """
    match name, entry:
        case "progress", _:
            return {"progress": entry}
        case "observations", _ if not is_missing(entry):
            return {"context": str(entry)}
        case "calls", [*calls] if all(isinstance(call, Call) for call in calls):
            return {"calls": tuple(calls)}
        case "kinds", "chat":
            return {"calls": ()}
        case "kinds", "read" | "write":
            assumed = {"name": entry, "error": False} if built_in else {}
            return {"calls": (PartialCall(write=entry == "write", **assumed),)}
    wanted = {"observations": "a text", "calls": "a list of `Call`", "kinds": "chat, read or write"}
    raise ValueError(f"episode {episode}: `{name}` needs {wanted[name]} for each turn")
