"""The torch engine on long prompts that episodes share, against plain uncached passes."""

import weakref

import numpy as np
import pytest
import torch
from samples import STOP_IDS, VOCABULARY, Chatter, in_order, random_model, turns_in_context

from turncredit.policies import onednn, tree_attention, tree_reader
from turncredit.policies.interface import Context, Prompt
from turncredit.policies.noise import gumbel_noise
from turncredit.policies.prefix_tree import Block
from turncredit.policies.rollout import play, roll_out, roll_out_in_groups
from turncredit.policies.torch_engine import TorchEngine, TorchSampler
from turncredit.policies.tree_attention import attend as plainly
from turncredit.seeding import seed_from
from turncredit.settings.sampling import SamplingSettings

TEMPERATURE = 0.7
LIMITS = SamplingSettings(
    temperature=TEMPERATURE,
    max_turns=8,
    max_turn_tokens=6,
    max_episode_tokens=400,
    batch_episodes=1,
)


def text(first, length):
    """Texts with different `first` tokens have no start in common."""
    return (first, *np.random.default_rng(first).integers(6, VOCABULARY, length - 1).tolist())


POLICY, OTHER_POLICY, TOOLS, OTHER_TOOLS = text(6, 140), text(7, 130), text(8, 40), text(9, 50)
OPENINGS = [
    POLICY + TOOLS + text(10, 5),
    OTHER_POLICY,
    POLICY + OTHER_TOOLS,
    POLICY + TOOLS + text(11, 40),
    POLICY[:90] + text(12, 3),  # splits a block that is already shared
    text(13, 1),
]


class Briefed(Chatter):
    def __init__(self, opening):
        super().__init__(0)
        self._opening = opening

    def next_context(self, message, calls, transcript):
        if message is None:
            return Context(self._opening, "")
        return (yield from super().next_context(message, calls, transcript))


def plays(openings=OPENINGS, replicates=2):
    return [
        ((t, r), play(Chatter(t), Briefed(opening), LIMITS, task_id=str(t), seed=1, replicate=r))
        for t, opening in enumerate(openings)
        for r in range(replicates)
    ]


def engine_on(model, slots):
    return TorchEngine({"base": TorchSampler(model, TEMPERATURE, STOP_IDS, slots)})


def sample(model, slots, *arguments):
    return in_order(roll_out(engine_on(model, slots), plays(*arguments), slots))


def tokens_fed_to(model):
    fed = []
    model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: fed.append(ids[0].numel())
    )
    return fed


@torch.no_grad()
def turns_with_plain_logprobs(model, episode):
    turns = list(turns_in_context(episode))
    logits = model(torch.tensor([[*turns[-1][0], *turns[-1][1].sampled_ids]])).logits[0].float()
    for before, turn in turns:
        rows = logits[len(before) - 1 :][: len(turn.sampled_ids)]
        yield turn, (rows / TEMPERATURE).log_softmax(-1).numpy()


def assert_plain(model, episodes):
    for episode in episodes:
        for index, (turn, logprobs) in enumerate(turns_with_plain_logprobs(model, episode)):
            seed = seed_from("turn", episode.seed, episode.task_id, episode.replicate, index)
            for position, token in enumerate(turn.sampled_ids):
                noise = gumbel_noise([seed], position, VOCABULARY)[0]
                assert token == np.argmax(logprobs[position] + noise)
                assert turn.logprobs[position] == pytest.approx(logprobs[position, token], abs=1e-4)


@pytest.mark.parametrize("slots", [2, 7])
@pytest.mark.parametrize("architecture", [*tree_reader.ARCHITECTURES, "gpt2"])
def test_shared_prefixes_and_refills_change_no_sample(architecture, slots, monkeypatch):
    monkeypatch.setattr(tree_reader, "_TOKENS_A_PASS", 64)
    model = random_model(architecture)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):  # they start at zero
            weight.data.normal_(std=0.2)
    assert_plain(model, sample(model, slots))


def test_bfloat16_is_as_close_to_float32_as_a_plain_pass_is():
    exact, rounded = random_model("qwen3"), random_model("qwen3").bfloat16()
    episodes = sample(rounded, 5)

    def plain(model):
        turns = (pair for episode in episodes for pair in turns_with_plain_logprobs(model, episode))
        return np.concatenate([rows[range(len(rows)), turn.sampled_ids] for turn, rows in turns])

    ours = np.concatenate([turn.logprobs for episode in episodes for turn in episode.turns])
    assert np.abs(ours - plain(exact)).mean() < 1.5 * np.abs(plain(rounded) - plain(exact)).mean()


