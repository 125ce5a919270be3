"""Logits only where a token was sampled, and a chunk at a time.

Those of a whole episode would not fit: 16,384 positions of a 152,000-word vocabulary are 10 GB.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers import GradientCheckpointingLayer

from turncredit.training.batch import MicroBatch

LOGITS_PER_CHUNK = 2**26  # 256 MB in float32


class SampledLogits:
    """The logits that each sampled token was drawn from, at the sampling temperature."""

    def __init__(self, model: Any, temperature: float) -> None:
        self._model, self._temperature = model, temperature
        self._body = model.get_base_model().base_model
        self._head: Callable[[Tensor], Tensor] = model.get_output_embeddings()
        self._chunk = max(1, LOGITS_PER_CHUNK // model.config.get_text_config().vocab_size)
        self._head_is_last = self._probe()

    def logprobs(self, batch: MicroBatch) -> Tensor:
        """Of the sampled tokens."""

        def of_targets(states: Tensor, targets: Tensor) -> Tensor:
            return -torch.nn.functional.cross_entropy(
                self._logits(states), targets, reduction="none"
            )

        targets = batch.input_ids[batch.rows, batch.positions].split(self._chunk)
        # With several chunks, each one's logits are made again in the backward pass.
        run = partial(checkpoint, of_targets, use_reentrant=False) if targets[1:] else of_targets
        return torch.cat(list(map(run, self._states(batch), targets)))

    def distributions(self, batch: MicroBatch) -> Iterator[Tensor]:
        """Log-probabilities over the whole vocabulary. The model runs now, and the head later."""
        return (self._logits(states).log_softmax(dim=-1) for states in self._states(batch))

    def _states(self, batch: MicroBatch) -> tuple[Tensor, ...]:
        # Padding is on the right, where causal attention never looks, so no mask is needed.
        run = self._body if self._head_is_last else self._model
        states: Tensor = run(input_ids=batch.input_ids, use_cache=False)[0]
        return torch.split(states[batch.rows, batch.positions - 1], self._chunk)

    def _logits(self, states: Tensor) -> Tensor:
        return (self._head(states) if self._head_is_last else states).float() / self._temperature

    @torch.no_grad()
    def _probe(self) -> bool:
        """Some architectures scale or cap their logits. Those are asked for all of them."""
        probe = {"input_ids": torch.tensor([[0, 1]], device=self._model.device), "use_cache": False}
        return torch.equal(self._head(self._body(**probe)[0]), self._model(**probe).logits)


def checkpoint_layers(model: torch.nn.Module) -> None:
    """Transformers' own switch works only in training mode, which would turn dropout on."""
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            vars(layer)["forward"] = partial(checkpoint, layer.forward, use_reentrant=False)
