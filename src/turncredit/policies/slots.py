"""Run any model with its own attention, on a KV cache that has a row for each episode."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

TokenIds = tuple[int, ...]


class SlotReader:
    """Feeds many episodes' new tokens to a model, with a KV cache row (slot) for each episode.

    Episodes that agree token for token, as a task's often do, are computed once.
    """

    def __init__(self, model: PreTrainedModel, slots: int) -> None:
        self._model = model
        self._cache = SlotCache(slots)
        self._cached_ids: list[TokenIds] = [()] * slots

    def begin_turn(self, slot: int, token_ids: Sequence[int]) -> Sequence[int]:
        """Start a turn of the episode in cache row `slot`, and return its tokens not yet cached.

        `token_ids` are all of the episode's tokens so far.
        """
        cached = self._cached_ids[slot]
        if len(token_ids) <= len(cached) or tuple(token_ids[: len(cached)]) != cached:
            cached = self._cached_ids[slot] = ()  # a new episode has taken the slot
        return token_ids[len(cached) :]

    def read(self, unread: Mapping[int, Sequence[int]]) -> Tensor:
        """Run the model on each episode's new tokens, which `unread` gives by cache row (slot).

        Returns the next token's logits, of shape (episodes, vocabulary), in the order of `unread`.
        """
        # One pass for each distinct length, so that nothing is padded.
        by_length: dict[int, dict[TokenIds, list[int]]] = defaultdict(lambda: defaultdict(list))
        for slot, token_ids in unread.items():
            self._cached_ids[slot] += tuple(token_ids)
            by_length[len(token_ids)][self._cached_ids[slot]].append(slot)
        logits = torch.cat([self._forward(group, length) for length, group in by_length.items()])
        rows = (slots for sharing in by_length.values() for slots in sharing.values())
        row_of = {slot: row for row, slots in enumerate(rows) for slot in slots}
        return logits[[row_of[slot] for slot in unread]]

    def _forward(self, sharing: Mapping[TokenIds, list[int]], length: int) -> Tensor:
        """Feed the model the last `length` tokens of each sequence, and return the next logits.

        `sharing` maps each distinct sequence to the cache rows (slots) of the episodes that have
        it.
        """
        device = self._model.device
        ends = torch.tensor([len(token_ids) for token_ids in sharing], device=device)
        positions = ends[:, None] + torch.arange(-length, 0, device=device)
        logits: Tensor = self._model(
            input_ids=torch.tensor([token_ids[-length:] for token_ids in sharing], device=device),
            position_ids=positions,
            attention_mask=self._cache.select(list(sharing.values()), positions, self._model.dtype),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits
        return logits[:, -1]


class SlotCache(Cache):
    """A Transformers KV cache with a row (slot) for each running episode.

    A forward pass may use any subset of the rows. Call `select` before each pass to choose them,
    and give the model the mask that it returns.
    """

    def __init__(self, slots: int) -> None:
        super().__init__(layers=[])
        self._slots = slots
        self._stores: dict[tuple[int, str], Tensor] = {}  # slots × length × heads × head size

    def select(self, sharing: list[list[int]], positions: Tensor, dtype: torch.dtype) -> Tensor:
        """Choose the KV cache rows of the next forward pass, and return its attention mask.

        The cache has a row for each episode. `sharing[i]` lists the rows of identical episodes,
        which are computed once, as sequence i of the batch. That sequence reads the first of those
        rows, and writes its new keys and values at `positions[i]` in all of them.
        """
        device = positions.device
        self._read = torch.tensor([slots[0] for slots in sharing], device=device)
        pairs = [(row, slot) for row, slots in enumerate(sharing) for slot in slots]
        self._rows, written = torch.tensor(pairs, device=device).T
        self._written = written[:, None], positions[self._rows]
        self._length = int(positions.max()) + 1
        # Whatever lies beyond a token's own position is stale or unwritten.
        hidden = torch.arange(self._length, device=device) > positions[:, None, :, None]
        return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)

    def update(
        self, key_states: Tensor, value_states: Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        """Add a layer's new keys and values to the KV cache, and return them with the cached ones.

        Transformers calls this in a forward pass. It covers the episodes that `select` last chose.
        """
        keys = self._extend((layer_idx, "keys"), key_states)
        return keys, self._extend((layer_idx, "values"), value_states)

    def _extend(self, name: tuple[int, str], states: Tensor) -> Tensor:
        store = self._stores.get(name)
        if store is None or store.shape[1] < self._length:
            _, heads, _, head_size = states.shape
            grown = states.new_zeros(self._slots, self._length * 3 // 2 + 16, heads, head_size)
            if store is not None:
                grown[:, : store.shape[1]] = store
            store = self._stores[name] = grown
        store[self._written] = states.transpose(1, 2).index_select(0, self._rows)
        return store[:, : self._length].index_select(0, self._read).transpose(1, 2)
