"""Builds a tiny causal language model (a miniature), and trains it on scripted episodes."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel, get_wsd_schedule

from turncredit.benchmarks.compact import END, Vocabulary
from turncredit.seeding import generator_for, seed_from
from turncredit.settings.warm_start import MiniatureSettings
from turncredit.training.demonstrations import Demonstration
from turncredit.training.muon import Muon

# GPT-NeoX has LayerNorm, biases, GELU and parallel attention and MLP, where Llama has RMSNorm and a
# gated MLP. Its MLP has two matrices to Llama's three, and is wider so that the sizes match.
_MLP_WIDTHS = {"llama": 2, "gpt_neox": 3}
_EXTRA_SETTINGS = {"llama": {}, "gpt_neox": {"rotary_pct": 0.5}}
log = logging.getLogger(__name__)

# Every batch is split in two, however many cores there are, and each half runs on one thread.
# So the weights are the same, bit for bit, on one core and on two.
SHARDS = 2
_IGNORED = -100
_WEIGHT_DECAY = 0.1


def new_miniature(settings: MiniatureSettings, vocabulary: Vocabulary) -> PreTrainedModel:
    """Build an untrained tiny language model, with initial weights that `settings.seed` fixes."""
    torch.manual_seed(seed_from("miniature", settings.seed))
    config = AutoConfig.for_model(
        settings.architecture,
        vocab_size=len(vocabulary.words),
        num_hidden_layers=settings.layers,
        hidden_size=settings.width,
        intermediate_size=_MLP_WIDTHS[settings.architecture] * settings.width,
        num_attention_heads=settings.heads,
        initializer_range=0.5 * settings.width**-0.5,  # the default suits far wider models
        tie_word_embeddings=True,  # so that learning to copy one id teaches it to copy the rest
        bos_token_id=None,
        eos_token_id=vocabulary.token_ids[END],
        **_EXTRA_SETTINGS[settings.architecture],
    )
    model: PreTrainedModel = AutoModelForCausalLM.from_config(config)
    return model


def imitate(
    model: PreTrainedModel,
    demonstrations: Sequence[Demonstration],
    settings: MiniatureSettings,
    threads: int,
    after_step: Callable[[int], None] = lambda step: None,
) -> None:
    """Train a model in place to predict the agent's tokens in the demonstrations.

    `threads` changes the speed and never the weights. `after_step` is called with each step's
    number, counted from 1.
    """
    inputs = [torch.tensor(d.token_ids[:-1]) for d in demonstrations]
    targets = [
        torch.tensor(np.where(d.by_agent[1:], d.token_ids[1:], _IGNORED)) for d in demonstrations
    ]
    parameters = list(model.parameters())

    def loss_and_gradients(rows: NDArray[np.int64]) -> tuple[float, int, tuple[Tensor, ...]]:
        labels = pad_sequence([targets[row] for row in rows], True, _IGNORED).flatten()
        logits = model(pad_sequence([inputs[row] for row in rows], True), use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels, reduction="sum")
        return loss.item(), int((labels != _IGNORED).sum()), torch.autograd.grad(loss, parameters)

    optimisers = _optimisers(model, settings.learning_rate)
    steps, warmup_steps, decay_steps = settings.steps, settings.steps // 20, settings.steps // 2
    schedules = [
        get_wsd_schedule(optimiser, warmup_steps, decay_steps, steps, decay_type="linear")
        for optimiser in optimisers
    ]
    batches = _batches(np.array([len(row) for row in inputs]), settings)
    workers = min(threads, SHARDS)
    with ThreadPoolExecutor(workers, initializer=lambda: torch.set_num_threads(1)) as pool:
        for step in range(1, steps + 1):
            loss, tokens, gradients = zip(*pool.map(loss_and_gradients, next(batches)), strict=True)
            for parameter, *shares in zip(parameters, *gradients, strict=True):
                parameter.grad = sum(shares[1:], shares[0]) / sum(tokens)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True, foreach=True)
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                schedule.step()
            after_step(step)
            if step % max(1, steps // 10) == 0:
                log.info("step %d of %d, loss %.4f", step, steps, sum(loss) / sum(tokens))


def _optimisers(model: PreTrainedModel, rate: float) -> list[torch.optim.Optimizer]:
    """Make Muon for the layers' matrices, and AdamW for the embeddings, norms and biases."""
    embeddings = model.get_input_embeddings().weight
    matrices = {n: p for n, p in model.named_parameters() if p.ndim == 2 and p is not embeddings}
    others = [parameter for name, parameter in model.named_parameters() if name not in matrices]
    return [
        Muon(matrices.values(), rate, _WEIGHT_DECAY),
        torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True),
    ]


def _batches(
    lengths: NDArray[np.int64], settings: MiniatureSettings
) -> Iterator[list[NDArray[np.int64]]]:
    """Yield random training batches of episode indices for ever, given the episodes' `lengths`.

    Each batch is two arrays, its shorter and its longer half, which can be run in parallel with
    little padding.
    """
    rng = generator_for("imitation", settings.seed)
    size = min(settings.batch_episodes, len(lengths))
    while True:
        order = rng.permutation(len(lengths))
        for rows in order[: len(order) // size * size].reshape(-1, size):
            rows = rows[np.argsort(lengths[rows], kind="stable")]
            yield np.array_split(rows, min(SHARDS, size))
