"""The update that both sides make: Qwen3-8B on a retail batch, at an eighth of width and length.

Shrinking the two alike keeps attention's share of the arithmetic. The vocabulary shrinks with the
layers too, which keeps the head's share: at its real size it would outweigh these layers eightfold.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from peft import PeftModel
from transformers import AutoConfig, AutoModelForCausalLM

from turncredit.episodes.record import Episode, Stop, Turn
from turncredit.settings.update import UpdateSettings
from turncredit.training.adapters import with_fresh_adapter

SHRINK, LAYERS = 8, 3
TASKS, GROUP = 6, 6
PREFIX, OWN, SAMPLED = (tokens // SHRINK for tokens in (4900, 4400, 950))
TURNS = 11
# In public retail logs, the standard deviation of a conversation's length is 0.39 of its mean.
LENGTH_SPREAD = 0.39
VOCABULARY = 151_936 * LAYERS // 36 // SHRINK
TEMPERATURE = 0.7
SETTINGS = UpdateSettings(
    learning_rate=5e-5,
    epochs=2,
    ratio_clip=0.2,
    gradient_clip=1.0,
    kl_coefficient=1e-3,
    aggregation="token",  # the one that TRL has too. Ours takes as long under either
    lora_rank=16,
    lora_alpha=32,
    max_tokens=16384,
    overlong="exclude",
    micro_batch_tokens=2048,
    gradient_checkpointing=False,
)


def described(shared: bool) -> str:
    opening = f"{PREFIX} {'shared' if shared else 'unshared'} tokens"
    return (
        f"Two LoRA epochs on {TASKS * GROUP} episodes: {opening}, then on average {OWN} of their "
        f"own, {SAMPLED} of them sampled. {LAYERS} layers of Qwen3-8B at 1/{SHRINK} of its width, "
        "with random weights, in float32"
    )


def by_epoch(norms: Sequence[float]) -> dict[str, float]:
    return {f"gradient_norm_{epoch}": norm for epoch, norm in enumerate(norms, 1)}


def random_model() -> PeftModel:
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        "qwen3",
        num_hidden_layers=LAYERS,
        hidden_size=4096 // SHRINK,
        intermediate_size=12288 // SHRINK,
        num_attention_heads=32 // SHRINK,
        num_key_value_heads=8 // SHRINK,
        head_dim=128,
        vocab_size=VOCABULARY,
    )
    return with_fresh_adapter(AutoModelForCausalLM.from_config(config), SETTINGS, seed=0)


def random_batch(shared: bool) -> tuple[list[Episode], list[NDArray[np.float64]]]:
    """Return episodes of random tokens, and their turns' advantages under uniform credit."""
    rng = np.random.default_rng(0)

    def tokens(count: float) -> tuple[int, ...]:
        return tuple(rng.integers(1, VOCABULARY, round(count)).tolist())

    def turn(opening: tuple[int, ...], size: float) -> Turn:
        shown, said = tokens(size * (OWN - SAMPLED) / TURNS), tokens(size * SAMPLED / TURNS)
        logprobs = (0.0,) * len(said)
        return Turn((), 0.0, "", context_ids=opening + shown, sampled_ids=said, logprobs=logprobs)

    prefix, episodes = tokens(PREFIX), []
    steps = rng.permutation(TASKS * GROUP)
    for index, size in enumerate(1 + LENGTH_SPREAD * (steps - steps.mean()) / steps.std()):
        opening = prefix if shared else tokens(PREFIX)
        turns = tuple(turn(() if number else opening, size) for number in range(TURNS))
        task, replicate = divmod(index, GROUP)
        episodes.append(Episode(f"{task}", 0, replicate, turns, Stop.FINISHED, False, False, 0, 0))
    rewards = rng.random((TASKS, GROUP))
    centred = rewards - rewards.mean(axis=1, keepdims=True)
    return episodes, [np.full(TURNS, advantage) for advantage in centred.flat]
