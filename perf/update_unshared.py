"""The same update, on episodes that have no token in common."""

from functools import partial

from perf import update, update_work

WORK, PEER = update_work.described(shared=False), update.PEER
UNIT, TARGET, AGREE = "s", 1.0, update.AGREE

ours, peer = partial(update.ours, shared=False), partial(update.peer, shared=False)
