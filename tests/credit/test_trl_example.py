"""The TRL example trains the weighting that our verdicts test."""

import runpy
from dataclasses import replace
from itertools import groupby

import torch
from checkout import ROOT
from gradients import recorded_gradients, relative_error
from peft import PeftModel
from samples import episode_with

from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.policies.loading import load_policy
from turncredit.training.batch import build_batch
from turncredit.training.update import update


def as_episode(played, index):
    tokens = zip(played["completion_ids"], played["env_mask"], strict=True)
    runs = [tuple(token for token, _ in run) for _, run in groupby(tokens, lambda each: each[1])]
    runs[0] = (*played["prompt_ids"], *runs[0])
    episode = episode_with(played["progress"], task=str(index // 4), replicate=index % 4)
    turns = (
        replace(turn, context_ids=shown, sampled_ids=said, logprobs=(0.0,) * len(said))
        for turn, shown, said in zip(episode.turns, runs[::2], runs[1::2], strict=True)
    )
    return replace(episode, turns=tuple(turns))


def test_its_gradient_is_that_of_our_update(chat_folders, experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(ROOT / "examples/trl_trainer.py"))
    trainer, episodes = example["make_trainer"](str(chat_folders["prompted"]), steps=1), []
    trainer.args.max_grad_norm = 1e9
    trainer.model.save_pretrained("start")  # a copy would keep TRL's own `forward`
    base = load_policy(chat_folders["prompted"], "cpu", "float32")
    ours = PeftModel.from_pretrained(base, "start", is_trainable=True)

    def roll_out(prompts, trainer):
        played = []
        for index, prompt in enumerate(prompts):  # answers of unequal lengths tell the means apart
            example["play"].__globals__["TURN_TOKENS"] = 1 + index % 3
            played.append(example["play"](prompt, trainer.model, trainer.processing_class))
        episodes.extend(map(as_episode, played, range(len(played))))
        return {key: [episode[key] for episode in played] for key in played[0]}

    trainer.rollout_func = roll_out
    with recorded_gradients(trainer.model) as theirs:
        trainer.train()
    settings = experiment.update.model_copy(update={"epochs": 1, "gradient_clip": 1e9})
    credits = assign_credit(episodes, CreditRule("support", "per_turn", "spread"))
    advantages = [credit.turn_advantages for credit in credits]
    with recorded_gradients(ours) as steps:
        batch = build_batch(episodes, advantages, settings, torch.device("cpu"))
        update(ours, batch.micro_batches, settings, temperature=1.0)
    assert relative_error(theirs[0], steps[0]) < 1e-4
