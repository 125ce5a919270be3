"""Compute per-turn and per-token advantages for an outside trainer, such as verl or TRL."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turncredit.credit.array_episodes import PartialCall, build_episodes
from turncredit.credit.array_inputs import finite_rows
from turncredit.credit.arrays import Control, apply_scheme, module_of, require_choice
from turncredit.credit.assign import CreditRule, NoProgressRule
from turncredit.credit.checks import plain
from turncredit.credit.group import Floats
from turncredit.credit.tokens import spread_to_tokens
from turncredit.credit.tracks import Track

# What a rollout may say about its episode. All but `success` have an entry for each turn.
TURN_FIELDS = ("turn_scores", "progress", "calls", "kinds", "observations")
FIELDS = (*TURN_FIELDS, "success")
# The tokens that a trainer's loss takes its mean over: each episode's, the batch's, or none.
TokenMean = Literal["episode", "batch", "none"]


class Scheme:
    """A rule that gives each turn of an episode its own advantage, for use in verl or TRL.

    The options have the same meanings as in an entry of config/arms.yaml.

    Args:
        source: A built-in scheme's name, or the path of a scheme file, which is run at once.
        options: Keyword arguments for the scheme's `credit` function.
        no_progress: Where an episode's advantage goes if the scheme finds no turn to credit: evenly
            on all turns (spread), on the last turn (last), or nowhere (drop).
        track: With `terminal`, the scheme sees the whole reward as the last turn's score, and so
            needs no turn scores.
        aggregation: With `turn`, the advantages are scaled so that the trainer's loss becomes the
            mean over a turn's tokens, summed over turns. With `token`, they are not scaled.
    """

    def __init__(
        self,
        source: str | Path,
        *,
        options: Mapping[str, Any] | None = None,
        no_progress: NoProgressRule = "spread",
        track: Track = "turn_rewards",
        aggregation: Literal["turn", "token"] = "turn",
    ) -> None:
        require_choice("no_progress", no_progress, get_args(NoProgressRule))
        require_choice("track", track, get_args(Track))
        require_choice("aggregation", aggregation, ("turn", "token"))
        self.options, self.no_progress = options or {}, no_progress
        self.track, self.aggregation = track, aggregation
        self._built_in = Path(source).suffix != ".py"
        self._module = module_of(str(source)) if self._built_in else _load(Path(source))

    def turn_advantages(
        self,
        rewards: ArrayLike,
        groups: Sequence[Hashable],
        turn_counts: list[int],
        reports: Sequence[Mapping[str, Any]],
        control: Control | None,
        seed: int,
    ) -> list[Floats]:
        """Compute the advantage of each turn, for a batch of whole GRPO groups.

        All arguments but the last two have an entry for each episode.

        Args:
            rewards: The rewards that the trainer gave.
            groups: Labels that are equal for the episodes of one task.
            turn_counts: The numbers of turns in the trainer's mask, with 0 for a dropped episode.
            reports: Dicts of extra data for the credit scheme, such as `turn_scores` and `calls`.
            control: For a control experiment, how to shuffle or even out each episode's advantages.
            seed: The seed of a shuffle.

        Returns:
            An array of shape (turns,) for each episode.

        Raises:
            ValueError: If the reports do not fit the mask, or lack something that the scheme reads.
        """
        outcomes = np.array(finite_rows("rewards", rewards, None, "one finite reward", 0))
        columns = _columns_of(reports)
        # A dropped episode has no turns in the mask, but it still counts in its group.
        lists = [columns[name] for name in TURN_FIELDS if name in columns] or [[()] * len(groups)]
        counts = [count or len(row or ()) for count, row in zip(turn_counts, lists[0], strict=True)]
        if self.track == "terminal":
            columns["progress"] = list(map(_at_the_end, outcomes, counts))
        columns["groups"] = groups
        episodes = build_episodes(outcomes, counts, columns, seed, self._built_in)
        controls = [control] if control else []
        rule = CreditRule("support", "", self.no_progress, controls, self.options)
        return apply_scheme(self._module, rule, episodes, outcomes)

    def token_advantages(
        self, advantages: Sequence[Floats], mask: Floats, mean: TokenMean, mean_length: float
    ) -> Floats:
        """Put turn advantages on a mask of shape (episodes, tokens), scaled for a trainer's loss.

        `mean` says which tokens that loss averages over, and `mean_length` is the mean number of
        sampled tokens in an episode of the whole batch. Returns an array of the mask's shape.
        """
        if self.aggregation == "token":
            return spread_to_tokens(advantages, mask)
        divisors = {"episode": mask.sum(axis=1, keepdims=True), "batch": mean_length, "none": 1}
        per_token = spread_to_tokens(advantages, mask, mean_over_turn=True)
        per_token *= divisors[mean]  # which the trainer's loss then divides by
        return per_token


def turn_starts(marks: Floats) -> NDArray[np.intp]:
    """Find the first token of each turn in a row of a mask, where a turn is a run of ones."""
    return np.flatnonzero(np.diff(marks, prepend=0) > 0)


def _at_the_end(reward: float, turns: int) -> list[float]:
    return [reward if turn == turns - 1 else 0.0 for turn in range(turns)]


def _columns_of(reports: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Turn a trainer's per-episode dicts of extra data into {field: [a value for each episode]}.

    Fields that no episode has are left out. `turn_scores`, each turn's gain in the verifier's
    score, become the running totals `progress`. Dictionaries under `calls` become `Call` objects.
    """
    columns: dict[str, Any] = {}
    for name in FIELDS:
        rows = [plain(report.get(name)) for report in reports]
        if any(row not in (None, []) for row in rows):  # verl's own loops give empty turn scores
            columns[name] = rows
    for one, other in (("turn_scores", "progress"), ("kinds", "calls")):
        if one in columns and other in columns:
            raise ValueError(f"the rollouts must give `{one}` or `{other}`, but not both")
    for name, total in (("progress", np.asarray), ("turn_scores", np.cumsum)):
        if name in columns:
            scores = finite_rows(name, columns.pop(name), None, f"a number a turn in `{name}`")
            columns["progress"] = [total(row).tolist() for row in scores]
    if "calls" in columns:
        columns["calls"] = list(map(_as_calls, columns["calls"]))
    return columns


def _as_calls(given: Any) -> Any:
    """Turn each dictionary in nested lists into a `Call` that has just the fields given."""
    if isinstance(given, list | tuple):
        return list(map(_as_calls, given))
    return PartialCall(**given) if isinstance(given, Mapping) else given


def _load(file: Path) -> ModuleType:
    """Import a user's Python file that defines a credit scheme, as a function `credit(group)`.

    The file may import the modules in its folder.
    """
    name = f"turncredit_scheme_{len(sys.modules)}"
    module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up
    module.__file__ = str(file)
    sys.path.append(str(file.parent.resolve()))
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    if not hasattr(module, "credit"):
        raise ValueError(f"{file} defines no function credit(group)")
    return module
