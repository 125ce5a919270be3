"""Read a trainer's arrays, tensors and series, and refuse any that could mislead."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np

from turncredit.credit.checks import LARGEST, as_floats, plain
from turncredit.credit.group import Floats


def by_episode(name: str, given: Any, count: int | None = None) -> list[Any]:
    """Convert an argument that has an entry for each episode to a list.

    Raises a ValueError that calls the argument `name` if it is no sequence, or if `count` is given
    and its length differs.
    """
    is_frame = hasattr(given, "columns")  # which would give its columns' names
    if is_frame or isinstance(given, Mapping | Set) or not isinstance(given, Iterable):
        raise ValueError(f"`{name}` must be a sequence or an array, with an entry an episode")
    values = list(given)
    if count not in (None, len(values)):
        raise ValueError(f"`{name}` has {len(values)} episodes, but there are {count}")
    return values


def require_same_labels(*arguments: Any) -> None:
    """Refuse pandas arguments whose labels differ, since episodes are paired by position."""
    labels = [list(given.axes[0]) for given in arguments if hasattr(given, "axes")]
    if any(order != labels[0] for order in labels):
        raise ValueError("the series' labels differ. Put them in one order, or pass lists")


def finite_rows(
    name: str, given: Any, count: int | None, what: str, dimensions: int = 1
) -> list[Floats]:
    """Convert an argument with an entry for each episode to a list of finite float arrays.

    There must be `count` entries, unless that is None, each with `dimensions` axes. Otherwise a
    ValueError calls the argument `name`, and says that it expected `what`.
    """
    entries = enumerate(by_episode(name, given, count))
    return [finite_array(entry, episode, what, dimensions) for episode, entry in entries]


def finite_array(given: Any, episode: int, what: str, dimensions: int = 1) -> Floats:
    """Convert the numbers given for one episode to a finite float array with `dimensions` axes.

    If that fails, raise a ValueError such as "episode 3: expected `what`, but got …".
    """
    with suppress(TypeError, ValueError, OverflowError):
        values = as_floats(given)
        if values.ndim == dimensions and (abs(values) < LARGEST).all():
            return values
    raise ValueError(f"episode {episode}: expected {what}, but got {given!r:.80}")


def is_missing(value: Any) -> bool:
    """Tell whether a value is None, NaN, or one of pandas' kinds of missing value."""
    return value is None or (value == value) is not True


def verdicts_in(success: list[Any]) -> list[bool]:
    """Read each episode's success as a boolean, and refuse anything but true, false, 1 or 0."""
    for index, verdict in enumerate(success):
        if is_missing(verdict) or verdict not in (0, 1):
            raise ValueError(f"episode {index}: expected a success of 0 or 1, not {verdict!r:.80}")
    return list(map(bool, success))


def task_names(groups: list[Any]) -> list[str]:
    """Turn each episode's GRPO group label, of any type, into a string to serve as its task id.

    Unequal labels get different ids, so [1, "1", 1] gives ["1", "1'", "1"]. A missing label raises
    ValueError.
    """
    names, printed, found = dict[Any, str](), Counter[str](), []
    for index, label in enumerate(map(plain, groups)):
        parts = label if isinstance(label, list | tuple) else [label]
        if any(map(is_missing, parts)) or label == "":
            raise ValueError(f"episode {index}: its group is missing ({label!r})")
        key = (repr(label),) if isinstance(label, list | tuple | dict) else label
        if key not in names:
            names[key] = str(label) + "'" * printed[str(label)]
            printed[str(label)] += 1
        found.append(names[key])
    return found


def refuse_padding(progress: list[Floats], rewards: Floats) -> None:
    """Raise ValueError if `progress`, each episode's score after each turn, seems to be padded.

    Padding would be mistaken for turns. It is suspected if all rows have one length, and one
    reaches its episode's reward and then drops to 0 or less, as [0.5, 1, 0, 0] does for a reward of
    1.
    """
    if len(set(map(len, progress))) == 1:
        for index, (row, reward) in enumerate(zip(progress, rewards, strict=True)):
            real = row[row != row[-1]] if len(row) and row[-1] <= 0 else row[:0]
            if len(real) and _close(real[-1], reward) and not _close(row[-1], reward):
                raise ValueError(
                    f"episode {index}: its progress falls from its reward to {row[-1]:g}. If that "
                    "is padding, cut each row to its turns. If not, say what it holds, with "
                    'scores="cumulative" or scores="per_turn"'
                )


def require_cumulative(progress: list[Floats], rewards: Floats) -> None:
    """Raise ValueError unless each episode's per-turn scores end at its reward, or all are 0.

    Scores that end elsewhere may be each turn's gain, where running totals are expected.
    """
    if not any(map(np.any, progress)):
        return
    for index, (row, reward) in enumerate(zip(progress, rewards, strict=True)):
        if not _close(row[-1:].sum(), reward):
            adds_up = ", though it adds up to it" if _close(row.sum(), reward) else ""
            raise ValueError(
                f"episode {index}: its progress does not end at its reward{adds_up}. Say what it "
                'holds, with scores="cumulative" or scores="per_turn"'
            )


def _close(values: Any, rewards: Any) -> bool:
    return np.allclose(values, rewards, rtol=0.01, atol=1e-6)  # a trainer may keep bfloat16
