"""Turn a batch of episodes into an advantage for each turn, by one way of assigning credit.

The steps are: score each episode, normalise within its task's group, let a credit scheme share the
advantage among the turns, and apply any controls, such as a shuffle.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

import numpy as np

from turncredit.credit.checks import finite_numbers, one_an_episode
from turncredit.credit.group import Batch, Floats, Group, normalise
from turncredit.credit.tracks import Track, seen_on
from turncredit.episodes.record import Episode
from turncredit.user_code import is_user_file

NoProgressRule = Literal["spread", "last", "drop"]


@dataclass(frozen=True)
class CreditRule:
    """All the choices that decide how episodes are turned into an advantage for each turn.

    Attributes:
        reward: The name of a module in `credit.rewards`.
        scheme: The function that gives each turn its advantage, as the name of a module in
            `credit.schemes` or the path of a user's file.
        no_progress: Where an episode's advantage goes if the scheme finds no turn to credit: evenly
            on all turns (spread), on the last turn (last), or nowhere (drop).
        controls: Names of modules in `credit.controls`, such as `shuffle`. Each alters the scheme's
            turn advantages for a control experiment, and they are applied in order.
        options: Keyword arguments for the scheme's `credit` function.
        track: Whether the scheme sees each turn's reward, or only the terminal one.
    """

    reward: str
    scheme: str
    no_progress: NoProgressRule
    controls: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    track: Track = "turn_rewards"

    @property
    def modules(self) -> tuple[str, ...]:
        """The import paths of the rule's built-in reward, credit scheme and controls.

        They are imported by name, so a cache must be told of them to notice edits to their code.
        """
        schemes = [] if is_user_file(self.scheme) else [scheme_module(self.scheme)]
        return (reward_module(self.reward), *schemes, *map(_control_module, self.controls))


@dataclass(frozen=True)
class Credit:
    """The reward, the group-normalised advantage and the turn advantages of one episode.

    `no_progress` is true if the credit scheme found no turn to credit. A fallback then spread the
    advantage evenly, put it on the last turn, or dropped it.
    """

    task_id: str
    replicate: int
    reward: float
    advantage: float
    turn_advantages: Floats
    no_progress: bool


def reward_module(name: str) -> str:
    """Return the import path of the built-in reward function of this name, such as `success`."""
    return f"turncredit.credit.rewards.{name}"


def scheme_module(name: str) -> str:
    """Return the import path of the built-in credit-assignment scheme `name`, such as `gigpo`."""
    return f"turncredit.credit.schemes.{name}"


def rewards_of(episodes: Sequence[Episode], reward: str) -> Floats:
    """Score each episode with the built-in reward of this name, giving shape (episodes,)."""
    return np.array(list(map(import_module(reward_module(reward)).reward, episodes)), np.float64)


def annotate_batch(batch: Batch, scheme: Any) -> list[Floats]:
    """Run a credit scheme's `annotate`, its optional pass over the episodes of all tasks.

    Returns a finite array for each episode, such as a critic's predictions, which the scheme's
    `credit` is given later.
    """
    if not batch.episodes:
        return []
    results = one_an_episode(scheme.__file__, batch.episodes, lambda: scheme.annotate(batch))
    return [
        finite_numbers(scheme.__file__, result, episode, one_a_turn=False)
        for result, episode in zip(results, batch.episodes, strict=True)
    ]


def groups_in(
    episodes: Sequence[Episode], rule: CreditRule, annotations: Sequence[Floats] = ()
) -> Iterator[Group]:
    """Yield a `Group` for each task: its episodes, their rewards and their GRPO advantages.

    If `rule.track` is terminal, the episodes' per-turn scores are hidden. `annotations` has what
    the credit scheme's `annotate` gave for each episode, if anything.
    """
    rewards = rewards_of(episodes, rule.reward)
    episodes = seen_on(rule.track, episodes, rewards)
    members = defaultdict(list)
    for index, episode in enumerate(episodes):
        members[episode.task_id].append(index)
    for indices in members.values():
        of_task = [episodes[index] for index in indices]
        notes = [annotations[index] for index in indices] if annotations else ()
        yield Group(of_task, rewards[indices], normalise(rewards[indices]), notes)


def assign_credit(
    episodes: Sequence[Episode],
    rule: CreditRule,
    scheme: Any = None,
    annotations: Sequence[Floats] = (),
) -> list[Credit]:
    """Compute an advantage for each turn of a batch's episodes, one GRPO group (task) at a time.

    Args:
        episodes: The episodes of any number of tasks, in any order.
        rule: Names the reward, the credit scheme that gives each turn its advantage, the fallback
            for when it credits no turn, and any controls, such as shuffling the result.
        scheme: The module of a user's credit scheme. A built-in one is loaded by the rule's name.
        annotations: What the scheme's optional `annotate` function computed beforehand for each
            episode, such as a critic's predictions.

    Returns:
        Each episode's reward, advantage and turn advantages, in the order given.
    """
    scheme = scheme or import_module(scheme_module(rule.scheme))
    credits = {
        group.episodes[0].task_id: _assign_in_group(group, rule, scheme)
        for group in groups_in(episodes, rule, annotations)
    }
    return [next(credits[episode.task_id]) for episode in episodes]


def _assign_in_group(group: Group, rule: CreditRule, scheme: Any) -> Iterator[Credit]:
    # Taken first, since a scheme may well change its arrays in place.
    rows = zip(list(group.episodes), group.rewards.tolist(), group.advantages.tolist(), strict=True)
    file = scheme.__file__
    proposals = one_an_episode(file, group.episodes, lambda: scheme.credit(group, **rule.options))
    for (episode, reward, advantage), proposed in zip(rows, proposals, strict=True):
        if proposed is None:
            values = _place(advantage, len(episode.turns), rule.no_progress)
        else:
            values = finite_numbers(file, proposed, episode, one_a_turn=True)
        for name in rule.controls:
            values = import_module(_control_module(name)).control(values, episode)
        no_progress = proposed is None
        yield Credit(episode.task_id, episode.replicate, reward, advantage, values, no_progress)


def _place(advantage: float, turns: int, rule: NoProgressRule) -> Floats:
    """Return the turn advantages of an episode in which the credit scheme found no turn to credit.

    `rule` shares `advantage` evenly among the turns (spread), puts it on the last turn (last), or
    gives zeros (drop). The shape is (turns,).
    """
    placed = np.zeros(turns)
    if turns and rule == "spread":
        placed[:] = advantage / turns
    elif turns and rule == "last":
        placed[-1] = advantage
    return placed


def _control_module(name: str) -> str:
    return f"turncredit.credit.controls.{name}"
