"""Support: the share of gold's changes to a database that an episode has made too."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

LeafPath = tuple[str | int, ...]
Leaves = Mapping[LeafPath, Any]

_ABSENT = object()


def flatten(value: Any, path: LeafPath = ()) -> dict[LeafPath, Any]:
    """Map each path to its leaf. Lists are indexed by position, and null is a leaf."""
    if not isinstance(value, dict | list):
        return {path: value}
    leaves: dict[LeafPath, Any] = {}
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(child, dict | list):
            leaves.update(flatten(child, (*path, key)))
        else:
            leaves[*path, key] = child
    return leaves


@dataclass(frozen=True)
class GoldChanges:
    """The leaves that gold alters, and those that it creates, with gold's values."""

    altered: Leaves
    created: Leaves

    @classmethod
    def between(cls, initial: Leaves, gold: Leaves) -> "GoldChanges":
        return cls(
            altered={p: v for p, v in gold.items() if p in initial and initial[p] != v},
            created={p: v for p, v in gold.items() if p not in initial},
        )

    def support(self, state: Leaves) -> float | None:
        """The evaluation score, or None if gold alters no leaf."""
        return _share_matching(self.altered, state)

    def training_support(self, state: Leaves) -> float | None:
        """The dense reward S, which also counts created leaves. None if gold changes nothing."""
        return _share_matching({**self.altered, **self.created}, state)


def _share_matching(targets: Leaves, state: Leaves) -> float | None:
    # A path missing from `state` has its initial value, which by definition is not gold's.
    if not targets:
        return None
    return sum(state.get(path, _ABSENT) == value for path, value in targets.items()) / len(targets)
