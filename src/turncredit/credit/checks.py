"""Call a credit scheme's functions, and refuse a faulty result, naming the file and episode."""

from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import numpy as np

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode
from turncredit.errors import InputError
from turncredit.user_code import blaming

LARGEST = 1e18  # the trainer squares gradients in float32


class SchemeError(InputError, ValueError):
    """A credit scheme returned what cannot be trained on, such as NaN or a wrong shape."""


def one_an_episode(file: str, episodes: Sequence[Episode], call: Callable[[], Any]) -> list[Any]:
    """Call a credit scheme's function, and check that it returns one result for each episode.

    Returns the results as a list. An exception in `call`, or a wrong count, becomes an InputError
    that names `file`, the scheme's source file.
    """
    with blaming(file, lambda frames: f" ({_culprit(frames, episodes)})"):
        results = call()
        results = None if results is None else list(results)
    if results is None or len(results) != len(episodes):
        raise SchemeError(
            f"{file}: expected one result for each of the {len(episodes)} episodes of "
            f"{_all_of(episodes)}, but got {None if results is None else len(results)}"
        )
    return results


def plain(given: Any) -> Any:
    """Turn arrays, tensors and series into lists, at any depth. A masked entry becomes None."""
    if isinstance(given, list | tuple):
        return (list if isinstance(given, list) else tuple)(map(plain, given))
    return given.tolist() if hasattr(given, "tolist") else given


def as_floats(given: Any) -> Floats:
    """Copy numbers, or a tensor of any device and precision, into a float64 array.

    A masked entry becomes NaN, and a complex one raises `TypeError`.
    """
    if hasattr(given, "detach") and not given.is_complex():
        given = given.detach().cpu().double().numpy()
    is_simple = type(given) is np.ndarray and given.dtype.kind in "biuf"
    return np.array(given if is_simple else plain(given), dtype=np.float64)


def finite_numbers(file: str, given: Any, episode: Episode, one_a_turn: bool) -> Floats:
    """Convert what the credit scheme in `file` gave for one episode to a finite float array.

    With `one_a_turn` it must have the shape (turns,). Any fault raises `SchemeError`.
    """
    try:
        values = as_floats(given)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        fault = f"{given!r:.80}"
    else:
        if one_a_turn and values.shape != (len(episode.turns),):
            fault = (
                f"the shape {values.shape}. Credit here is by turn. For a trainer that takes "
                "credit by token, use turncredit.credit.spread_to_tokens"
            )
        elif (wrong := values[~(np.abs(values) < LARGEST)]).size:
            fault = str(wrong.flat[0])
        else:
            return values
    wanted = f"{len(episode.turns)} finite advantages" if one_a_turn else "finite numbers"
    raise SchemeError(f"{file}: expected {wanted} for {_name(episode)}, but got {fault}")


def require_repeatable(
    file: str, episodes: Sequence[Episode], first: Sequence[Floats], second: Sequence[Floats]
) -> None:
    """Raise `SchemeError` if two runs of the credit scheme in `file` gave different advantages.

    `first` and `second` have an array of turn advantages for each of the episodes.
    """
    for episode, one, other in zip(episodes, first, second, strict=True):
        if not np.allclose(one, other):
            raise SchemeError(
                f"{file}: a second run gave other advantages for {_name(episode)}, so its controls "
                "would not match it. Draw random numbers from group.rng, and do not read the clock"
            )


def _culprit(frames: list[FrameType], episodes: Sequence[Episode]) -> str:
    """Name, for an error message, the episode on which a credit scheme raised an exception.

    The local variables of the traceback's `frames` are searched. If they single out no episode, the
    whole group is named.
    """
    for frame in reversed(frames):
        values = list(frame.f_locals.values())
        parts = {id(value) for value in values}
        for held in (
            [e for e in episodes if id(e) in parts],
            [e for e in episodes if any(id(turn) in parts for turn in e.turns)],
        ):
            if len(held) == 1:
                return _name(held[0])
    return f"among the episodes of {_all_of(episodes)}"


def _name(episode: Episode) -> str:
    return f"seed {episode.seed}, task {episode.task_id}, replicate {episode.replicate}"


def _all_of(episodes: Sequence[Episode]) -> str:
    task, *others = {episode.task_id for episode in episodes}
    return f"seed {episodes[0].seed}" + (f", task {task}" if task and not others else "")
