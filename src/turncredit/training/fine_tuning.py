"""Fine-tunes a pretrained model by next-token prediction, on the agent's side of whole episodes."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import torch
from torch import Tensor
from transformers import PreTrainedModel, get_linear_schedule_with_warmup

from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for

log = logging.getLogger(__name__)

THREADS = 2  # however many cores there are, since sums depend on it


@contextmanager
def _on_fixed_threads() -> Iterator[None]:
    """Run the block on a fixed number of PyTorch threads, and then restore the earlier number.

    The number of threads changes how sums are rounded, both here and in later work.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(THREADS)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_on_fixed_threads()
def fine_tune(
    model: PreTrainedModel,
    episodes: Sequence[Episode],
    seed: int,
    epochs: int,
    batch_episodes: int,
    learning_rate: float,
) -> None:
    """Train a model in place to predict the agent's tokens in `episodes`, shuffled by `seed`.

    The embeddings stay frozen, since most of the vocabulary is in no episode.
    """
    model.get_input_embeddings().requires_grad_(False)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    rng = generator_for("fine_tuning", seed)
    order = [episodes[i] for _ in range(epochs) for i in rng.permutation(len(episodes))]
    batches = [order[i : i + batch_episodes] for i in range(0, len(order), batch_episodes)]
    optimiser = torch.optim.AdamW(parameters, learning_rate, weight_decay=0.0, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    for step, batch in enumerate(batches, start=1):
        optimiser.zero_grad(set_to_none=False)
        tokens = sum(len(turn.sampled_ids) for episode in batch for turn in episode.turns)
        total = 0.0
        for episode in batch:  # one at a time, so there is no padding
            loss = _summed_loss(model, episode) / tokens
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True, foreach=True)
        optimiser.step()
        schedule.step()
        if step % max(1, len(batches) // 10) == 0:
            log.info("step %d of %d, loss %.4f", step, len(batches), total)


def _summed_loss(model: PreTrainedModel, episode: Episode) -> Tensor:
    """Sum the cross-entropy over the agent's tokens, making logits for those alone."""
    turns = [turn.context_ids + turn.sampled_ids for turn in episode.turns]
    token_ids = torch.tensor([token for turn in turns for token in turn])
    ends = zip(episode.turns, accumulate(map(len, turns)), strict=True)
    sampled = torch.cat([torch.arange(end - len(turn.sampled_ids), end) for turn, end in ends])
    # Faster where the processor has bfloat16, and far slower elsewhere. Weights stay float32.
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        logits = model(token_ids[None], use_cache=False, logits_to_keep=sampled - 1).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), token_ids[sampled], reduction="sum")
