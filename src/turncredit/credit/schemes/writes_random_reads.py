"""The control of `writes_gold_reads`: the writes, and as many reads drawn at random."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import Flags, gold_reads, reads, writes
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage over its writes, and as many random reads as gold needs."""
    return split_by(group, lambda episode: writes(episode) | _random_reads(episode))


def _random_reads(episode: Episode) -> Flags:
    rng = generator_for("random reads", episode.seed, episode.task_id, episode.replicate)
    chosen, among = gold_reads(episode), reads(episode)
    chosen[among] = rng.permutation(chosen[among])
    return chosen
