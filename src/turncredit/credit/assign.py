"""Apply an arm's reward, scheme and controls to a batch of episodes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from turncredit.credit.group import Floats, Group, normalise
from turncredit.credit.no_progress import NoProgressRule, place
from turncredit.episodes.record import Episode


@dataclass(frozen=True)
class CreditRule:
    """Names of modules in `rewards`, `schemes` and `controls`."""

    reward: str
    scheme: str
    no_progress: NoProgressRule
    controls: Sequence[str] = ()

    @property
    def modules(self) -> tuple[str, ...]:
        return (
            f"turncredit.credit.rewards.{self.reward}",
            f"turncredit.credit.schemes.{self.scheme}",
            *(f"turncredit.credit.controls.{name}" for name in self.controls),
        )


@dataclass(frozen=True)
class Credit:
    """One episode's credit. `no_progress` says that the scheme found no turn for it."""

    task_id: str
    replicate: int
    reward: float
    advantage: float
    turn_advantages: Floats
    no_progress: bool


def assign_credit(episodes: Sequence[Episode], rule: CreditRule) -> list[Credit]:
    """Each episode's credit, in the order given. A group is the episodes of one task."""
    groups = defaultdict(list)
    for episode in episodes:
        groups[episode.task_id].append(episode)
    credits = {task_id: iter(_assign_in_group(group, rule)) for task_id, group in groups.items()}
    return [next(credits[episode.task_id]) for episode in episodes]


def _assign_in_group(episodes: Sequence[Episode], rule: CreditRule) -> list[Credit]:
    rewarder, scheme, *controls = map(import_module, rule.modules)
    rewards = np.array([rewarder.reward(episode) for episode in episodes], dtype=np.float64)
    group = Group(episodes, rewards, normalise(rewards))
    proposals = scheme.credit(group)
    if len(proposals) != len(episodes):
        raise ValueError(
            f"{scheme.__file__}: expected credit for the {len(episodes)} episodes of task "
            f"{episodes[0].task_id}, but got {len(proposals)}"
        )
    credits = []
    for episode, reward, advantage, proposed in zip(
        episodes, rewards, group.advantages, proposals, strict=True
    ):
        turns = len(episode.turns)
        values = place(advantage, turns, rule.no_progress) if proposed is None else proposed
        for control in controls:
            values = control.control(values, episode)
        if np.shape(values) != (turns,) or not np.isfinite(values).all():
            raise ValueError(
                f"{scheme.__file__}: expected {turns} finite advantages for task "
                f"{episode.task_id}, replicate {episode.replicate}, but got {values}"
            )
        credits.append(
            Credit(episode.task_id, episode.replicate, reward, advantage, values, proposed is None)
        )
    return credits
