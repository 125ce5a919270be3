"""Batched sampling from a Transformers causal LM, keeping each episode's KV cache across turns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

import torch
from torch import Tensor
from transformers import PreTrainedModel

from turncredit.errors import InputError
from turncredit.policies.interface import Prompt, Sample
from turncredit.policies.loading import refuse_overflow
from turncredit.policies.noise import gumbel_argmax
from turncredit.policies.slots import SlotReader
from turncredit.policies.tree_reader import ARCHITECTURES, TreeReader

# A prompt's tokens × the model's width. With less, as in a miniature, the tree's attention call
# for each episode costs more than copying the whole batch's cache.
_SMALLEST_FOR_THE_TREE = 4096


class TorchEngine:
    """Samples episodes' turns with PyTorch in this process, in one batch for each named model.

    Its steps follow from its requests and never from timing, so a run repeats bit for bit.
    """

    def __init__(self, samplers: Mapping[str, "TorchSampler"]) -> None:
        self._samplers = samplers
        self._waiting: dict[str, dict[int, Prompt]] = defaultdict(dict)

    def submit(self, slot: int, prompt: Prompt) -> None:
        """Queue a turn of the episode numbered `slot`, for the model that the prompt names."""
        self._waiting[prompt.speaker][slot] = prompt

    def collect(self) -> dict[int, Sample]:
        """Generate tokens for the submitted prompts, and return the turns that have finished.

        Each is under the number (slot) with which its episode's prompt was submitted.
        """
        batches = (s.sample(self._waiting.pop(name, {})) for name, s in self._samplers.items())
        return {slot: sample for batch in batches for slot, sample in batch.items()}

    def clear_cache(self) -> None:
        """Free the KV cache of every model that this engine samples from."""
        for sampler in self._samplers.values():
            sampler.clear_cache()


@dataclass(slots=True)
class _Turn:
    prompt: Prompt
    unread: Sequence[int]  # the tokens that have yet to pass through the model
    token_ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class TorchSampler:
    """A sampler of one model's turns, for up to `slots` episodes at a time.

    It draws from the whole distribution: a model's default top-p and top-k are never applied.
    """

    def __init__(
        self, model: PreTrainedModel, temperature: float, stop_ids: Collection[int], slots: int
    ) -> None:
        _require_full_attention(model)
        self._model, self._temperature, self._slots = model.eval(), temperature, slots
        self._stop_ids, self._longest = frozenset(stop_ids), _longest_with_fixed_positions(model)
        self._reader: TreeReader | SlotReader | None = None
        self._turns: dict[int, _Turn] = {}

    def clear_cache(self) -> None:
        """Free the model's KV cache, and drop any unfinished turn."""
        self._reader, self._turns = None, {}

    @torch.inference_mode()
    def sample(self, prompts: dict[int, Prompt]) -> dict[int, Sample]:
        """Start a turn for each prompt, sample, and return some of the turns that have ended.

        Both dicts are keyed by slot, the number of a running episode. Unfinished turns go on in the
        next call.
        """
        for slot, prompt in prompts.items():
            if len(prompt.token_ids) + prompt.max_tokens > self._longest:
                raise InputError(
                    f"{self._model.name_or_path}: past {self._longest:,} tokens this model rescales"
                    " its positions, for the whole batch. Set sampling.max_episode_tokens to that"
                )
            self._reader = self._reader or self._reader_for(prompt)
            self._turns[slot] = _Turn(prompt, self._reader.begin_turn(slot, prompt.token_ids))
        ended: dict[int, Sample] = {}
        while self._reader and self._turns:
            unread = {slot: turn.unread for slot, turn in self._turns.items()}
            ended |= self._add_tokens(self._reader.read(unread))
            # A SlotReader needs a pass for each length of prompt, so its turns begin together.
            if ended and isinstance(self._reader, TreeReader):
                break
        return ended

    def _reader_for(self, first: Prompt) -> TreeReader | SlotReader:
        config = self._model.config
        supported = config.model_type in ARCHITECTURES and self._model.device.type == "cpu"
        if supported and len(first.token_ids) * config.hidden_size >= _SMALLEST_FOR_THE_TREE:
            return TreeReader(self._model)
        return SlotReader(self._model, self._slots)

    def _add_tokens(self, logits: Tensor) -> dict[int, Sample]:
        """Draw a token for each running turn from its row of logits. Return the turns that end."""
        logprobs = torch.log_softmax(logits.float() / self._temperature, dim=-1).cpu()
        if logprobs[:, 0].isnan().any():  # the softmax spreads a NaN over its row
            refuse_overflow(self._model.dtype)
            raise FloatingPointError("the policy's logits are not finite")
        turns, ended = dict(self._turns), {}
        seeds = [turn.prompt.noise_seed for turn in turns.values()]
        tokens = gumbel_argmax(logprobs.numpy(), seeds, [len(t.token_ids) for t in turns.values()])
        chosen = logprobs.numpy()[range(len(tokens)), tokens].tolist()
        for (slot, turn), token, logprob in zip(turns.items(), tokens, chosen, strict=True):
            turn.unread = (token,)
            turn.token_ids.append(token)
            turn.logprobs.append(logprob)
            if token in self._stop_ids or len(turn.token_ids) >= turn.prompt.max_tokens:
                ended[slot] = Sample(tuple(turn.token_ids), tuple(turn.logprobs))
                del self._turns[slot]
        return ended


def _longest_with_fixed_positions(model: PreTrainedModel) -> float:
    rotary = getattr(model.config, "rope_parameters", None) or {}
    if rotary.get("rope_type") == "longrope":
        return int(rotary["original_max_position_embeddings"])
    return model.config.max_position_embeddings if rotary.get("rope_type") == "dynamic" else inf


def _require_full_attention(model: PreTrainedModel) -> None:
    # The cache supplies its own mask, which would silently override a sliding window.
    windowed = getattr(model.config, "sliding_window", None) is not None
    layer_types = set(getattr(model.config, "layer_types", None) or ())
    if layer_types - {"full_attention"} or (windowed and not layer_types):
        raise InputError(
            f"{model.name_or_path or model.config.model_type}: the torch engine samples only "
            "from models with full attention in every layer"
        )
