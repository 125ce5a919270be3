"""Spread turn advantages over a trainer's mask of sampled tokens."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turncredit.credit.array_inputs import by_episode, finite_array, finite_rows
from turncredit.credit.group import Floats


def spread_to_tokens(
    advantages: Sequence[ArrayLike],
    mask: ArrayLike,
    *,
    mean_over_turn: bool = False,
    numbered: bool | None = None,
) -> Floats:
    """Give each sampled token the advantage of its turn.

    Args:
        advantages: For each episode, an array of shape (turns,), as `turn_advantages` returns.
        mask: Shape (episodes, tokens), with 0 wherever the agent did not sample. A row of zeros is
            an episode that was dropped.
        mean_over_turn: Divide a turn's advantage by its number of tokens, which keeps a long turn
            from outweighing a short one.
        numbered: If true, a token that is marked n belongs to turn n, so a turn may have holes, or
            be cut off. If false, each run of equal marks is the next turn. By default the mask is
            numbered if it has a mark above 1, and a row that has two readings is refused.

    Returns:
        An array of shape (episodes, tokens), which is 0 wherever the mask is.

    Raises:
        ValueError: If the mask does not fit the advantages.
    """
    advantages = by_episode("advantages", advantages)
    rows = finite_rows("mask", mask, len(advantages), "a row of the mask")
    by_number = any((marks > 1).any() for marks in rows) if numbered is None else numbered
    spread = [np.zeros(len(marks)) for marks in rows]
    for index, marks in enumerate(rows):
        if len(marks) != len(rows[0]):
            raise ValueError(f"episode {index}: pad the rows of the mask to one length, with 0")
        if not marks.any():
            continue
        values = finite_array(advantages[index], index, "one finite advantage a turn")
        turns = _turns_of_tokens(marks, len(values), by_number, index)
        shares = spread[index][marks != 0] = _shares(values, turns, mean_over_turn)
        runs = run_of_each_token(marks)
        fits_both = numbered is None and marks.max() == 1 and runs[-1] + 1 == len(values)
        if fits_both and (shares != _shares(values, runs, mean_over_turn)).any():
            raise ValueError(
                f"episode {index}: other rows number their turns, so its ones may be turn 1 with "
                "holes, or all its turns. Say which, with numbered=True or numbered=False"
            )
    return np.array(spread) if spread else np.zeros(np.shape(mask))


def run_of_each_token(marks: Floats) -> NDArray[np.intp]:
    """Return, for each nonzero entry in one row of a token mask, the number of its run.

    A run is a stretch of equal nonzero marks, and runs count from 0. So [0, 1, 1, 0, 1] gives [0,
    0, 1].
    """
    starts = np.diff(marks, prepend=0) != 0
    return np.cumsum(starts[marks != 0], dtype=np.intp) - 1


def _shares(values: Floats, turns: NDArray[np.intp], mean_over_turn: bool) -> Floats:
    return values[turns] / (np.bincount(turns)[turns] if mean_over_turn else 1)


def _turns_of_tokens(marks: Floats, count: int, by_number: bool, episode: int) -> NDArray[np.intp]:
    """Return the index of the turn of each nonzero entry in `marks`, one episode's token mask.

    With `by_number`, a mark of n means the nth turn. Otherwise each run of equal marks is a turn.
    Raises ValueError, naming the `episode`, if the mask does not fit `count` turns.
    """
    wrong = marks[(marks < 0) | (marks % 1 != 0)]
    if wrong.size:
        raise ValueError(f"episode {episode}: a mask holds 0, 1 or turns' numbers, not {wrong[0]}")
    turns = marks[marks != 0].astype(np.intp) - 1 if by_number else run_of_each_token(marks)
    if by_number and (turns.max() >= count or (np.diff(turns) < 0).any()):
        raise ValueError(
            f"episode {episode}: its mask does not number the turns from 1 to at most {count}, in "
            "order. If each run of equal marks is a turn, give numbered=False"
        )
    if not by_number and turns[-1] + 1 != count:
        raise ValueError(
            f"episode {episode}: its mask has {turns[-1] + 1} turns, but it has {count} "
            "advantages. If turns touch, have holes or were cut off, mark the tokens of turn n "
            "with n, and give numbered=True"
        )
    return turns
