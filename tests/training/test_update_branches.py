"""The update that computes a task's episodes once until they part, against a plain loop."""

import numpy as np
import pytest
import torch
from gradients import plain_update, random_advantages, run_update, with_adapter
from samples import chat, random_model, turns_in_context

from turncredit.policies import onednn


@pytest.fixture
def settings(experiment):
    # Large enough that the second epoch tests the ratio clip and the KL term too.
    strong = {"learning_rate": 1e-3, "kl_coefficient": 0.1, "gradient_clip": 1e9}
    strong["share_branches"] = True
    return lambda **changes: experiment.update.model_copy(update=strong | changes)


@pytest.fixture(scope="module")
def episodes():
    """At so low a temperature, a task's episodes part late, or never."""
    return chat(random_model(), tasks=2, replicates=6, max_turns=3, temperature=0.1)


def tokens_of(episode):
    *_, (before, last) = turns_in_context(episode)
    return (*before, *last.sampled_ids)


def passes_checked_against_plain(make_model, episodes, advantages, settings):
    """For each of our passes, its number of tokens and whether it kept a graph."""
    base, passes = make_model(), []
    base.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: passes.append((ids[0].numel(), torch.is_grad_enabled()))
    )
    _, found, report = run_update(base, episodes, advantages, settings)
    plain = with_adapter(make_model(), settings, None)
    expected, kl = plain_update(plain, make_model(), episodes, advantages, settings, follow=found)
    sizes = [weights.numel() for weights in plain.parameters() if weights.requires_grad] * 2
    for ours, theirs in zip(*(torch.cat(g).split(sizes) for g in (found, expected)), strict=True):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()
    assert report.kl == pytest.approx(kl, rel=1e-3)
    return passes[2:-1]  # the first two probe the model's head, and the last the KL's floor


@pytest.mark.parametrize(("architecture", "checkpointing"), [("llama", False), ("qwen3", True)])
def test_each_distinct_prefix_passes_once(episodes, settings, architecture, checkpointing):
    passes = passes_checked_against_plain(
        lambda: random_model(architecture),
        episodes,
        random_advantages(episodes),
        settings(gradient_checkpointing=checkpointing),
    )
    prefixes = {
        (episode.task_id, tokens_of(episode)[: end + 1])
        for episode in episodes
        for end in range(len(tokens_of(episode)))
    }
    assert len(set(map(tokens_of, episodes))) > 4
    assert len(prefixes) < 0.8 * sum(len(tokens_of(episode)) for episode in episodes)
    assert sum(tokens for tokens, _ in passes) == 3 * len(prefixes)  # two epochs, and the KL


def test_a_task_that_overflows_a_micro_batch_is_cut(episodes, settings):
    limit = max(len(tokens_of(episode)) for episode in episodes)
    chosen, advantages = settings(micro_batch_tokens=limit), random_advantages(episodes)
    passes = passes_checked_against_plain(random_model, episodes, advantages, chosen)
    assert len(passes) > 3 * 2
    assert max(passes)[0] <= limit


def test_a_model_whose_attention_we_do_not_know_takes_whole_episodes(episodes, settings):
    passes_checked_against_plain(
        lambda: random_model("gemma2", attn_logit_softcapping=0.5),
        episodes,
        random_advantages(episodes),
        settings(),
    )


@pytest.mark.parametrize(("kl_coefficient", "graphs"), [(0.1, [1, 0, 1, 1]), (0, [1, 0, 1, 0])])
def test_no_advantage_needs_no_backward_pass_but_for_the_penalty(
    episodes, settings, kl_coefficient, graphs
):
    first = min(episodes, key=tokens_of).task_id
    advantages = [
        own if episode.task_id == first else np.zeros_like(own)
        for episode, own in zip(episodes, random_advantages(episodes), strict=True)
    ]
    chosen = settings(kl_coefficient=kl_coefficient)
    passes = passes_checked_against_plain(random_model, episodes, advantages, chosen)
    assert [has_graph for _, has_graph in passes] == [*graphs, 0, 0]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_onednn_gives_the_same_gradients(episodes, settings, monkeypatch):
    monkeypatch.setattr(onednn, "FEWEST_WEIGHTS", 0)

    def with_biases():
        model = random_model("qwen2")
        for layer in model.model.layers:
            layer.self_attn.v_proj.bias.data.normal_(std=0.2)
        assert onednn.suits(model.lm_head)
        return model

    passes_checked_against_plain(with_biases, episodes, random_advantages(episodes), settings())
