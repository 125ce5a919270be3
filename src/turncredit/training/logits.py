"""Computes logits only where a token was sampled, and a chunk at a time.

A whole episode's logits would not fit: 16,384 positions of a 152,000-word vocabulary are 10 GB.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint

from turncredit.policies.onednn import frozen_linear
from turncredit.training.batch import MicroBatch
from turncredit.training.footprint import LOGITS_PER_CHUNK


class SampledLogits:
    """Turns a model's last hidden states into log-probabilities, at the sampling temperature."""

    def __init__(self, model: Any, temperature: float) -> None:
        self._model, self._temperature = model, temperature
        self._body = model.get_base_model().base_model
        self._chunk = max(1, LOGITS_PER_CHUNK // model.config.get_text_config().vocab_size)
        self._probe = {"input_ids": torch.tensor([[0, 1]], device=model.device), "use_cache": False}
        head = model.get_output_embeddings()
        with torch.no_grad():
            is_plain = torch.equal(head(self._body(**self._probe)[0]), model(**self._probe).logits)
        self._head = partial(frozen_linear, head) if is_plain else self._through_model

    def logprobs(self, states: Tensor, batch: MicroBatch) -> Tensor:
        """Return each sampled token's log-probability, from `states` of shape (tokens, width)."""

        def of_targets(states: Tensor, targets: Tensor) -> Tensor:
            return -cross_entropy(self._logits(states), targets, reduction="none")

        targets = batch.input_ids[batch.rows, batch.positions].split(self._chunk)
        # With several chunks, each one's logits are made again in the backward pass.
        run = partial(checkpoint, of_targets, use_reentrant=False) if targets[1:] else of_targets
        return torch.cat(list(map(run, states.split(self._chunk), targets)))

    def divergences(self, states: Tensor, other_states: Tensor) -> Tensor:
        """Return KL(p ‖ q) at each position, over the whole vocabulary.

        `states` are the hidden states of policy p, and `other_states` those of q.
        """

        def of_chunks(*chunks: Tensor) -> Tensor:
            p, q = (self._logits(chunk).log_softmax(dim=-1) for chunk in chunks)
            return (p.exp() * (p - q)).sum(dim=-1)

        chunks = states.split(self._chunk), other_states.split(self._chunk)
        return torch.cat(list(map(of_chunks, *chunks)))

    def _logits(self, states: Tensor) -> Tensor:
        return self._head(states).float() / self._temperature

    def _through_model(self, states: Tensor) -> Tensor:
        """Get logits from the model's own forward pass, for a model that scales or caps them."""

        def substitute(body: Any, inputs: Any, output: Any) -> None:
            output.last_hidden_state = states[None]

        with self._body.register_forward_hook(substitute):
            logits: Tensor = self._model(**self._probe).logits[0]
        return logits
