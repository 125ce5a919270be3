"""The credit scheme that credits state-changing calls, and some look-ups drawn at random.

It is the control of `writes_gold_reads`, which credits as many look-ups, but picks those that the
reference solution needs.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import Flags, gold_reads, reads, writes
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its state-changing turns and random look-ups.

    As many look-up turns are drawn as `writes_gold_reads` would credit, which picks those that the
    reference solution needs.
    """
    return split_by(group, lambda episode: writes(episode) | _random_reads(episode))


def _random_reads(episode: Episode) -> Flags:
    rng = generator_for("random reads", episode.seed, episode.task_id, episode.replicate)
    chosen, among = gold_reads(episode), reads(episode)
    chosen[among] = rng.permutation(chosen[among])
    return chosen
