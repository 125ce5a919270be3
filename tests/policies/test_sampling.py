"""The torch engine and the rollout loop, against plain uncached passes."""

import numpy as np
import pytest
import torch
from samples import STOP_IDS, VOCABULARY, chat, random_model, turns_in_context
from scipy import stats

from turncredit.episodes.record import Stop
from turncredit.errors import InputError
from turncredit.policies.interface import Prompt
from turncredit.policies.noise import gumbel_argmax, gumbel_noise
from turncredit.policies.torch_engine import TorchSampler
from turncredit.seeding import seed_from


def tokens_of(episodes):
    return [[turn.sampled_ids for turn in episode.turns] for episode in episodes]


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt_neox", "gpt2"])
@torch.no_grad()
def test_the_engine_samples_what_a_plain_pass_samples(architecture):
    model = random_model(architecture)
    episodes = chat(model, tasks=4, slots=5, max_turns=20)
    # Slots are reused, and the cache has to grow.
    assert max(len(before) for e in episodes for before, _ in turns_in_context(e)) > 50
    for episode in episodes:
        token_ids = [t for turn in episode.turns for t in (*turn.context_ids, *turn.sampled_ids)]
        logprobs = (model(torch.tensor([token_ids])).logits[0] / 0.7).log_softmax(-1).numpy()
        for index, (before, turn) in enumerate(turns_in_context(episode)):
            seed = seed_from("turn", episode.seed, episode.task_id, episode.replicate, index)
            for position, token in enumerate(turn.sampled_ids):
                expected = logprobs[len(before) + position - 1]
                assert token == np.argmax(expected + gumbel_noise([seed], position, VOCABULARY)[0])
                assert turn.logprobs[position] == pytest.approx(expected[token], abs=1e-4)


def test_each_token_passes_through_the_model_once_and_twins_share_theirs():
    model, fed = random_model(), []
    model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: fed.append(ids[0].numel())
    )
    episodes = chat(model)
    # A prompt of the engine's, or a sampled token that it goes on from, with all before it.
    reads = {
        (*before, *turn.sampled_ids[:count]): 1 if count else len(turn.context_ids) + bool(index)
        for episode in episodes
        for index, (before, turn) in enumerate(turns_in_context(episode))
        for count in range(len(turn.sampled_ids))
    }
    total = sum(len(t.context_ids) + len(t.sampled_ids) for e in episodes for t in e.turns)
    assert sum(fed) == sum(reads.values()) < total - len(episodes)
    assert len(fed) < sum(len(t.sampled_ids) for e in episodes for t in e.turns) / 2


def test_an_episode_does_not_depend_on_its_batch():
    model = random_model()
    assert tokens_of(chat(model, tasks=2, slots=1)) == tokens_of(chat(model, tasks=5))[:8]


def test_nearly_equal_policies_sample_nearly_equal_episodes():
    model, nudged = random_model(), random_model()
    with torch.no_grad():
        nudged.lm_head.weight += 0.002 * torch.randn_like(nudged.lm_head.weight)

    def share_equal(first, second):
        return np.mean([a == b for a, b in zip(tokens_of(first), tokens_of(second), strict=True)])

    base = chat(model, tasks=10)
    assert share_equal(base, chat(nudged, tasks=10)) > 0.7
    assert share_equal(base, chat(model, tasks=10, seed=2)) < 0.1
    assert share_equal(base[0::4], base[1::4]) < 0.2


@torch.no_grad()
def test_tokens_follow_the_whole_distribution_whatever_the_models_defaults():
    model, draws = random_model(), 6000
    model.generation_config.update(do_sample=True, top_k=2, top_p=0.5, temperature=0.1)
    prompts = {slot: Prompt([7, 8], 1, seed_from(slot)) for slot in range(draws)}
    samples = TorchSampler(model, 1.5, STOP_IDS, draws).sample(prompts)
    counts = np.bincount([s.token_ids[0] for s in samples.values()], minlength=VOCABULARY)
    expected = (model(torch.tensor([[7, 8]])).logits[0, -1].double() / 1.5).softmax(-1) * draws
    assert stats.chisquare(counts, expected.numpy()).pvalue > 0.001


def test_noise_is_gumbel_and_fresh_at_each_position():
    seeds = [seed_from(index) for index in range(200)]
    first, second = (gumbel_noise(seeds, position, 50).ravel() for position in (0, 1))
    assert stats.kstest(first, "gumbel_r").pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.04
    assert not set(first) & set(second)


def test_a_large_vocabulary_draws_with_each_rows_own_seed_and_position():
    logprobs = np.random.default_rng(0).normal(size=(7, 12000)).astype(np.float32)
    seeds, positions = [seed_from(row) for row in range(7)], [3, 0, 0, 900, 1, 3, 2]
    expected = [
        np.argmax(row + gumbel_noise([seed], position, 12000)[0])
        for row, seed, position in zip(logprobs, seeds, positions, strict=True)
    ]
    assert gumbel_argmax(logprobs, seeds, positions) == expected


def test_limits_end_an_episode_and_say_so():
    episodes = chat(random_model(), tasks=10, max_turns=3, max_episode_tokens=22)
    assert {episode.stop for episode in episodes} == set(Stop) - {Stop.BENCHMARK_LIMIT}
    for episode in episodes:
        assert sum(len(t.context_ids) + len(t.sampled_ids) for t in episode.turns) <= 22
        assert episode.success == (episode.stop is Stop.FINISHED)


def test_a_sliding_window_is_refused():
    with pytest.raises(InputError, match="full attention"):
        TorchSampler(random_model("mistral", sliding_window=4), 1.0, STOP_IDS, 1)


@pytest.mark.parametrize("scaling", ["dynamic", "longrope"])
def test_positions_that_would_be_rescaled_are_refused(scaling):
    rotary, longest = {"rope_type": scaling, "factor": 4.0}, 16
    if scaling == "longrope":
        rotary |= {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
        rotary["original_max_position_embeddings"], longest = 16, 64
    model = random_model(rope_parameters=rotary, max_position_embeddings=longest)
    sampler = TorchSampler(model, 1.0, (), 1)
    assert len(sampler.sample({0: Prompt(range(10), 6, 0)})[0].token_ids) == 6
    with pytest.raises(InputError, match="past 16 tokens"):
        sampler.sample({0: Prompt(range(10), 7, 0)})


def test_a_broken_policy_is_an_error_and_not_a_score():
    model = random_model()
    model.lm_head.weight.data[3] = torch.nan
    with pytest.raises(FloatingPointError):
        chat(model)
