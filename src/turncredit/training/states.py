"""Runs a model's layers, as far as the hidden state from which each sampled token was drawn."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby, repeat
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint
from transformers import GradientCheckpointingLayer, PreTrainedModel

from turncredit.policies.sharing import attention_by_argument
from turncredit.training.batch import MicroBatch
from turncredit.training.shared_prefix import branching_states, can_share_prefix, shared_prefix


def sampled_states(
    model: PeftModel, batches: Sequence[MicroBatch], with_graph: Sequence[bool] = ()
) -> Iterator[Tensor]:
    """Yield each micro-batch's last hidden states, of shape (sampled tokens, model width).

    `with_graph` says which micro-batches need a backward pass; by default, none does. Call
    `backward` on one before asking for the next, and run the iterator to its end, since a shared
    prefix has its backward pass after its last micro-batch.
    """
    body: Any = model.get_base_model().base_model
    can_share = can_share_prefix(body.config)
    needs_graph = iter(with_graph or repeat(False))
    for (prefix, is_branching), run in groupby(batches, lambda b: (b.prefix, bool(b.branches))):
        with ExitStack() as sharing:
            states_of = partial(_of_whole_episodes, body)
            if can_share and prefix:
                states_of = partial(_of_rest, sharing.enter_context(shared_prefix(body, prefix)))
            elif can_share and is_branching:
                sharing.enter_context(attention_by_argument(body))
                states_of = partial(_of_branches, body)
            for batch in run:
                with torch.set_grad_enabled(next(needs_graph)):
                    states = states_of(batch)
                yield states


def _of_whole_episodes(body: PreTrainedModel, batch: MicroBatch) -> Tensor:
    # Padding is on the right, where causal attention never looks, so it needs no mask.
    return _at(body(input_ids=batch.input_ids, use_cache=False)[0], batch.rows, batch.positions - 1)


def _of_rest(after_prefix: Callable[[Tensor], Tensor], batch: MicroBatch) -> Tensor:
    start = len(batch.prefix)
    return _at(after_prefix(batch.input_ids[:, start:]), batch.rows, batch.positions - 1 - start)


def _of_branches(body: PreTrainedModel, batch: MicroBatch) -> Tensor:
    states, paths = branching_states(body, batch.branches)
    indices = pad_sequence(list(map(torch.tensor, paths)), batch_first=True).to(states.device)
    return states.index_select(0, indices[batch.rows, batch.positions - 1])


def _at(states: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
    # With repeated indices and several threads, plain indexing adds gradients in a varying order.
    return states.flatten(0, 1).index_select(0, rows * states.shape[1] + positions)


def checkpoint_layers(model: torch.nn.Module) -> None:
    """Turn on gradient checkpointing in every decoder layer, in evaluation mode too.

    Transformers' own switch works only in training mode, which would turn dropout on.
    """
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            vars(layer)["forward"] = partial(checkpoint, layer.forward, use_reentrant=False)
