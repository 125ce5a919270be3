"""Our update, made by TRL's GRPOTrainer."""

import os
import time
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from numpy.typing import NDArray
from peft import PeftModel
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerFast, PrinterCallback
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from turncredit.episodes.record import Episode
from turncredit.settings.update import UpdateSettings


class Trained(NamedTuple):
    seconds: float  # without setting up
    gradient_norms: list[float]


def train_with_trl(
    model: PeftModel,
    episodes: Sequence[Episode],
    advantages: Sequence[NDArray[np.float64]],
    settings: UpdateSettings,
    temperature: float,
) -> Trained:
    """Make one update with TRL's trainer, and return its seconds and its gradient norms.

    Under `turn` aggregation its KL penalty weighs tokens otherwise than ours, at the same cost.
    """
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"  # about `rollout_func`
    by_turn = settings.aggregation == "turn"
    rollouts, by_token = as_rollouts(episodes), _token_advantages(episodes, advantages, by_turn)

    class Trainer(GRPOTrainer):  # type: ignore[misc]
        def _generate_and_score_completions(self, inputs: Any) -> Any:
            return super()._generate_and_score_completions(inputs) | {"advantages": by_token}

        def _compute_loss(self, model: Any, inputs: Any) -> Any:
            trimmed = inputs["advantages"][:, : inputs["completion_ids"].shape[1]]
            return super()._compute_loss(model, inputs | {"advantages": trimmed})

    with TemporaryDirectory() as folder:
        trainer = Trainer(
            model=model,
            processing_class=stand_in_tokenizer(),
            train_dataset=Dataset.from_dict({"prompt": ["0"]}),
            reward_funcs=lambda **_: [0.0] * len(episodes),
            rollout_func=lambda *_: rollouts,
            args=GRPOConfig(
                # Its fastest settings on a CPU.
                per_device_train_batch_size=1,
                gradient_checkpointing=False,
                pad_to_multiple_of=None,
                bf16=False,
                # The same update as ours. dr_grpo divides an episode's sum by this length.
                loss_type="dr_grpo" if by_turn else "dapo",
                max_completion_length=1,
                num_generations=len(episodes),
                gradient_accumulation_steps=len(episodes),
                num_iterations=settings.epochs,
                max_steps=settings.epochs,
                temperature=temperature,
                epsilon=settings.ratio_clip,
                beta=settings.kl_coefficient,
                use_bias_correction_kl=False,
                learning_rate=settings.learning_rate,
                lr_scheduler_type="constant",
                max_grad_norm=settings.gradient_clip,
                output_dir=folder,
                use_cpu=True,
                save_strategy="no",
                report_to="none",
                logging_steps=1,
                disable_tqdm=True,
            ),
        )
        trainer.remove_callback(PrinterCallback)
        started = time.perf_counter()
        trainer.train()
        seconds = time.perf_counter() - started
    return Trained(seconds, [e["grad_norm"] for e in trainer.state.log_history if "grad_norm" in e])


def stand_in_tokenizer() -> PreTrainedTokenizerFast:
    """Return a tokenizer of one word. TRL needs one, though it is handed token ids."""
    words = Tokenizer(WordLevel({"0": 0}, unk_token="0"))
    return PreTrainedTokenizerFast(tokenizer_object=words, eos_token="0", pad_token="0")


def as_rollouts(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Lay out episodes as TRL's `rollout_func` returns them, with a mask on the sampled tokens.

    TRL pads prompts and completions apart, so one length of prompt gives the least padding.
    """
    prompt = min(len(episode.turns[0].context_ids) for episode in episodes)
    tokens = [[i for t in e.turns for i in t.context_ids + t.sampled_ids] for e in episodes]
    lengths = map(_lengths, episodes)
    masks = [np.repeat(np.arange(n.size) % 2, n.flat)[prompt:].tolist() for n in lengths]
    return {
        "prompt_ids": [ids[:prompt] for ids in tokens],
        "completion_ids": [ids[prompt:] for ids in tokens],
        "env_mask": masks,
        "logprobs": [[0.0] * len(mask) for mask in masks],
    }


def _token_advantages(
    episodes: Sequence[Episode], advantages: Sequence[NDArray[np.float64]], by_turn: bool
) -> torch.Tensor:
    """Return the advantage of each token of the completions that `as_rollouts` gives."""
    prompt, by_token = min(len(episode.turns[0].context_ids) for episode in episodes), []
    for lengths, values in zip(map(_lengths, episodes), advantages, strict=True):
        per_token = values / lengths[:, 1] if by_turn else values
        by_token.append(torch.tensor(np.repeat(per_token, lengths.sum(1))[prompt:]).float())
    return pad_sequence(by_token, batch_first=True)


def _lengths(episode: Episode) -> NDArray[np.int64]:
    """Return each turn's numbers of context tokens and of sampled tokens."""
    return np.array([(len(turn.context_ids), len(turn.sampled_ids)) for turn in episode.turns])
