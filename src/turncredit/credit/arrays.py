"""Credit from plain arrays, and onto a token mask, for other trainers."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from inspect import getsourcefile
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turncredit.credit.array_episodes import PartialEpisode, turns_of
from turncredit.credit.array_inputs import (
    by_episode,
    numbers,
    refuse_padding,
    require_cumulative,
    require_same_labels,
    task_names,
    verdicts_in,
)
from turncredit.credit.assign import (
    CreditRule,
    NoProgressRule,
    annotate_batch,
    assign_credit,
    scheme_module,
)
from turncredit.credit.checks import plain
from turncredit.credit.group import Batch, Floats, Group
from turncredit.episodes.record import Call
from turncredit.errors import InputError

TurnKind = Literal["chat", "read", "write"]
Control = Literal["shuffle", "shuffle_within_type", "flatten"]

_NEED_GOLD = ("gold_reads", "writes_gold_reads", "writes_random_reads", "oracle")
_IGNORE_TURNS = ("uniform", "rloo", "dr_grpo", "light_failures")
_IGNORE_PROGRESS = (*_IGNORE_TURNS, "all_turns", "all_calls", "visible", "writes")


def turn_advantages(
    rewards: ArrayLike,
    progress: Sequence[ArrayLike],
    scheme: str | Callable[[Group], Sequence[ArrayLike | None]] = "uniform",
    *,
    groups: Sequence[Hashable] | None = None,
    kinds: Sequence[Sequence[TurnKind]] | None = None,
    calls: Sequence[Sequence[Sequence[Call]]] | None = None,
    observations: Sequence[Sequence[str]] | None = None,
    success: Sequence[bool] | None = None,
    control: Control | None = None,
    no_progress: NoProgressRule = "spread",
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    scores: Literal["cumulative", "per_turn"] | None = None,
) -> list[Floats]:
    """Work out each turn's advantage. Returns one array an episode, with one value a turn.

    Args:
        rewards: One number an episode.
        progress: For each episode, the verifier's score after each turn, which starts from 0. Cut
            each row to its turns, since padding that repeats a score looks like turns.
        scheme: A built-in scheme's name, or a function like theirs.
        groups: A label an episode. Equal labels share a task; by default all episodes do.
        kinds: For each turn of each episode, chat, read or write.
        calls: In place of `kinds`, a list of `Call` for each turn of each episode.
        observations: For each turn of each episode, the text that the agent saw before it.
        success: A verdict an episode. By default it is the reward, if every reward is 0 or 1.
        control: Permutes the scheme's values within an episode, or evens them out.
        no_progress: The rule for an episode in which the scheme finds no turn to credit.
        options: The scheme's own keywords.
        seed: Draws a shuffle, so vary it from step to step.
        scores: Whether `progress` holds running totals, or what each turn added. Without it,
            `progress` must be running totals that end at the rewards.

    Raises:
        ValueError: For bad input, or if the scheme reads something that was not passed.
    """
    if kinds is not None and calls is not None:
        raise ValueError("give `kinds` or `calls`, but not both")
    if no_progress not in ("spread", "last", "drop"):
        raise ValueError(f"unknown no_progress {no_progress!r}; choose spread, last or drop")
    if control not in (None, "shuffle", "shuffle_within_type", "flatten"):
        raise ValueError(f"unknown control {control!r}")
    if scores not in (None, "cumulative", "per_turn"):
        raise ValueError(f"unknown scores {scores!r}; choose cumulative or per_turn")
    require_same_labels(rewards, progress, groups, kinds, calls, observations, success)

    each = enumerate(by_episode("rewards", rewards))
    outcomes = np.array([numbers(reward, n, "one finite reward", 0) for n, reward in each])
    each = enumerate(by_episode("progress", progress, len(outcomes)))
    rows = [numbers(row, n, "one finite score a turn, and no padding") for n, row in each]
    if scores == "per_turn":
        rows = [row.cumsum() for row in rows]
    if scores is None and scheme not in _IGNORE_TURNS:
        refuse_padding(rows, outcomes)
    if scores is None and scheme not in _IGNORE_PROGRESS:
        require_cumulative(rows, outcomes)
    by_turn = {"kinds": kinds, "calls": calls, "observations": observations}
    episodes = _episodes(outcomes, rows, groups, success, by_turn, seed, isinstance(scheme, str))
    module = _module_of(scheme)
    has_critic = hasattr(module, "annotate")
    rule = CreditRule("support", "", no_progress, [control] if control else [], options or {})
    try:
        annotations = annotate_batch(Batch(episodes, outcomes), module) if has_critic else ()
        credits = assign_credit(episodes, rule, module, annotations)
    except InputError as error:
        raise ValueError(str(error)) from error
    return [credit.turn_advantages for credit in credits]


def _module_of(scheme: str | Callable[..., Any]) -> Any:
    if not isinstance(scheme, str):
        file = getsourcefile(scheme) if hasattr(scheme, "__code__") else None
        return SimpleNamespace(credit=scheme, __file__=file or repr(scheme))
    if scheme in _NEED_GOLD:
        raise ValueError(f"{scheme} needs a benchmark's gold calls, which arrays do not hold")
    if not (scheme.isidentifier() and find_spec(scheme_module(scheme))):
        raise ValueError(f"unknown scheme {scheme!r}")
    return import_module(scheme_module(scheme))


def _episodes(
    rewards: Floats,
    progress: list[Floats],
    groups: Any,
    success: Any,
    by_turn: Mapping[str, Any],
    seed: int,
    built_in: bool,
) -> list[PartialEpisode]:
    def entries(name: str, given: Any) -> list[Any]:
        values: list[Any] = plain(by_episode(name, given, len(rewards)))
        return values

    tasks = [""] * len(rewards) if groups is None else task_names(entries("groups", groups))
    if success is None and np.isin(rewards, (0, 1)).all():
        success = rewards
    verdicts = None if success is None else verdicts_in(entries("success", success))
    passed = {name: entries(name, given) for name, given in by_turn.items() if given is not None}
    episodes = []
    for index, reward in enumerate(rewards.tolist()):
        own = {name: rows[index] for name, rows in passed.items()}
        turns = turns_of(index, progress[index].tolist(), built_in, own)
        known = {"task_id": tasks[index], "seed": int(seed), "replicate": index, "turns": turns}
        if verdicts is not None:
            known["success"] = verdicts[index]
        episodes.append(PartialEpisode(**known, support=reward, training_support=reward))
    return episodes


def spread_to_tokens(
    advantages: Sequence[ArrayLike],
    mask: ArrayLike,
    *,
    mean_over_turn: bool = False,
    numbered: bool | None = None,
) -> Floats:
    """Give each sampled token its turn's advantage. Returns an array of the mask's shape.

    Args:
        advantages: For each episode, one value a turn.
        mask: Episodes × tokens, with 0 wherever the agent did not sample. A row of zeros is an
            episode that was dropped.
        mean_over_turn: Divide a turn's advantage by its number of tokens, which keeps a long turn
            from outweighing a short one.
        numbered: If true, a token that is marked n belongs to turn n, so a turn may have holes, or
            be cut off. If false, each run of equal marks is the next turn. By default the mask is
            numbered if it has a mark above 1, and a row that has two readings is refused.
    """
    advantages = by_episode("advantages", advantages)
    each = enumerate(by_episode("mask", mask, len(advantages)))
    rows = [numbers(row, index, "a row of the mask") for index, row in each]
    has_numbers = any((marks > 1).any() for marks in rows)
    spread = []
    for index, (marks, given) in enumerate(zip(rows, advantages, strict=True)):
        if (wrong := marks[(marks < 0) | (marks % 1 != 0)]).size:
            raise ValueError(
                f"episode {index}: a mask holds 0, 1 or turns' numbers, not {wrong[0]}"
            )
        if len(marks) != len(rows[0]):
            raise ValueError(f"episode {index}: pad the rows of the mask to one length, with 0")
        spread.append(np.zeros(len(marks)))
        if not marks.any():
            continue
        values = numbers(given, index, "one finite advantage a turn")
        by_number = has_numbers if numbered is None else numbered
        turns = (_turns_by_number if by_number else _turns_by_run)(marks, len(values), index)
        spread[-1][marks != 0] = _shares(values, turns, mean_over_turn)
        runs = _runs(marks)
        fits_both = numbered is None and marks.max() == 1 and runs[-1] + 1 == len(values)
        if fits_both and (spread[-1][marks != 0] != _shares(values, runs, mean_over_turn)).any():
            raise ValueError(
                f"episode {index}: other rows number their turns, so its ones may be turn 1 with "
                "holes, or all its turns. Say which, with numbered=True or numbered=False"
            )
    return np.array(spread) if spread else np.zeros(np.shape(mask))


def _shares(values: Floats, turns: NDArray[np.intp], mean_over_turn: bool) -> Floats:
    return values[turns] / (np.bincount(turns)[turns] if mean_over_turn else 1)


def _runs(marks: Floats) -> NDArray[np.intp]:
    """For each marked token, the index of its run of equal marks."""
    starts = (marks != 0) & (np.diff(marks, prepend=0) != 0)
    return starts.cumsum()[marks != 0] - 1  # type: ignore[no-any-return]


def _turns_by_run(marks: Floats, count: int, episode: int) -> NDArray[np.intp]:
    turns = _runs(marks)
    if turns[-1] + 1 != count:
        raise ValueError(
            f"episode {episode}: its mask has {turns[-1] + 1} turns, but it has {count} "
            "advantages. If turns touch, have holes or were cut off, mark the tokens of turn n "
            "with n, and give numbered=True"
        )
    return turns


def _turns_by_number(marks: Floats, count: int, episode: int) -> NDArray[np.intp]:
    turns: NDArray[np.intp] = marks[marks != 0].astype(np.intp) - 1
    if turns.max() >= count or (np.diff(turns) < 0).any():
        raise ValueError(
            f"episode {episode}: its mask does not number the turns from 1 to at most {count}, in "
            "order. If each run of equal marks is a turn, give numbered=False"
        )
    return turns
