"""Compare two training methods (arms) seed by seed, and test whether a credit scheme helps."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from turncredit.statistics.inference import (
    Floats,
    TTest,
    Verdict,
    judge_direction,
    judge_together,
    t_test,
)
from turncredit.wording import listed

_DECIMALS = 12  # so that float noise gives a tie no sign
LARGEST_SCORE = 1e100  # so that sums of squares are finite
# seed → task → score. A seed with no tasks is one whose score is missing.
ArmScores = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class SchemeResult:
    """How a credit scheme's scores differ from plain GRPO's (uniform), split into three causes.

    Each field is a t test paired by seed. The whole `effect` is the sum of the other three:
    dividing an episode's advantage among its turns, concentrating it on random turns, and choosing
    the turns.
    """

    effect: TTest  # scheme − uniform
    episode_weighting: TTest  # all turns − uniform
    coverage: TTest  # shuffled − all turns
    targeting: TTest  # scheme − shuffled

    @property
    def verdict(self) -> Verdict:
        """Whether the scheme beats both plain GRPO and its own credit moved to random turns.

        It is supported if both 95% intervals are above 0, contradicted if either is below 0, and
        otherwise inconclusive.
        """
        tests = self.effect, self.targeting
        return judge_together([judge_direction(test, positive=True) for test in tests])


def differences(arm: ArrayLike, against: ArrayLike) -> Floats:
    """Subtract one training method's scores, `against`, from another's, `arm`.

    Both have the shape (seeds,) or (seeds, tasks), and the result has the shape (seeds, tasks). A
    missing score, or a mismatch of shapes or labels, raises ValueError.
    """
    _require_same_labels(arm, against)
    try:
        ours, theirs = (np.ma.asarray(x, dtype=np.float64).filled(np.nan) for x in (arm, against))
    except TypeError as error:
        raise ValueError(f"expected two arrays of scores, with none missing ({error})") from None
    if ours.shape != theirs.shape or ours.ndim not in (1, 2) or not ours.size:
        raise ValueError(
            "expected two arrays of one shape, seeds or seeds × tasks, "
            f"but got {ours.shape} and {theirs.shape}"
        )
    usable = (np.maximum(abs(ours), abs(theirs)) <= LARGEST_SCORE).reshape(len(ours), -1)
    if not usable.all():
        row = usable.all(axis=1).argmin()
        raise ValueError(f"row {row} has a missing score, or one beyond {LARGEST_SCORE}")
    return (ours - theirs).reshape(len(ours), -1)


def _require_same_labels(arm: Any, against: Any) -> None:
    """Refuse pandas objects whose labels show that pairing them by position would be wrong."""
    ours, theirs = getattr(arm, "axes", ()), getattr(against, "axes", ())
    for labels in (*ours[:1], *theirs[:1]):
        if labels.nlevels > 1 or not labels.is_unique:
            raise ValueError("expected one row a seed. Put the tasks in columns, as `unstack` does")
    if any(str(name).lower() == "seed" for names in (*ours[1:], *theirs[1:]) for name in names):
        raise ValueError('a column `seed` would count as a task. Use set_index("seed")')
    for one, other in zip(ours, theirs, strict=False):
        if list(one) != list(other):
            odd = sorted(map(str, set(one) ^ set(other)))
            cause = f"only one arm has the labels {listed(odd)}"
            raise ValueError(
                f"{cause if odd else 'the labels are in two orders'}. Pair the shared ones with "
                'arm.align(against, join="inner"), or pass arrays'
            )


def compare(arm: ArrayLike, against: ArrayLike) -> TTest:
    """Compare the scores of two training methods (arms) with a t test, paired by seed.

    Args:
        arm: The held-out scores of the arm under test, with shape (seeds,) or (seeds, tasks).
        against: The scores of the other arm, with the same shape and in the same order.

    Returns:
        The mean of `arm` − `against`, with its intervals over seeds and its p-value.

    Raises:
        ValueError: If a score is missing, or the shapes or pandas' labels differ.
    """
    return t_test(differences(arm, against).mean(axis=1).round(_DECIMALS))


def judge_scheme(
    scheme: ArrayLike, *, uniform: ArrayLike, all_turns: ArrayLike, shuffled: ArrayLike
) -> SchemeResult:
    """Test whether a credit scheme beats plain GRPO, and split its effect into three causes.

    Each argument has an arm's held-out scores on the same seeds, with shape (seeds,) or
    (seeds, tasks).

    Args:
        scheme: The scores of the scheme under test.
        uniform: The scores when every turn gets the episode's whole advantage.
        all_turns: The scores when the episode's advantage is split evenly over its turns.
        shuffled: The scores when the scheme's credit is permuted within each episode.

    Returns:
        The four paired contrasts, and from them a `verdict`.
    """
    return SchemeResult(
        compare(scheme, uniform),
        compare(all_turns, uniform),
        compare(shuffled, all_turns),
        compare(scheme, shuffled),
    )


@dataclass(frozen=True)
class Pairs:
    """The differences between two training methods' scores, on the seeds and tasks of both."""

    seeds: list[str]
    per_task: list[Floats]  # for each seed, the difference on each of its tasks
    tasks: list[list[str]]  # for each seed, the names of those tasks
    unpaired_seeds: list[str]
    unpaired_tasks: list[tuple[str, str]]  # (seed, task), in seeds that were paired

    @property
    def per_seed(self) -> Floats:
        """Each seed's mean difference over its tasks, with shape (seeds,)."""
        return np.array([differences.mean() for differences in self.per_task]).round(_DECIMALS)

    def pooled(self, units: Mapping[str, str]) -> "Pairs":
        """Merge the differences of the seeds that are not independent, so that they count once.

        `units` maps each seed to what it shares with others, such as its base model's name. Those
        names take the place of the seeds in the result.
        """
        members = defaultdict(list)
        for index, seed in enumerate(self.seeds):
            members[units.get(seed, seed)].append(index)
        per_task = [np.concatenate([self.per_task[i] for i in group]) for group in members.values()]
        tasks = [[task for i in group for task in self.tasks[i]] for group in members.values()]
        return replace(self, seeds=list(members), per_task=per_task, tasks=tasks)


def pair(arm: ArmScores, against: ArmScores) -> Pairs:
    """Subtract two training methods' scores, `arm` − `against`, where both have one.

    Each maps seed → task → score. Seeds and tasks without a partner are listed in the result.
    """
    pairs = Pairs([], [], [], [], [])
    for seed in sorted({*arm, *against}, key=lambda seed: (len(seed), seed)):  # 2 before 10
        ours, theirs = arm.get(seed, {}), against.get(seed, {})
        common = sorted(ours.keys() & theirs.keys())
        if not common:
            pairs.unpaired_seeds.append(seed)
            continue
        pairs.seeds.append(seed)
        pairs.tasks.append(common)
        pairs.per_task.append(np.array([ours[t] - theirs[t] for t in common]).round(_DECIMALS))
        pairs.unpaired_tasks.extend((seed, task) for task in sorted(ours.keys() ^ theirs.keys()))
    return pairs
