"""Find the turn at which two arms' paired episodes diverge, and what kind of turn it is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.stats import binomtest

from turncredit.credit.assign import Credit
from turncredit.episodes.record import Episode, Turn

KINDS = ("read", "write", "speech", "malformed")


@dataclass(frozen=True)
class Pair:
    """Two policies' episodes on one task, sampled with the same random numbers."""

    ours: Episode
    theirs: Episode
    gap: float  # our score minus theirs
    weight: float  # of this gap in the row's estimate

    @property
    def divergence(self) -> int | None:
        """The index of the first turn in which the two episodes differ, or None if none does."""
        turns = enumerate(zip(self.ours.turns, self.theirs.turns, strict=False))
        return next((n for n, (a, b) in turns if a.sampled_ids != b.sampled_ids), None)

    @property
    def kind(self) -> str | None:
        """What the better episode did at the first unequal turn, such as "read" or "write"."""
        better = self.ours if self.gap > 0 else self.theirs
        return None if self.divergence is None else kind_of(better.turns[self.divergence])


def kind_of(turn: Turn) -> str:
    """Class a turn: `write` if a call changes state, else `read`, `malformed` or `speech`."""
    if turn.calls:
        return "write" if any(call.write for call in turn.calls) else "read"
    return "malformed" if turn.parse_error else "speech"


def paired(
    ours: Sequence[Episode], theirs: Sequence[Episode], metric: str, weight: float
) -> list[Pair]:
    """Pair two policies' episodes of one seed by task and replicate, with their gap in `metric`.

    Each pair gets an equal share of `weight`, the seed's weight in the mean difference.
    """
    others = {(e.task_id, e.replicate): e for e in theirs}
    both = [(e, others[e.task_id, e.replicate]) for e in ours if metric == "success" or e.gradable]
    return [
        Pair(a, b, round(getattr(a, metric) - getattr(b, metric), 12), weight / len(both))
        for a, b in both
    ]


def tally(pairs: Sequence[Pair]) -> dict[str, Any]:
    """Count the episode pairs that the first policy won and lost, and sum their weighted gaps."""
    return {
        "pairs": len(pairs),
        "won": sum(pair.gap > 0 for pair in pairs),
        "lost": sum(pair.gap < 0 for pair in pairs),
        "contribution": sum(pair.gap * pair.weight for pair in pairs),
    }


def tally_by_divergence(pairs: Sequence[Pair]) -> dict[str, Any]:
    """Count one policy's wins and losses against another, by the turn where their episodes diverge.

    Each pair is the two policies' episodes on one task. The counts are grouped `by_kind` of that
    turn, such as read or write, and `by_turn` number. `deciding_turn` is the number at which a
    divergence is surest to change the outcome.
    """
    kinds, turns = defaultdict(list), defaultdict(list)
    for pair in pairs:
        if pair.divergence is not None:
            kinds[pair.kind].append(pair)
            turns[pair.divergence + 1].append(pair)
    by_turn = [{"turn": turn, **tally(turns[turn])} for turn in sorted(turns)]
    decisive = [counts for counts in by_turn if counts["won"] or counts["lost"]]
    return {
        "by_kind": [{"kind": kind, **tally(kinds[kind])} for kind in KINDS if kind in kinds],
        "by_turn": by_turn,
        "deciding_turn": max(decisive, key=_least_share_decided)["turn"] if decisive else None,
    }


def _least_share_decided(counts: dict[str, Any]) -> float:
    """Return a lower confidence bound on the share of episode pairs whose scores differ.

    `counts` has the number of `pairs`, and how many the first policy `won` and `lost`. The rest are
    ties. The bound is the low end of Wilson's 95% interval.
    """
    test = binomtest(counts["won"] + counts["lost"], counts["pairs"])
    return float(test.proportion_ci(method="wilson").low)


def credit_by_kind(episodes: Sequence[Episode], credits: Sequence[Credit]) -> dict[str, float]:
    """Sum the absolute advantages of a batch's turns by what each did, such as a read or write."""
    totals = dict.fromkeys(KINDS, 0.0)
    for episode, credit in zip(episodes, credits, strict=True):
        for turn, advantage in zip(episode.turns, credit.turn_advantages, strict=True):
            totals[kind_of(turn)] += abs(float(advantage))
    return totals


def errors_by_kind(episodes: Sequence[Episode]) -> Counter[str]:
    """Count where episodes first differ from the best ones on their task, by the kind of turn.

    The kind (read, write, speech or malformed) is that of the best episode's turn there.
    """
    groups, errors = defaultdict(list), Counter[str]()
    for episode in episodes:
        groups[episode.task_id].append(episode)
    for group in groups.values():
        top = max(episode.training_support for episode in group)
        best = [episode for episode in group if episode.training_support == top]
        for worse in (episode for episode in group if episode.training_support < top):
            # To diverge earlier from another of the best episodes was harmless.
            last = max((Pair(b, worse, 1, 0) for b in best), key=lambda pair: pair.divergence or 0)
            if last.kind:
                errors[last.kind] += 1
    return errors
