"""Measures how much of an update survives rounding, by its effect in 16 bits and in float32.

An effect is the adapter's change to the log-probability of a token.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from turncredit.training.batch import MicroBatch
from turncredit.training.logits import SampledLogits
from turncredit.training.states import sampled_states

_PROBED_TOKENS = 2048  # sampled ones. A GPU is several times slower in float32
# A server holds the logits of a whole passage at once, in memory that it has not set aside.
_PASSAGES, _PASSAGE_TOKENS = 8, 256


@torch.no_grad()
def share_kept(
    model: PeftModel, logits: SampledLogits, batches: Sequence[MicroBatch], effects: list[Tensor]
) -> float | None:
    """Measure how much of a LoRA update's effect survives rounding in a 16-bit model (1 is all).

    `effects` holds, for each micro-batch, the adapter's change to each sampled token's
    log-probability in 16 bits. Returns their least-squares slope on the same changes in float32, or
    None if the update changes nothing.
    """
    credited = [index for index, batch in enumerate(batches) if batch.advantages.any()]
    chosen = credited or list(range(len(batches)))
    before = accumulate((len(effects[index]) for index in chosen), initial=0)
    chosen = [index for index, count in zip(chosen, before, strict=False) if count < _PROBED_TOKENS]
    probe = [batches[index] for index in chosen]

    def logprobs() -> Tensor:
        with InFloat32():
            states = list(sampled_states(model, probe))
            return torch.cat(list(map(logits.logprobs, states, probe))).double()

    with model.disable_adapter():
        base = logprobs()
    exact, rounded = logprobs() - base, torch.cat([effects[index] for index in chosen]).double()
    slope = rounded @ exact / (exact @ exact)
    return slope.item() if slope.isfinite() else None


@torch.no_grad()
def probe_of(
    model: PeftModel, batches: Sequence[MicroBatch]
) -> tuple[list[list[int]], list[float]]:
    """Pick test passages from a training batch, and compute how the adapter changes them.

    Returns the passages' token ids, and the float32 change in the log-probability of each token but
    a passage's first.

    A sampler is later asked about the same passages, to see how much of the update it keeps. Each
    passage ends in sampled tokens. The temperature is 1, as in vLLM's `prompt_logprobs`.
    """
    ends = [
        (batch.input_ids[row], position)
        for batch in batches
        for row, position in zip(batch.rows.tolist(), batch.positions.tolist(), strict=True)
    ]
    chosen = (ends[len(ends) * number // _PASSAGES - 1] for number in range(1, _PASSAGES + 1))
    cuts = (tuple(ids[:end][-_PASSAGE_TOKENS:].tolist()) for ids, end in chosen)
    passages = [list(passage) for passage in dict.fromkeys(cuts) if len(passage) > 1]

    def logprobs(passage: list[int]) -> Tensor:
        ids = torch.tensor(passage, device=batches[0].input_ids.device)
        with InFloat32():
            logits = model(input_ids=ids[None], use_cache=False).logits[0, :-1]
            return -cross_entropy(logits, ids[1:], reduction="none")

    with model.disable_adapter():
        base = torch.cat(list(map(logprobs, passages)))
    return passages, (torch.cat(list(map(logprobs, passages))) - base).tolist()


class InFloat32(TorchFunctionMode):
    """A context in which a 16-bit model computes in float32.

    Each weight is widened only while it is used, since a float32 copy of all would not fit.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") != "__get__":  # an attribute, such as the shape
            args, kwargs = tree_map_only(Tensor, _widened, (args, kwargs))
        return func(*args, **kwargs or {})


def _widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in (torch.bfloat16, torch.float16) else tensor
