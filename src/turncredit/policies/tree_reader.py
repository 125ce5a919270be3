"""Run a model on a CPU with its KV cache in a prefix tree, with no padding and no mask."""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import countOf

import torch
from torch import Tensor
from transformers import PreTrainedModel

from turncredit.policies.onednn import PackedLayers
from turncredit.policies.prefix_tree import FEWEST_SHARED_TOKENS, Block, new_leaf
from turncredit.policies.sharing import attention_by_argument
from turncredit.policies.tree_attention import Packing, tree_attention

# Their attention is a plain softmax, with no sink, cap or bias that ours would leave out.
ARCHITECTURES = ("llama", "qwen2", "qwen3", "gpt_neox")

_TOKENS_A_PASS = 1024
_MOST_TO_JOIN_A_STEP = 128  # a pass of its own would spend more on reading the weights


class TreeReader:
    """Feeds many episodes' new tokens to a model, computing and caching a shared prefix only once.

    Episodes that are equal so far have one leaf in the prefix tree, and are computed as one.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self._model, self._packed = model, PackedLayers(model)
        self._leaves: dict[int, Block] = {}
        self._begun: dict[tuple[int, ...], Block] = {}  # since the last step, by their tokens

    def begin_turn(self, slot: int, token_ids: Sequence[int]) -> Sequence[int]:
        """Start a turn of the episode numbered `slot`, and return its tokens not yet cached.

        `token_ids` are all of the episode's tokens so far.
        """
        episode = tuple(token_ids)
        if episode not in self._begun:
            self._begun[episode] = self._leaf_for(slot, episode)
        leaf = self._leaves[slot] = self._begun[episode]
        return episode[leaf.end :]

    def read(self, unread: Mapping[int, Sequence[int]]) -> Tensor:
        """Run the model on each episode's new tokens, which `unread` gives by its number (slot).

        Returns the next token's logits, of shape (episodes, vocabulary), in the order of `unread`.
        """
        self._begun.clear()
        branches: dict[tuple[Block, tuple[int, ...]], Block] = {}
        by_leaf: dict[Block, Sequence[int]] = {}
        for slot, token_ids in unread.items():
            leaf = self._leaves[slot]
            step = leaf, tuple(token_ids)
            if step not in branches:
                branches[step] = leaf.copy() if leaf in by_leaf else leaf
                by_leaf[branches[step]] = token_ids
            self._leaves[slot] = branches[step]
        rows = {leaf: row for row, leaf in enumerate(by_leaf)}
        logits = self._forward(by_leaf, logits_of=list(by_leaf))
        return logits[[rows[self._leaves[slot]] for slot in unread]]

    def _leaf_for(self, slot: int, token_ids: Sequence[int]) -> Block:
        """Find or make the leaf of the KV cache's prefix tree to which an episode's new tokens go.

        `slot` is the episode's number, and `token_ids` its tokens so far. A leaf that other
        episodes share is copied. If many tokens are not yet cached, the model is run on them now,
        so that others can share them. A few are left for the next batched forward pass.
        """
        leaf, most_unread = self._leaves.get(slot), _MOST_TO_JOIN_A_STEP
        if leaf is None or not leaf.leads_to(token_ids):  # a new episode has taken the slot
            leaf = new_leaf(self._leaves.values(), token_ids[:-1])
            most_unread = FEWEST_SHARED_TOKENS
        elif countOf(self._leaves.values(), leaf) > 1:
            leaf = leaf.copy()
        unread = token_ids[leaf.end : -1]
        if len(unread) >= most_unread:
            for start in range(0, len(unread), _TOKENS_A_PASS):
                self._forward({leaf: unread[start : start + _TOKENS_A_PASS]}, logits_of=[])
        return leaf

    def _forward(self, unread: Mapping[Block, Sequence[int]], logits_of: list[Block]) -> Tensor:
        packing = Packing(unread)
        last_tokens = [packing.spans[leaf].stop - 1 for leaf in logits_of]
        with attention_by_argument(self._model), self._packed.in_use():
            logits: Tensor = self._model(
                input_ids=torch.tensor([packing.token_ids]),
                position_ids=torch.tensor([packing.positions]),
                use_cache=False,
                logits_to_keep=torch.tensor(last_tokens, dtype=torch.long),
                attend=partial(tree_attention, packing),
            ).logits
        for leaf, token_ids in unread.items():
            leaf.token_ids += token_ids
        return logits[0]
