"""One arm's two-epoch LoRA update on retail-shaped episodes, against TRL's GRPOTrainer.

Both sides start from a loaded model with a fresh adapter. Equal gradient norms in each epoch show
that they made the same update. Ours also measures the KL that it caused, which no peer does.
"""

import time

from perf import update_work as work
from perf.case import Measurement
from perf.update_floor import needed_flops, peak_flops
from turncredit.training.batch import build_batch
from turncredit.training.update import update

WORK = work.described(shared=True)
PEER = "TRL's GRPOTrainer: float32, micro-batch 1, checkpointing off, pad_to_multiple_of=None"
UNIT, TARGET, AGREE = "s", 3.0, ("gradient_norm_1", "gradient_norm_2")


def ours(shared: bool = True) -> Measurement:
    model, (episodes, advantages) = work.random_model(), work.random_batch(shared)
    started = time.perf_counter()
    batch = build_batch(episodes, advantages, work.SETTINGS, model.device)
    report = update(model, batch.micro_batches, work.SETTINGS, work.TEMPERATURE)
    seconds = time.perf_counter() - started

    peak = peak_flops()
    floor = needed_flops(model, episodes, work.PREFIX if shared else 0) / peak
    limits = {"peak_gflops": peak / 1e9, "floor_seconds": floor, "share_of_peak": floor / seconds}
    return Measurement(seconds, work.by_epoch(report.gradient_norms) | limits)


def peer(shared: bool = True) -> Measurement:
    from perf.update_trl import train_with_trl

    model, batch = work.random_model(), work.random_batch(shared)
    seconds, norms = train_with_trl(model, *batch, work.SETTINGS, work.TEMPERATURE)
    return Measurement(seconds, work.by_epoch(norms))
