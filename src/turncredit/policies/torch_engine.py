"""Batched sampling from a Transformers causal LM, keeping each episode's KV cache across turns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from turncredit.errors import InputError
from turncredit.policies.interface import Prompt, Sample
from turncredit.policies.noise import gumbel_noise
from turncredit.policies.slot_cache import SlotCache


class TorchEngine:
    """Each speaker's waiting turns are sampled as one batch."""

    in_lockstep = True

    def __init__(self, samplers: Mapping[str, "TorchSampler"]) -> None:
        self._samplers = samplers
        self._waiting: dict[str, dict[int, Prompt]] = defaultdict(dict)

    def submit(self, slot: int, prompt: Prompt) -> None:
        self._waiting[prompt.speaker][slot] = prompt

    def collect(self) -> dict[int, Sample]:
        waiting, self._waiting = self._waiting, defaultdict(dict)
        batches = (self._samplers[speaker].sample(prompts) for speaker, prompts in waiting.items())
        return {slot: sample for batch in batches for slot, sample in batch.items()}


class TorchSampler:
    """Samples from the whole distribution: a model's default top-p and top-k are never applied."""

    def __init__(
        self, model: PreTrainedModel, temperature: float, stop_ids: Collection[int], slots: int
    ) -> None:
        _require_full_attention(model)
        self._model = model.eval()
        self._temperature = temperature
        self._stop_ids = frozenset(stop_ids)
        self._cache = SlotCache(slots)
        self._cached_ids: list[tuple[int, ...]] = [()] * slots

    @torch.inference_mode()
    def sample(self, prompts: dict[int, Prompt]) -> dict[int, Sample]:
        sampled: dict[int, list[int]] = {slot: [] for slot in prompts}
        logprobs: dict[int, list[float]] = {slot: [] for slot in prompts}
        unread = {slot: self._uncached(slot, prompt.token_ids) for slot, prompt in prompts.items()}
        position = 0
        while unread:
            slots, logits = self._read(unread)
            seeds = [prompts[slot].noise_seed for slot in slots]
            unread = {}
            for slot, token, logprob in zip(
                slots, *self._draw(logits, seeds, position), strict=True
            ):
                sampled[slot].append(token)
                logprobs[slot].append(logprob)
                if token not in self._stop_ids and position + 1 < prompts[slot].max_tokens:
                    unread[slot] = (token,)
            position += 1
        return {slot: Sample(tuple(sampled[slot]), tuple(logprobs[slot])) for slot in prompts}

    def _uncached(self, slot: int, token_ids: Sequence[int]) -> tuple[int, ...]:
        cached = self._cached_ids[slot]
        if len(token_ids) <= len(cached) or tuple(token_ids[: len(cached)]) != cached:
            cached = self._cached_ids[slot] = ()  # a new episode has taken the slot
        return tuple(token_ids[len(cached) :])

    def _read(self, unread: Mapping[int, tuple[int, ...]]) -> tuple[list[int], Tensor]:
        """Feed each slot its tokens. Returns the slots, and their logits for the next token."""
        # One pass for each distinct length, so that nothing is padded.
        by_length = defaultdict(list)
        for slot, token_ids in unread.items():
            by_length[len(token_ids)].append(slot)
        logits = [self._forward(slots, [unread[s] for s in slots]) for slots in by_length.values()]
        return [slot for slots in by_length.values() for slot in slots], torch.cat(logits)

    def _forward(self, slots: list[int], token_ids: list[tuple[int, ...]]) -> Tensor:
        device = self._model.device
        starts = torch.tensor([len(self._cached_ids[slot]) for slot in slots], device=device)
        positions = starts[:, None] + torch.arange(len(token_ids[0]), device=device)
        mask = self._cache.select(torch.tensor(slots, device=device), positions, self._model.dtype)
        logits: Tensor = self._model(
            input_ids=torch.tensor(token_ids, device=device),
            position_ids=positions,
            attention_mask=mask,
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits
        for slot, new_ids in zip(slots, token_ids, strict=True):
            self._cached_ids[slot] += new_ids
        return logits[:, -1]

    def _draw(
        self, logits: Tensor, seeds: list[int], position: int
    ) -> tuple[list[int], list[float]]:
        logprobs = torch.log_softmax(logits.float() / self._temperature, dim=-1).cpu()
        if logprobs.isnan().any():
            raise FloatingPointError("the policy's logits are not finite")
        noise = torch.from_numpy(gumbel_noise(seeds, position, logprobs.shape[1]))
        tokens = (logprobs + noise).argmax(dim=-1)
        return tokens.tolist(), logprobs.gather(1, tokens[:, None])[:, 0].tolist()


def _require_full_attention(model: PreTrainedModel) -> None:
    # The cache supplies its own mask, which would silently override a sliding window.
    windowed = getattr(model.config, "sliding_window", None) is not None
    layer_types = set(getattr(model.config, "layer_types", None) or ())
    if layer_types - {"full_attention"} or (windowed and not layer_types):
        raise InputError(
            f"{model.name_or_path or model.config.model_type}: the torch engine samples only "
            "from models with full attention in every layer"
        )
