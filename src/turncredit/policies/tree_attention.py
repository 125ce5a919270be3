"""Compute attention over a tree-shaped KV cache, a node (block) at a time, merged by log-sum-exp.

Queries are key heads × tokens × query heads of each × head size, and so is the output. Keys and
values are key heads × tokens × head size.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from turncredit.policies.prefix_tree import Block


class Visit(NamedTuple):
    """One planned attention call, in which some new tokens attend to one node of the KV cache.

    The cache is a prefix tree, so a token's attention is merged from calls on the nodes of its
    path. `span` selects the new tokens, and `keys` the cached tokens of the node `block`.
    """

    span: slice
    block: Block
    keys: slice  # of the block's tokens
    level: int  # no token has two visits on one level
    causal: bool = False


class Packing:
    """The plan of a forward pass that packs many episodes' new tokens into one unpadded sequence.

    The KV cache is a prefix tree, and `unread` maps each episode's leaf in it to the episode's new
    tokens. Episodes that share a node are packed side by side, so that a single attention call on
    that node serves them all. `visits` lists those calls.
    """

    def __init__(self, unread: Mapping[Block, Sequence[int]]) -> None:
        paths = {leaf: leaf.path() for leaf in unread}
        blocks = dict.fromkeys(block for path in paths.values() for block in path)
        rank = {block: index for index, block in enumerate(blocks)}
        self.token_ids: list[int] = []
        self.positions: list[int] = []
        self.spans: dict[Block, slice] = {}
        self.visits: list[Visit] = []
        shared: dict[Block, Visit] = {}
        for leaf in sorted(unread, key=lambda leaf: [rank[block] for block in paths[leaf]]):
            start, count = len(self.token_ids), len(unread[leaf])
            self.token_ids += unread[leaf]
            self.positions += range(leaf.end, leaf.end + count)
            self.spans[leaf] = slice(start, start + count)
            self.visits += _leaf_visits(leaf, self.spans[leaf], len(paths[leaf]) - 1)
            for level, block in enumerate(paths[leaf][:-1]):
                span = slice(shared[block].span.start if block in shared else start, start + count)
                shared[block] = Visit(span, block, slice(len(block.token_ids)), level)
        self.visits += shared.values()
        self.levels = 1 + max(visit.level for visit in self.visits)


def _leaf_visits(leaf: Block, span: slice, level: int) -> list[Visit]:
    old, new = len(leaf.token_ids), span.stop - span.start
    if new == 1:
        return [Visit(span, leaf, slice(old + 1), level)]
    among_new = Visit(span, leaf, slice(old, old + new), level, causal=True)
    return [among_new, Visit(span, leaf, slice(old), level + 1)] if old else [among_new]


def tree_attention(
    packing: Packing, module: Any, query: Tensor, key: Tensor, value: Tensor, scaling: float
) -> tuple[Tensor, None]:
    """Compute one layer's attention for many episodes' new tokens, packed into one sequence.

    Each token attends to its own episode's path through the tree-shaped KV cache.

    The new keys and values are first stored in the tree. Queries, keys, values and the output have
    the shapes of Transformers' attention functions, for a batch of one.
    """
    layer, new_states = module.layer_idx, torch.cat([key, value])
    for leaf, span in packing.spans.items():
        leaf.store(layer, new_states[:, :, span])
    queries = query[0].unflatten(0, (key.shape[1], -1)).transpose(1, 2).contiguous()
    outputs = queries.new_zeros(packing.levels, *queries.shape, dtype=torch.float32)
    totals = outputs.new_full(outputs.shape[:-1], -torch.inf)
    lone = []
    for span, block, keys, level, causal in packing.visits:
        if span.stop - span.start == 1 and query.dtype is torch.float32:
            lone.append((level, span.start, block.states[layer].numpy()[:, :, keys]))
            continue
        states = block.states[layer][:, :, keys]
        outputs[level, :, span], totals[level, :, span] = attend(
            queries[:, span], states[0], states[1], scaling, causal
        )
    if lone:
        levels, tokens, blocks = map(list, zip(*lone, strict=True))
        output, total = attend_each(queries[:, tokens], blocks, scaling)
        outputs[levels, :, tokens] = output.transpose(0, 1)
        totals[levels, :, tokens] = total.transpose(0, 1)
    merged = outputs.mul_(totals.softmax(0)[..., None]).sum(0).to(query.dtype)
    return merged.transpose(0, 1).flatten(1, 2)[None], None


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool
) -> tuple[Tensor, Tensor]:
    """Return attention's output over one block of keys, and the log-sum-exp of its scores.

    If `causal`, the keys belong to the queries' own tokens.
    """
    # The kernel behind `scaled_dot_product_attention`, which drops the log-sum-exp.
    flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default
    if causal:
        keys, values = (part.expand(queries.shape[2], -1, -1, -1) for part in (keys, values))
        output, total = flash(queries.permute(2, 0, 1, 3), keys, values, 0.0, True, scale=scale)
        return output.permute(1, 2, 0, 3), total.permute(1, 2, 0)
    # All the queries of a key head form one matrix, so its keys are read once.
    output, total = flash(queries.flatten(1, 2)[None], keys[None], values[None], scale=scale)
    return output.view(queries.shape), total.view(queries.shape[:-1])


def attend_each(
    queries: Tensor, blocks: Sequence[NDArray[np.float32]], scale: float
) -> tuple[Tensor, Tensor]:
    """Compute attention for single tokens, each over its own cached keys and values.

    `blocks` has those for each token of `queries`, stacked. Returns the outputs, and the
    log-sum-exps of the scores. On matrices this small, NumPy's products take a third of the time of
    PyTorch's.
    """
    lengths = [block.shape[2] for block in blocks]
    starts = np.cumsum([0, *lengths[:-1]])
    scaled = (queries * scale).numpy()
    scores = np.empty((len(scaled), scaled.shape[2], sum(lengths)), np.float32)
    parts, outputs = np.split(scores, starts[1:], axis=2), np.empty_like(scaled)
    for token, (block, part) in enumerate(zip(blocks, parts, strict=True)):
        np.matmul(scaled[:, token], block[0].swapaxes(1, 2), out=part)
    peaks = np.maximum.reduceat(scores, starts, axis=2)
    scores -= peaks.repeat(lengths, axis=2)
    torch.from_numpy(scores).exp_()
    for token, (block, part) in enumerate(zip(blocks, parts, strict=True)):
        np.matmul(part, block[1], out=outputs[:, token])
    sums = np.add.reduceat(scores, starts, axis=2)
    outputs /= sums.swapaxes(1, 2)[..., None]
    return torch.from_numpy(outputs), torch.from_numpy(peaks + np.log(sums)).transpose(1, 2)
