"""One batch and one scheme file, as the workflow credits them and as a trainer is given them."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from datasets import Dataset
from peft import LoraConfig
from samples import call, episode_with
from trl import GRPOConfig

from turncredit.credit.assign import CreditRule
from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.integrations.trl import TurnCreditTrainer
from turncredit.stages.context import StageContext
from turncredit.stages.credit import CreditSettings, credit
from turncredit.user_code import read_sources

GROUP, OPTIONS = 4, {"bonus": 0.3}
# It reads the turn scores, the calls and an option, and finds no turn in some episodes.
SCHEME = """
from turncredit.credit import split

def credit(group, bonus=0):
    return [
        split(a, e.progress_deltas + [bonus * sum(c.write for c in t.calls) for t in e.turns])
        for e, a in zip(group.episodes, group.advantages)
    ]
"""


def random_episodes(tasks=3):
    """Episodes of 2 to 6 turns of unequal lengths. A group's first has no write or progress."""
    rng, episodes = np.random.default_rng(0), []

    def tokens():
        return tuple(rng.integers(6, 24, rng.integers(1, 5)).tolist())

    for index in range(tasks * GROUP):
        active = bool(index % GROUP)
        gains = rng.integers(0, 3, rng.integers(2, 7)) / 16 * active
        episode = episode_with(
            gains.cumsum().tolist(), task=str(index // GROUP), replicate=index % GROUP
        )
        turns = []
        for turn in episode.turns:
            calls = [call("f", write=active and rng.random() < 0.5) for _ in range(rng.integers(3))]
            said = tokens()
            ids = {"context_ids": tokens(), "sampled_ids": said, "logprobs": (0.0,) * len(said)}
            turns.append(replace(turn, calls=tuple(calls), **ids))
        episodes.append(replace(episode, turns=tuple(turns)))
    return episodes


EPISODES = random_episodes()


def as_rollout(episode):
    """The prompt, the response with its mask, the reward, and what is known of the turns."""
    ids, mask = [], []
    for turn in episode.turns:
        ids += [*turn.context_ids, *turn.sampled_ids]
        mask += [0] * len(turn.context_ids) + [1] * len(turn.sampled_ids)
    start = mask.index(1)
    return {
        "task": episode.task_id,
        "prompt_ids": ids[:start],
        "completion_ids": ids[start:],
        "env_mask": mask[start:],
        "reward": episode.training_support,
        "turn_scores": episode.progress_deltas.tolist(),
        "calls": [[asdict(made) for made in turn.calls] for turn in episode.turns],
    }


def workflow_credit(scheme, folder, options=OPTIONS, controls=(), track="turn_rewards"):
    """Each episode's turn advantages, as the workflow's credit stage stores them."""
    write_episodes(EPISODES, folder / EPISODES_FILE)
    rule = CreditRule("support", str(scheme), "spread", controls, options, track)
    sources = read_sources(str(scheme)).digests if isinstance(scheme, Path) else {}
    settings = CreditSettings(rule=rule, seed=1, sources=sources)
    credit(settings, StageContext({"rollouts": folder}, folder), folder)
    return [stored.turn_advantages for stored in read_credit(folder / CREDIT_FILE)]


def turn_totals(per_token, episode):
    """The sum over each turn's tokens of a row that starts at the episode's first sampled token."""
    totals, end = [], -len(episode.turns[0].context_ids)
    for turn in episode.turns:
        end += len(turn.context_ids) + len(turn.sampled_ids)
        totals.append(sum(per_token[end - len(turn.sampled_ids) : end]))
    return np.array(totals)


def assert_shuffled(shuffled, original):
    """Each episode has its own values, and a good share of the episodes have them elsewhere."""
    pairs = list(zip(shuffled, original, strict=True))
    for found, values in pairs:
        np.testing.assert_allclose(sorted(found), sorted(values), atol=1e-5)
    assert sum(not np.allclose(found, values, atol=1e-5) for found, values in pairs) >= 3


def trl_trainer(model, folder, fields=("turn_scores", "calls"), config=(), processes=1, **credit):
    """A trainer for one step, whose rollouts are the batch's episodes."""

    def roll_out(prompts, trainer):
        first = trainer.accelerator.process_index * len(prompts)
        rollouts = list(map(as_rollout, EPISODES[first : first + len(prompts)]))
        names = ("prompt_ids", "completion_ids", "env_mask", "reward", *fields)
        return {name: [rollout[name] for rollout in rollouts] for name in names} | {
            "logprobs": None
        }

    def recorded(reward, **_):
        return reward

    settings = {
        "num_generations": GROUP,
        "per_device_train_batch_size": 3,
        "gradient_accumulation_steps": len(EPISODES) // 3 // processes,
        "max_steps": 1,
        "max_grad_norm": 1e9,
        "gradient_checkpointing": False,
        "bf16": False,
        "use_cpu": True,
        "save_strategy": "no",
        "report_to": "none",
    }
    return TurnCreditTrainer(
        model=str(model),
        train_dataset=Dataset.from_dict({"prompt": ["a", "b", "c"]}),
        rollout_func=roll_out,
        reward_funcs=recorded,
        peft_config=LoraConfig(target_modules="all-linear"),
        args=GRPOConfig(str(folder), **settings | dict(config)),
        **credit,
    )


def trl_advantages(trainer):
    """Train, and return each step's advantages, of shape (episodes, tokens), in order."""
    generate, batches = trainer._generate_and_score_completions, []

    def recording(inputs):
        batches.append(generate(inputs))
        return batches[-1]

    trainer._generate_and_score_completions = recording
    trainer.train()
    return [batch["advantages"].numpy() for batch in batches]


def unscaled(per_token):
    """Undo the documented scaling for a loss that takes its mean over all the batch's tokens."""
    mean_length = np.mean([sum(as_rollout(episode)["env_mask"]) for episode in EPISODES])
    return [turn_totals(row, e) / mean_length for row, e in zip(per_token, EPISODES, strict=True)]