@pytest.mark.parametrize(("architecture", "slots"), [("llama", 1), ("qwen3", 3), ("gpt_neox", 8)])
def test_a_prefix_is_computed_once(architecture, slots):
    model = random_model(architecture)
    fed = tokens_fed_to(model)
    episodes = sample(model, slots, [POLICY + TOOLS, POLICY + OTHER_TOOLS], 4)
    after_opening = sum(
        sum(len(t.context_ids) + len(t.sampled_ids) for t in e.turns) - len(e.turns[0].context_ids)
        for e in episodes
    )
    # An episode reads its opening's last token itself, and never its own last token.
    unshared = len(POLICY) + len(TOOLS[:-1]) + len(OTHER_TOOLS[:-1]) + after_opening
    assert sum(fed) == unshared if slots == 1 else sum(fed) <= unshared


@pytest.mark.parametrize("temperature", [1e-6, 0.1])
def test_episodes_are_computed_as_one_until_they_part(temperature):
    def sampled(slots):
        fed = tokens_fed_to(model := random_model())
        engine = TorchEngine({"base": TorchSampler(model, temperature, STOP_IDS, slots)})
        episodes = in_order(roll_out(engine, plays([POLICY], 8), slots))
        turns = [[turn.context_ids + turn.sampled_ids for turn in e.turns] for e in episodes]
        return [sum(own, ()) for own in turns], sum(fed)

    (together, fed), (alone, _) = sampled(8), sampled(1)
    assert together == alone
    assert (len(set(together)) == 1) == (temperature < 0.1)
    assert fed <= len({tokens[:end] for tokens in together for end in range(1, len(tokens))}) * 1.1


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_packed_weights_change_no_sample_and_leave_the_model_as_it_was(monkeypatch):
    monkeypatch.setattr(onednn, "FEWEST_WEIGHTS", 0)
    model = random_model("qwen2")
    model.model.layers[0].self_attn.v_proj.bias.data.normal_(std=0.2)
    episodes = sample(model, 7)
    assert not any("forward" in vars(layer) for layer in model.modules())
    assert_plain(model, episodes)


def test_a_prefix_is_attended_to_once_for_the_whole_batch(monkeypatch):
    calls = []

    def attend(queries, keys, *rest):
        calls.append((queries.shape[1], keys.shape[1]))
        return plainly(queries, keys, *rest)

    monkeypatch.setattr(tree_attention, "attend", attend)
    prompts = {slot: Prompt((*POLICY, slot), 3, slot) for slot in range(7)}
    TorchSampler(random_model(), TEMPERATURE, (), 7).sample(prompts)
    assert [queries for queries, keys in calls if 3 < keys > queries] == [7] * 3 * 2  # two layers


def test_the_batch_stays_full_while_episodes_wait():
    model, rows = random_model(), []
    model.lm_head.register_forward_hook(lambda _, __, logits: rows.append(logits.shape[1]))
    sample(model, 3, [text(first, 130) for first in range(6, 18)], 1)
    steps = [count for count in rows if count]
    assert steps == sorted(steps, reverse=True)
    assert steps.count(3) > len(steps) / 2


def test_a_prefix_is_freed_with_its_last_episode(monkeypatch):
    alive, store = weakref.WeakSet(), Block.store
    monkeypatch.setattr(Block, "store", lambda b, *new: (alive.update(b.path()), store(b, *new)))
    engine = engine_on(random_model(), 2)
    list(roll_out(engine, plays([text(first, 130) for first in range(6, 12)]), 2))
    assert 3 <= len(alive) <= 4  # two leaves, and what they hang from


def test_a_run_that_resumes_after_a_group_gives_the_same_bits():
    model = random_model()
    # Later groups would find the first one's blocks, cut at other places.
    openings = [OPENINGS[index] for index in (0, 2, 3, 0, 2, 3)]
    first, *rest = roll_out_in_groups(engine_on(model, 2), plays(openings), 2, size=4)
    assert sorted(first) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert list(roll_out_in_groups(engine_on(model, 2), plays(openings)[4:], 2, size=4)) == rest
