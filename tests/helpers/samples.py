"""Small episodes and models for tests."""

import json

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from turncredit.benchmarks.interface import Grade
from turncredit.episodes.record import Call, Episode, Stop, Turn
from turncredit.policies.interface import Context, Message
from turncredit.policies.rollout import play, roll_out
from turncredit.policies.torch_engine import TorchEngine, TorchSampler
from turncredit.settings.sampling import SamplingSettings

VOCABULARY = 24
STOP_IDS = range(6)


def call(name, arguments=None, result="", *, write=False, error=False):
    text = result if isinstance(result, str) else json.dumps(result)
    return Call(name, json.dumps(arguments or {}), text, error, write)


def episode_with(progress, *, task="task", replicate=0, seed=1):
    """An episode whose training support after each turn is `progress`."""
    final = progress[-1] if progress else 0.0
    turns = tuple(Turn((), value, "") for value in progress)
    return Episode(
        task, seed, replicate, turns, Stop.FINISHED, final == 1, final == 1, final, final
    )


def random_model(architecture="llama", seed=0, **settings):
    torch.manual_seed(seed)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    if architecture != "gpt2":
        shape |= {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
    tokens = {"vocab_size": VOCABULARY, "bos_token_id": None, "eos_token_id": 0}
    config = AutoConfig.for_model(
        architecture, initializer_range=0.2, **shape, **tokens, **settings
    )
    return AutoModelForCausalLM.from_config(config).eval()


class Chatter:
    """A dialogue and an environment in which each reply depends on what the agent said."""

    exhausted, execute = False, None  # it has no tools

    def __init__(self, task):
        self._task, self._turns = task, 0

    def parse(self, token_ids):
        return Message(" ".join(map(str, token_ids)))

    def hear(self, speech, hands_over):
        self._turns += 1

    def end_turn(self):
        return ""

    def next_context(self, message, calls, transcript):
        yield from ()
        if message is None:
            return Context(tuple(range(6, 9 + self._task % 5)), "")
        if message.text.split()[-1] == "0":
            return Stop.FINISHED
        total = sum(map(int, message.text.split()))
        return Context((6 + total % 18,) * (1 + total % 7), "")

    def grade(self, finished):
        return Grade(finished, finished, float(finished), float(finished), (0.0,) * self._turns)


def chat(model, *, tasks=3, replicates=4, temperature=0.7, seed=1, slots=64, engine=None, **limits):
    """Ragged multi-turn episodes, sampled by the real engine and rollout loop."""
    limits = {"max_turns": 5, "max_turn_tokens": 6, "max_episode_tokens": 200} | limits
    settings = SamplingSettings(temperature=temperature, batch_episodes=slots, **limits)
    plays = (
        ((t, r), play(Chatter(t), Chatter(t), settings, task_id=f"task{t}", seed=seed, replicate=r))
        for t in range(tasks)
        for r in range(replicates)
    )
    engine = engine or TorchEngine({"base": TorchSampler(model, temperature, STOP_IDS, slots)})
    return in_order(roll_out(engine, plays, slots))


def in_order(batches):
    ended = {name: episode for batch in batches for name, episode in batch.items()}
    return [ended[name] for name in sorted(ended)]


def turns_in_context(episode):
    """Each turn, with all the tokens before its first sampled one."""
    before = []
    for turn in episode.turns:
        before = [*before, *turn.context_ids]
        yield before, turn
        before = [*before, *turn.sampled_ids]


def plain_logprobs(model, before, sampled, temperature):
    """One uncached, unbatched pass."""
    logits = model(input_ids=torch.tensor([[*before, *sampled]])).logits[0, len(before) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(sampled)), list(sampled)]
