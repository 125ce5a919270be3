"""Transformers' two ways to sample, as engines for our rollout loop."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import ContinuousBatchingConfig, GenerationConfig, StaticCache

from turncredit.policies.interface import Prompt, Sample

GENERATE = (
    "Transformers' batched generate with SDPA, not compiled. A prefix is computed once, ended "
    "episodes leave the batch, and the others' caches are copied into a static one for each turn"
)
PAGE, BATCH_TOKENS = 16, 32  # the fastest of five pairs that we tried
GENERATE_BATCH = (
    "the continuous batching behind Transformers' generate_batch, kept running across turns, with "
    f"SDPA, prefix sharing, pages of {PAGE} tokens and at most {BATCH_TOKENS} tokens a step"
)
_PADDING, _NO_TOKEN = -1, 2**30


def _sampling(temperature: float) -> GenerationConfig:
    """Return settings for sampling in which no token ends a turn, as the cases fix its length."""
    never = {"eos_token_id": _NO_TOKEN, "pad_token_id": 0}
    return GenerationConfig(do_sample=True, temperature=temperature, top_k=0, **never)


def _without_logprobs(token_ids: Sequence[int]) -> Sample:
    """Return a sample with zeros for log-probabilities, which a peer is spared from computing."""
    return Sample(tuple(token_ids), (0.0,) * len(token_ids))


class _Read(NamedTuple):
    token_ids: tuple[int, ...]
    cache: Tensor  # by token, layer, keys or values, head and width


class GenerateEngine:
    """An engine that samples all waiting turns in one call of Transformers' `generate`."""

    def __init__(self, model: Any, temperature: float) -> None:
        self._model, self._sampling = model, _sampling(temperature)
        self._waiting: dict[int, Prompt] = {}
        self._read: dict[int, _Read] = {}

    def submit(self, slot: int, prompt: Prompt) -> None:
        self._waiting[slot] = prompt

    def clear_cache(self) -> None:
        self._read = {}

    @torch.inference_mode()
    def collect(self) -> dict[int, Sample]:
        prompts, self._waiting = self._waiting, {}
        self._read = self._read or dict.fromkeys(prompts, self._prefix_of(prompts.values()))
        read = [self._read[slot] for slot in prompts]
        unread = [
            p.token_ids[len(r.token_ids) :] for p, r in zip(prompts.values(), read, strict=True)
        ]
        token_ids = torch.cat([_padded([r.token_ids for r in read]), _padded(unread)], 1)
        start, room = token_ids.shape[1], max(prompt.max_tokens for prompt in prompts.values())
        cache = StaticCache(self._model.config, max_cache_len=start + room)
        for layer in range(self._model.config.num_hidden_layers):
            rows = pad_sequence([r.cache[:, layer] for r in read], True, padding_side="left")
            cache.update(*rows.permute(2, 0, 3, 1, 4), layer)
        self._sampling.max_new_tokens = room
        mask = token_ids != _PADDING
        output = self._model.generate(
            token_ids * mask, self._sampling, attention_mask=mask, cache=cache
        )
        samples, self._read = {}, {}
        for row, (slot, prompt) in enumerate(prompts.items()):
            said = output[row, start : start + prompt.max_tokens].tolist()
            kept = torch.cat([mask[row].nonzero()[:, 0], start + torch.arange(len(said) - 1)])
            self._read[slot] = _Read((*prompt.token_ids, *said[:-1]), _row_of(cache, row, kept))
            samples[slot] = _without_logprobs(said)
        return samples

    def _prefix_of(self, prompts: Collection[Prompt]) -> _Read:
        columns = zip(*(prompt.token_ids[:-1] for prompt in prompts), strict=False)
        prefix = tuple(ids[0] for ids in takewhile(lambda ids: len(set(ids)) == 1, columns))
        cache = self._model(torch.tensor([prefix or (0,)]), logits_to_keep=1).cache
        return _Read(prefix, _row_of(cache, 0, torch.arange(len(prefix))))


def _padded(rows: Sequence[Sequence[int]]) -> Tensor:
    return pad_sequence([torch.tensor(row).long() for row in rows], True, _PADDING, "left")


def _row_of(cache: Any, row: int, positions: Tensor) -> Tensor:
    parts = [part[row, :, positions] for kv in cache.layers for part in (kv.keys, kv.values)]
    return torch.unflatten(torch.stack(parts), 0, (-1, 2)).permute(3, 0, 1, 2, 4)


class _ContinuousEngine:
    def __init__(self, manager: Any) -> None:
        self._manager = manager
        self._slots: dict[str, int] = {}

    def submit(self, slot: int, prompt: Prompt) -> None:
        request = self._manager.add_request(prompt.token_ids, max_new_tokens=prompt.max_tokens)
        self._slots[request] = slot

    def collect(self) -> dict[int, Sample]:
        result = self._manager.get_result()
        if result.error:
            raise RuntimeError(result.error)
        return {self._slots.pop(result.request_id): _without_logprobs(result.generated_tokens)}

    def clear_cache(self) -> None:
        """Do nothing, since Transformers' manager evicts its own pages."""


@contextmanager
def continuous_engine(
    model: Any, temperature: float, cache_tokens: int
) -> Iterator[_ContinuousEngine]:
    """Yield an engine on Transformers' continuous batching, which `generate_batch` also uses."""
    batching = ContinuousBatchingConfig(
        page_size=PAGE, num_blocks=cache_tokens // PAGE, max_batch_tokens=BATCH_TOKENS
    )
    with model.continuous_batching_context_manager(
        _sampling(temperature), continuous_batching_config=batching
    ) as manager:
        yield _ContinuousEngine(manager)
