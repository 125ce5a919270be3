"""The same update, against a plain GRPO loop on PrefixGrouper (arXiv 2506.05433)."""

import time
from collections.abc import Sequence
from typing import Any

import torch
from prefix_grouper import PrefixGrouper
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from perf import update
from perf.case import Measurement
from perf.update_work import (
    PREFIX,
    SETTINGS,
    TEMPERATURE,
    by_epoch,
    random_batch,
    random_model,
)
from turncredit.episodes.record import Episode
from turncredit.training.loss import clipped_surrogate, kl_estimate

GROUP = 12  # episodes a pass
WORK = update.WORK
PEER = (
    f"PrefixGrouper 0.0.1 with SDPA and PEFT, on groups of {GROUP} episodes of like length. As "
    "with us, logits are made only where a token was sampled, and there is no reference pass"
)
UNIT, TARGET, AGREE = "s", 1.0, update.AGREE

ours = update.ours


def peer() -> Measurement:
    model, (episodes, advantages) = random_model(), random_batch(shared=True)
    AttentionInterface.register("grouped", _grouped_attention)
    model.set_attn_implementation("grouped")
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, SETTINGS.learning_rate, weight_decay=0.0)
    order = sorted(range(len(episodes)), key=lambda index: len(_tokens(episodes[index])))
    counts = [sum(len(turn.sampled_ids) for turn in episode.turns) for episode in episodes]

    started, norms, old = time.perf_counter(), [], dict[int, Tensor]()
    for _ in range(SETTINGS.epochs):
        optimiser.zero_grad()
        for first in range(0, len(order), GROUP):
            group = order[first : first + GROUP]
            logprobs = _sampled_logprobs(model.get_base_model(), [episodes[i] for i in group])
            before = old.setdefault(first, logprobs.detach())
            by_token = torch.cat([torch.full([counts[i]], advantages[i][0]) for i in group])
            loss, _ = clipped_surrogate(logprobs, before, by_token, SETTINGS.ratio_clip)
            loss = loss + SETTINGS.kl_coefficient * kl_estimate(before - logprobs)
            (loss.sum() / sum(counts)).backward()
        norms.append(torch.nn.utils.clip_grad_norm_(parameters, SETTINGS.gradient_clip).item())
        optimiser.step()
    return Measurement(time.perf_counter() - started, by_epoch(norms))


def _tokens(episode: Episode) -> list[tuple[int, bool]]:
    """Return an episode's tokens, each paired with whether the model sampled it."""
    parts = ((t.context_ids, t.sampled_ids) for t in episode.turns)
    return [(i, bool(side)) for part in parts for side, ids in enumerate(part) for i in ids]


def _sampled_logprobs(model: Any, group: Sequence[Episode]) -> Tensor:
    own = [_tokens(episode)[PREFIX:] for episode in group]
    token_ids, sampled = torch.tensor(sum(own, _tokens(group[0])[:PREFIX])).T
    positions = torch.cat([torch.arange(PREFIX), *(PREFIX + torch.arange(len(o)) for o in own)])
    grouper = PrefixGrouper([[PREFIX, *map(len, own)]], padding_mode="right")
    targets = sampled.nonzero()[:, 0]
    logits = model(
        token_ids[None],
        position_ids=positions[None],
        logits_to_keep=targets - 1,
        use_cache=False,
        grouper=grouper,
    ).logits[0]
    return torch.log_softmax(logits / TEMPERATURE, -1)[range(len(targets)), token_ids[targets]]


def _grouped_attention(_: Any, *tensors: Tensor, grouper: Any, **__: Any) -> tuple[Tensor, None]:
    def attend(queries: Tensor, keys: Tensor, values: Tensor, _: Tensor) -> Tensor:
        """Padding is on the right, so the causal mask hides it."""
        mask = causal_lower_right(queries.shape[2], keys.shape[2])
        mixed = scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=True)
        return mixed.transpose(1, 2)

    return grouper.forward(attend, *tensors[:3]), None
