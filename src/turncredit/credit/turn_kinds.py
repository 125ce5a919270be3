"""Classify an episode's turns: those that change state (writes) and those that look up (reads)."""

import json

import numpy as np
from numpy.typing import NDArray

from turncredit.episodes.record import Call, Episode

Flags = NDArray[np.bool_]

# An order also names its user, so a record is known by the first of these that it has.
_ID_FIELDS = ("order_id", "reservation_id", "product_id", "user_id")


def writes(episode: Episode) -> Flags:
    """Flag each turn of an episode that called a state-changing tool, even if it was refused."""
    return np.array([any(call.write for call in turn.calls) for turn in episode.turns], dtype=bool)


def reads(episode: Episode) -> Flags:
    """Flag each turn of an episode that called tools, but none that changes state."""
    return np.logical_and([bool(turn.calls) for turn in episode.turns], ~writes(episode))


def user_turns(episode: Episode) -> NDArray[np.int64]:
    """Give, for each agent turn of an episode, the index of the user message that it answers."""
    return np.cumsum([0, *(turn.hands_over for turn in episode.turns)], dtype=np.int64)[:-1]


def gold_reads(episode: Episode) -> Flags:
    """Flag each turn of an episode whose tool calls only read, and fetch data that the task needs.

    That is a database record, such as a user or an order, that the state-changing calls of the
    task's gold (reference) solution involve.
    """
    returns_one = [any(_id_of(c) in episode.gold_ids for c in turn.calls) for turn in episode.turns]
    return np.logical_and(returns_one, reads(episode))


def _id_of(call: Call) -> object:
    try:
        record = json.loads(call.result)
    except ValueError:
        return call.result  # a lookup returns the bare id
    fields = (record[name] for name in _ID_FIELDS if isinstance(record, dict) and name in record)
    return next(fields, None)
