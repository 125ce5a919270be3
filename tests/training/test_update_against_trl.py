"""Uniform's gradients, against those of TRL's GRPOTrainer on the same episodes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from datasets import Dataset
from gradients import TEMPERATURE, recorded_gradients, relative_error, run_update
from samples import VOCABULARY, chat, random_model, turns_in_context
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer

from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.training.adapters import with_fresh_adapter

GROUP = 4


@pytest.fixture(scope="module")
def batch():
    rng = np.random.default_rng(0)
    episodes = [replace(e, training_support=rng.random()) for e in chat(random_model())]
    return episodes, assign_credit(episodes, CreditRule("support", "uniform", "spread"))


@pytest.fixture
def settings(experiment):
    # Large enough that the second epoch tests the ratio clip and the KL term too.
    strong = {"learning_rate": 3e-3, "kl_coefficient": 0.1, "gradient_clip": 1e9}
    return experiment.update.model_copy(update=strong | {"micro_batch_tokens": 100})


def trl_gradients(samples, rewards, settings, folder, *, advantages=None, **options):
    """Train on `samples` of (prompt, completion, mask) as one batch, one step an epoch."""
    prompts, completions, masks = map(list, zip(*samples, strict=True))
    words = Tokenizer(WordLevel({str(i): i for i in range(VOCABULARY)}, unk_token="0"))

    class Trainer(GRPOTrainer):
        def _generate_and_score_completions(self, inputs):
            scored = super()._generate_and_score_completions(inputs)
            return (
                scored if advantages is None else scored | {"advantages": torch.tensor(advantages)}
            )

    model = with_fresh_adapter(random_model(), settings, seed=1)
    trainer = Trainer(
        model=model,
        processing_class=PreTrainedTokenizerFast(
            tokenizer_object=words, eos_token="0", pad_token="0"
        ),
        train_dataset=Dataset.from_dict({"prompt": ["1"] * len(samples)}),
        reward_funcs=lambda completions, **_: rewards,
        rollout_func=lambda *_: {
            "prompt_ids": prompts,
            "completion_ids": completions,
            "logprobs": [[0.0] * len(completion) for completion in completions],
            "env_mask": masks,
        },
        args=GRPOConfig(
            output_dir=folder,
            per_device_train_batch_size=len(samples),
            num_iterations=settings.epochs,
            max_steps=settings.epochs,
            temperature=TEMPERATURE,
            epsilon=settings.ratio_clip,
            beta=settings.kl_coefficient,
            use_bias_correction_kl=False,  # a later variant; this is GRPO as published
            learning_rate=settings.learning_rate,
            lr_scheduler_type="constant",
            max_grad_norm=0.0,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            save_strategy="no",
            report_to="none",
            **options,
        ),
    )
    with recorded_gradients(model) as steps:
        trainer.train()
    return steps


def whole_episodes(episodes):
    for episode in episodes:
        tokens = []
        for turn in episode.turns:
            tokens += [(i, 0) for i in turn.context_ids] + [(i, 1) for i in turn.sampled_ids]
        prompt = list(episode.turns[0].context_ids)
        yield prompt, *map(list, zip(*tokens[len(prompt) :], strict=True))


def test_token_aggregation_from_rewards_to_gradient(batch, settings, tmp_path):
    episodes, credits = batch
    settings = settings.model_copy(update={"aggregation": "token", "epochs": 1})
    _, (ours,), _ = run_update(
        random_model(), episodes, [c.turn_advantages for c in credits], settings
    )
    rewards = [episode.training_support for episode in episodes]
    samples = list(whole_episodes(episodes))
    (theirs,) = trl_gradients(samples, rewards, settings, tmp_path, num_generations=GROUP)
    # TRL divides by the sample standard deviation plus 1e-4, and we by the population's plus 1e-6.
    assert relative_error(ours, theirs * (GROUP / (GROUP - 1)) ** 0.5) < 2e-3


def test_token_aggregation_in_both_epochs(batch, settings, tmp_path):
    episodes, credits = batch
    settings = settings.model_copy(update={"aggregation": "token"})
    _, ours, report = run_update(
        random_model(), episodes, [c.turn_advantages for c in credits], settings
    )
    theirs = trl_gradients(
        list(whole_episodes(episodes)),
        [float(credit.advantage) for credit in credits],
        settings,
        tmp_path,
        num_generations=GROUP,
        scale_rewards="none",
    )
    assert report.clipped_shares[1] > 0.05
    errors = [relative_error(*pair) for pair in zip(ours, theirs, strict=True)]
    assert errors == pytest.approx([0, 0], abs=1e-4)


def test_turn_aggregation_is_trl_with_each_turn_as_a_sample(batch, settings, tmp_path):
    episodes, credits = batch
    _, ours, _ = run_update(
        random_model(), episodes, [c.turn_advantages for c in credits], settings
    )
    samples = [
        (before, list(turn.sampled_ids), [1] * len(turn.sampled_ids))
        for episode in episodes
        for before, turn in turns_in_context(episode)
    ]
    theirs = trl_gradients(
        samples,
        [0.0] * len(samples),
        settings,
        tmp_path,
        advantages=[float(value) for credit in credits for value in credit.turn_advantages],
        num_generations=len(samples),
        loss_type="grpo",
    )
    turns_per_episode = len(samples) / len(episodes)
    errors = [relative_error(a, b * turns_per_episode) for a, b in zip(ours, theirs, strict=True)]
    assert errors == pytest.approx([0, 0], abs=1e-3)
