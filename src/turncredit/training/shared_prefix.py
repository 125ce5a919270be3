"""Passes the tokens that episodes have in common through the model once, forward and backward.

An episode sees a prefix only through the prefix's keys and values. These are cut from their graph,
gather every episode's gradient, and send the sum back through the prefix at the end.

Branches are a task's episodes with their distinct tokens packed into one sequence. Each attends to
its own tokens, and to those that it shares with the episode before it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel

from turncredit.policies.sharing import attention_by_argument, overlap, with_linear_memory
from turncredit.training.prefix_attention import attend_after_prefix

# In these, tokens meet in plain causal attention alone. A trial pass could not establish that:
# a window, for one, shows only in a sequence that is longer than it.
_ARCHITECTURES = ("llama", "qwen2", "qwen3")
_ROTARY_SCALINGS = ("default", "linear", "llama3", "yarn")  # the others depend on the length


def can_share_prefix(config: PreTrainedConfig) -> bool:
    """Tell whether a model's attention allows episodes' common prefix to be computed just once."""
    return (
        config.model_type in _ARCHITECTURES
        and getattr(config, "sliding_window", None) is None
        and config.rope_parameters["rope_type"] in _ROTARY_SCALINGS
    )


@contextmanager
def shared_prefix(body: PreTrainedModel, prefix: Sequence[int]) -> Iterator[Callable[..., Tensor]]:
    """Run a prefix once, and yield a function from later token ids to their last hidden states.

    Call `backward` on the losses inside the block. Leaving it completes the gradient.
    """
    computed: dict[Module, tuple[Tensor, Tensor]] = {}
    leaves: dict[Module, list[Tensor]] = {}

    def in_prefix(layer: Module, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Any:
        computed.setdefault(layer, (key, value))  # a checkpointed layer comes here twice
        return AttentionInterface()["sdpa"](layer, query, key, value, None, scaling=scale)

    def after_prefix(layer: Module, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Any:
        keys, values = (leaf.to(query.dtype) for leaf in leaves[layer])
        return attend_after_prefix(query, (keys, values), (key, value), scale).transpose(1, 2), None

    def states(later_ids: Tensor) -> Any:
        positions = len(prefix) + torch.arange(later_ids.shape[1], device=body.device)[None]
        return body(later_ids, position_ids=positions, use_cache=False, attend=after_prefix)[0]

    with attention_by_argument(body):
        body(torch.tensor([prefix], device=body.device), use_cache=False, attend=in_prefix)
        for layer, pair in computed.items():
            # In bfloat16, a sum over many episodes would lose the later ones to rounding.
            leaves[layer] = [part.detach().float().requires_grad_() for part in pair]
        yield states
        gradients = {
            part: leaf.grad.to(part.dtype)
            for layer, pair in computed.items()
            for part, leaf in zip(pair, leaves[layer], strict=True)
            if leaf.grad is not None
        }
        if gradients:
            torch.autograd.backward(list(gradients), list(gradients.values()))


def branching_states(
    body: PreTrainedModel, sequences: Sequence[tuple[int, ...]]
) -> tuple[Tensor, list[list[int]]]:
    """Run token sequences in one pass, computing once what each shares with the one before it.

    Sorted sequences share the most. Returns the last hidden states, of shape (distinct tokens,
    model width), and for each sequence the indices of its tokens among those states.
    """
    token_ids: list[int] = []
    positions: list[int] = []
    paths: list[list[int]] = []
    branches: list[tuple[Tensor, int]] = []  # the indices that it shares, and how many it adds
    for before, sequence in zip([(), *sequences], sequences, strict=False):
        common = overlap(before, sequence)
        shared, new = paths[-1][:common] if common else [], sequence[common:]
        paths.append([*shared, *range(len(token_ids), len(token_ids) + len(new))])
        token_ids += new
        positions += range(common, len(sequence))
        if new:
            branches.append((torch.tensor(shared, device=body.device), len(new)))

    def attend(layer: Module, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Any:
        lengths, outputs = [length for _, length in branches], []
        parts = (part.split(lengths, dim=2) for part in (query, key, value))
        for (shared, _), queries, keys, values in zip(branches, *parts, strict=True):
            if len(shared):
                prefix = key.index_select(2, shared), value.index_select(2, shared)
                outputs.append(attend_after_prefix(queries, prefix, (keys, values), scale))
            else:
                options: dict[str, Any] = {"is_causal": True, "scale": scale, "enable_gqa": True}
                heads = with_linear_memory(queries, keys, values)
                outputs.append(scaled_dot_product_attention(queries, *heads, **options))
        return torch.cat([output.transpose(1, 2) for output in outputs], dim=1), None

    packed = torch.tensor([token_ids, positions], device=body.device)
    output = body(packed[:1], position_ids=packed[1:], use_cache=False, attend=attend)
    return output.last_hidden_state[0], paths
