"""How fast our update could be: the arithmetic that its tokens need, and this machine's peak."""

import timeit
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from peft import PeftModel

from perf.update_work import SETTINGS
from turncredit.episodes.record import Episode
from turncredit.policies.onednn import frozen_linear


def peak_flops() -> float:
    """The best of several large float32 matrix products, in operations a second."""
    size = 1024
    rows, layer = torch.randn(size, size), torch.nn.Linear(size, size).requires_grad_(False)
    products = (partial(layer, rows), partial(frozen_linear, layer, rows))  # MKL's, and oneDNN's
    return 2 * size**3 / min(min(timeit.repeat(call, number=1, repeat=30)) for call in products)


def needed_flops(model: PeftModel, episodes: Sequence[Episode], prefix: int) -> float:
    """Return the FLOPs of an update's matrix products, if a shared prefix is computed once."""
    lengths = [sum(len(t.context_ids + t.sampled_ids) for t in e.turns) - prefix for e in episodes]
    sampled = sum(len(turn.sampled_ids) for episode in episodes for turn in episode.turns)
    tokens = prefix + sum(lengths)
    pairs = prefix**2 / 2 + sum(length * (prefix + length / 2) for length in lengths)

    body: Any = model.get_base_model().base_model
    config, layers = body.config, body.layers
    frozen = sum(weights.numel() for weights in layers.parameters() if not weights.requires_grad)
    adapter = sum(weights.numel() for weights in layers.parameters() if weights.requires_grad)
    head = 2 * sampled * config.hidden_size * config.vocab_size
    attention = 4 * pairs * len(layers) * config.num_attention_heads * config.head_dim
    forward = 2 * tokens * (frozen + adapter) + attention + head
    # A product with a frozen matrix has one gradient, and any other product has two.
    backward = 2 * tokens * (frozen + 2 * adapter) + 2 * attention + head
    # The first layer's queries, keys and values send none to the embeddings.
    heads = config.num_attention_heads + 2 * config.num_key_value_heads
    backward -= 2 * tokens * config.hidden_size * heads * config.head_dim
    divergence = forward + head  # the updated policy, and the base policy's logits
    return float(SETTINGS.epochs * (forward + backward) + divergence)
