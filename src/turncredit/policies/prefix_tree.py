"""A KV cache in the shape of a tree, so that a prefix that episodes share is stored once.

An episode's tokens are those of the blocks on the path from a root to its leaf. Only leaves grow.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from turncredit.policies.sharing import overlap

FEWEST_SHARED_TOKENS = 32  # each block costs an attention call in every pass


@dataclass(eq=False)
class Block:
    """A node of the prefix tree: a run of tokens, with their keys and values in every layer.

    Only its children refer to a block, so it is freed with the last episode that uses it.
    """

    parent: "Block | None"
    token_ids: list[int] = field(default_factory=list)
    # By layer: keys and values × heads × tokens, with room to spare × head size.
    states: dict[int, Tensor] = field(default_factory=dict)

    @property
    def end(self) -> int:
        """The number of tokens cached from the root of the prefix tree to the end of this node."""
        return len(self.token_ids) + (self.parent.end if self.parent else 0)

    def path(self) -> list["Block"]:
        """Return the blocks from the root of the prefix tree down to this one."""
        return [*self.parent.path(), self] if self.parent else [self]

    def leads_to(self, token_ids: Sequence[int]) -> bool:
        """Return whether the tokens cached from the root to this node are a prefix of `token_ids`.

        `token_ids` must also have at least one more token.
        """
        known = [token for block in self.path() for token in block.token_ids]
        return len(token_ids) > len(known) and list(token_ids[: len(known)]) == known

    def store(self, layer: int, new: Tensor) -> None:
        """Cache one layer's attention keys and values for new tokens at the end of this tree node.

        `new` has shape (2, heads, tokens, head size). The caller then adds the tokens' ids.
        """
        start = len(self.token_ids)
        end, states = start + new.shape[2], self.states.get(layer)
        if states is None or states.shape[2] < end:
            grown = new.new_empty(2, new.shape[1], end * 3 // 2 + 16, new.shape[3])
            if states is not None:
                grown[:, :, :start] = states[:, :, :start]
            states = self.states[layer] = grown
        states[:, :, start:end] = new

    def copy(self) -> "Block":
        """Copy a leaf of the KV cache's tree, for an episode that diverges from others on it."""
        states = {layer: stored.clone() for layer, stored in self.states.items()}
        return Block(self.parent, list(self.token_ids), states)

    def split(self, count: int) -> "Block":
        """Split a node of the KV cache's tree, so that other episodes can share its beginning.

        The first `count` tokens, with their keys and values, move to a new parent, which is
        returned.
        """
        head = Block(self.parent, self.token_ids[:count])
        for layer, states in self.states.items():
            parts = states[:, :, :count], states[:, :, count : len(self.token_ids)]
            head.states[layer], self.states[layer] = (
                part.clone(memory_format=torch.contiguous_format) for part in parts
            )
        self.parent, self.token_ids = head, self.token_ids[count:]
        return head


def new_leaf(leaves: Collection[Block], token_ids: Sequence[int]) -> Block:
    """Add a new episode to the KV cache's prefix tree, and return an empty node for its tokens.

    `leaves` are the last nodes of the episodes that are cached already. The new node hangs below
    the longest prefix that `token_ids` share with them. An existing node is split for this only if
    enough of its tokens match to repay the extra attention call.
    """
    blocks = list(dict.fromkeys(block for leaf in leaves for block in leaf.path()))
    parent = None
    while children := [block for block in blocks if block.parent is parent]:
        common = {child: overlap(child.token_ids, token_ids) for child in children}
        best = max(children, key=common.__getitem__)
        if common[best] < len(best.token_ids) or best in leaves:
            worth_sharing = common[best] >= FEWEST_SHARED_TOKENS
            return Block(best.split(common[best]) if worth_sharing else parent)
        parent, token_ids = best, token_ids[common[best] :]
    return Block(parent)
