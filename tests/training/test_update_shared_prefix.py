"""The update that shares prefixes, against a loop that gives each episode a whole pass."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from gradients import plain_update, random_advantages, relative_error, run_update, with_adapter
from samples import VOCABULARY, chat, random_model

from turncredit.training import prefix_attention
from turncredit.training.adapters import save_adapter
from turncredit.training.batch import build_batch

PREFIX = 40


@pytest.fixture(autouse=True)
def short_prefixes_are_shared(monkeypatch):
    monkeypatch.setattr("turncredit.training.batch.MIN_PREFIX_TOKENS", PREFIX)


@pytest.fixture
def settings(experiment):
    # Large enough that the second epoch tests the ratio clip and the KL term too.
    strong = {"learning_rate": 1e-3, "kl_coefficient": 0.1, "gradient_clip": 1e9}
    return lambda **changes: experiment.update.model_copy(update=strong | changes)


@pytest.fixture(scope="module")
def episodes():
    """Three with one prefix, two with another, and one with none."""
    chats = chat(random_model(), tasks=6, replicates=1, max_turns=3)
    return list(map(with_prefix, chats[:5], [0, 1, 0, 1, 0])) + chats[5:]


def with_prefix(episode, seed):
    prefix = tuple(np.random.default_rng(seed).integers(VOCABULARY, size=PREFIX).tolist())
    first, *later = episode.turns
    return replace(episode, turns=(replace(first, context_ids=prefix + first.context_ids), *later))


def check_against_plain(make_model, episodes, settings, adapter=None):
    """Returns how many times the first episode's prefix went into our model."""
    base, inputs, advantages = make_model(), [], random_advantages(episodes)
    base.get_input_embeddings().register_forward_pre_hook(lambda _, ids: inputs.extend(ids[0]))
    _, found, report = run_update(base, episodes, advantages, settings, adapter)

    plain = with_adapter(make_model(), settings, adapter)
    expected, kl = plain_update(plain, make_model(), episodes, advantages, settings, follow=found)
    # Tensor by tensor, since the down projections hold only a hundredth of the whole norm.
    sizes = [weights.numel() for weights in plain.parameters() if weights.requires_grad]
    assert len(found) == 2
    assert all(gradient.any() for gradient in expected[1].split(sizes))
    for ours, theirs in zip(
        *(torch.cat(g).split(sizes * 2) for g in (found, expected)), strict=True
    ):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()
    assert report.kl == pytest.approx(kl, rel=1e-3)
    prefix = list(episodes[0].turns[0].context_ids[:PREFIX])
    return sum(ids[:PREFIX].tolist() == prefix for ids in inputs)


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
def test_a_prefix_passes_once_an_epoch_and_once_for_the_kl(
    episodes, settings, architecture, checkpointing
):
    chosen = settings(gradient_checkpointing=checkpointing)
    assert check_against_plain(lambda: random_model(architecture), episodes, chosen) == 3


@pytest.mark.parametrize("checkpointing", [False, True])
def test_the_attention_that_cuda_takes(episodes, settings, checkpointing, monkeypatch):
    monkeypatch.setattr(prefix_attention, "merged_attention", prefix_attention.joined_attention)
    chosen = settings(gradient_checkpointing=checkpointing)
    assert check_against_plain(lambda: random_model("qwen3"), episodes, chosen) == 3


@pytest.mark.parametrize("scaling", ["llama3", "yarn"])
def test_scaled_rotary_positions_share_a_prefix(episodes, settings, scaling):
    rotary = {"rope_type": scaling, "factor": 8.0, "original_max_position_embeddings": 256}
    rotary |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0} if scaling == "llama3" else {}
    passes = check_against_plain(lambda: random_model(rope_parameters=rotary), episodes, settings())
    assert passes == 3


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("qwen3", {"use_sliding_window": True, "sliding_window": 16, "max_window_layers": 1}),
        ("gemma2", {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}),
    ],
)
def test_other_architectures_take_whole_episodes(episodes, settings, architecture, config):
    passes = check_against_plain(lambda: random_model(architecture, **config), episodes, settings())
    assert passes == 3 * 3


def test_a_trained_adapter_continues_with_the_base_as_its_reference(episodes, settings, tmp_path):
    trained, *_ = run_update(random_model(), episodes, random_advantages(episodes), settings())
    save_adapter(trained, tmp_path)
    assert check_against_plain(random_model, episodes, settings(), tmp_path) == 4


@pytest.mark.parametrize("copies", [1, 3])
def test_a_batch_of_one_episode_or_of_its_copies(episodes, settings, copies):
    assert (
        check_against_plain(random_model, episodes[:1] * copies, settings()) == 3 + 1
    )  # KL's floor


def test_a_cut_keeps_only_what_was_sampled_before_it(episodes, settings):
    def after_cut(limit):
        chosen = settings(max_tokens=limit, overlong="cut")
        return build_batch(episodes, random_advantages(episodes), chosen, torch.device("cpu"))

    (unprefixed,) = after_cut(PREFIX - 1).micro_batches
    assert (len(unprefixed.input_ids), unprefixed.prefix) == (1, ())

    first = episodes[0].turns[0]
    chosen = settings(max_tokens=len(first.context_ids) + 1, overlong="cut")
    one_token = replace(first, sampled_ids=first.sampled_ids[:1], logprobs=first.logprobs[:1])
    advantages = random_advantages(episodes[:1])
    _, found, _ = run_update(random_model(), episodes[:1] * 2, advantages * 2, chosen)
    by_hand = [replace(episodes[0], turns=(one_token,))]
    _, expected, _ = run_update(random_model(), by_hand, [advantages[0][:1]], settings())
    assert max(map(relative_error, found, expected)) < 1e-4


@pytest.mark.parametrize("attention", ["merged_attention", "joined_attention"])
def test_bfloat16_trains_in_the_same_direction(episodes, settings, attention, monkeypatch):
    advantages, chosen = random_advantages(episodes), settings(gradient_checkpointing=True)
    _, exact, _ = run_update(random_model(), episodes, advantages, chosen)
    monkeypatch.setattr(prefix_attention, "merged_attention", getattr(prefix_attention, attention))
    _, rough, _ = run_update(random_model().bfloat16(), episodes, advantages, chosen)
    assert relative_error(rough[0], exact[0]) < 0.1


def test_an_update_repeats_bit_for_bit(episodes, settings):
    (_, first, report), (_, second, again) = (
        run_update(random_model(), episodes, random_advantages(episodes), settings()) for _ in "12"
    )
    assert all(map(torch.equal, first, second))
    assert report == again


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.1)])
def test_cuda_agrees_with_the_cpu(episodes, settings, dtype, tolerance):
    advantages, chosen = random_advantages(episodes), settings(gradient_checkpointing=True)
    _, on_cuda, _ = run_update(random_model().to("cuda", dtype), episodes, advantages, chosen)
    _, on_cpu, _ = run_update(random_model(), episodes, advantages, chosen)
    assert relative_error(on_cuda[0].cpu(), on_cpu[0]) < tolerance
