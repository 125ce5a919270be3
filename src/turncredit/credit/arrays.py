"""Work out turn advantages from plain arrays, for use in another trainer."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from inspect import getsourcefile
from types import SimpleNamespace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from turncredit.credit import array_inputs
from turncredit.credit.array_episodes import PartialBatch, build_episodes
from turncredit.credit.assign import (
    CreditRule,
    NoProgressRule,
    annotate_batch,
    assign_credit,
    scheme_module,
)
from turncredit.credit.group import Floats, Group
from turncredit.episodes.record import Call, Episode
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
    """Work out the advantage of each turn of a batch of episodes, by a credit scheme.

    Args:
        rewards: One number an episode, of shape (episodes,).
        progress: For each episode, the verifier's score after each turn, which starts from 0. Cut
            each row to its turns, since padding that repeats a score looks like turns.
        scheme: A built-in scheme's name, or a function that takes a `Group` and returns a number
            for each turn of each of its episodes.
        groups: A label an episode. Equal labels share a task; by default all episodes do.
        kinds: For each turn of each episode, chat, read or write.
        calls: In place of `kinds`, a list of `Call` for each turn of each episode.
        observations: For each turn of each episode, the text that the agent saw before it.
        success: A verdict an episode. By default it is the reward, if every reward is 0 or 1.
        control: Permutes the scheme's values within an episode, or evens them out.
        no_progress: Where an episode's advantage goes if the scheme finds no turn to credit: evenly
            on all turns (spread), on the last turn (last), or nowhere (drop).
        options: Keyword arguments for the scheme.
        seed: The seed of a shuffle. Vary it from step to step.
        scores: Whether `progress` holds running totals, or what each turn added. Without it,
            `progress` must be running totals that end at the rewards.

    Returns:
        A list with an array of shape (turns,) for each episode, in the order given.

    Raises:
        ValueError: For bad input, or if the scheme reads something that was not passed.
    """
    if kinds is not None and calls is not None:
        raise ValueError("give `kinds` or `calls`, but not both")
    require_choice("no_progress", no_progress, get_args(NoProgressRule))
    require_choice("control", control, (*get_args(Control), None))
    require_choice("scores", scores, ("cumulative", "per_turn", None))
    passed = {"kinds": kinds, "calls": calls, "observations": observations}
    array_inputs.require_same_labels(rewards, progress, groups, success, *passed.values())

    outcomes = np.array(array_inputs.finite_rows("rewards", rewards, None, "one finite reward", 0))
    wanted = "one finite score a turn, and no padding"
    rows = array_inputs.finite_rows("progress", progress, len(outcomes), wanted)
    if scores == "per_turn":
        rows = [row.cumsum() for row in rows]
    if scores is None and scheme not in _IGNORE_TURNS:
        array_inputs.refuse_padding(rows, outcomes)
    if scores is None and scheme not in _IGNORE_PROGRESS:
        array_inputs.require_cumulative(rows, outcomes)
    columns = {"groups": groups, "success": success, "progress": rows, **passed}
    built_in = isinstance(scheme, str)
    episodes = build_episodes(outcomes, list(map(len, rows)), columns, seed, built_in)
    rule = CreditRule("support", "", no_progress, [control] if control else [], options or {})
    return apply_scheme(module_of(scheme), rule, episodes, outcomes)


def require_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    """Raise `ValueError` unless the argument `name` has one of the values in `choices`."""
    if value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose one of {list(choices)}")


def apply_scheme(
    module: Any, rule: CreditRule, episodes: Sequence[Episode], rewards: Floats
) -> list[Floats]:
    """Compute turn advantages for an outside trainer's episodes, by the credit scheme `module`.

    The module's `annotate`, if any, runs on all the episodes, and then its `credit` on each task's
    group, with the options in `rule`. Returns an array of shape (turns,) for each episode. A fault
    in the scheme is a `ValueError`.
    """
    batch = PartialBatch(episodes=episodes, rewards=rewards, device="cpu")
    try:
        annotations = annotate_batch(batch, module) if hasattr(module, "annotate") else ()
        credits = assign_credit(episodes, rule, module, annotations)
    except InputError as error:
        raise ValueError(str(error)) from error
    return [credit.turn_advantages for credit in credits]


def module_of(scheme: str | Callable[..., Any]) -> Any:
    """Import the built-in credit scheme of this name, or wrap a function as such a module.

    Either way, the result has a function `credit(group)` that gives each turn its advantage.
    """
    if not isinstance(scheme, str):
        file = getsourcefile(scheme) if hasattr(scheme, "__code__") else None
        return SimpleNamespace(credit=scheme, __file__=file or repr(scheme))
    if scheme in _NEED_GOLD:
        raise ValueError(f"{scheme} needs a benchmark's gold calls, which arrays do not hold")
    if not (scheme.isidentifier() and find_spec(scheme_module(scheme))):
        raise ValueError(f"unknown scheme {scheme!r}")
    return import_module(scheme_module(scheme))
