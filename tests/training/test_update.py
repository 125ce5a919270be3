import numpy as np
import pytest
import torch
from gradients import TEMPERATURE, plain_kl, random_advantages, relative_error, run_update
from samples import VOCABULARY, chat, plain_logprobs, random_model, turns_in_context

from turncredit.errors import InputError
from turncredit.policies.loading import load_policy
from turncredit.training import logits
from turncredit.training.adapters import save_adapter, with_fresh_adapter
from turncredit.training.batch import build_batch
from turncredit.training.update import update

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def episodes():
    return chat(random_model())


@pytest.fixture
def settings(experiment):
    defaults = {"learning_rate": 1e-3, "gradient_clip": 1e9}
    return lambda **changes: experiment.update.model_copy(update=defaults | changes)


def length_of(episode):
    return sum(len(turn.context_ids) + len(turn.sampled_ids) for turn in episode.turns)


def logprobs_under(model, episodes):
    turns = [pair for episode in episodes for pair in turns_in_context(episode)]
    return [plain_logprobs(model, before, turn.sampled_ids, TEMPERATURE) for before, turn in turns]


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt2"])
def test_the_gradient_is_that_of_a_plain_loop_over_turns(architecture, settings):
    episodes = chat(random_model(architecture))
    advantages = random_advantages(episodes)
    # In training mode, GPT-2 has dropout, which the update must switch off.
    _, steps, report = run_update(
        random_model(architecture).train(), episodes, advantages, settings()
    )

    model = with_fresh_adapter(random_model(architecture), settings(), seed=1).eval()
    turns = zip(logprobs_under(model, episodes), np.concatenate(advantages), strict=True)
    loss = -sum(advantage * logprobs.mean() for logprobs, advantage in turns) / len(episodes)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    expected = torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, trained)])
    assert relative_error(steps[0], expected) < 1e-4
    assert report.gradient_norms[0] == pytest.approx(expected.norm().item(), rel=1e-4)
    assert report.sampler_gap_max < 1e-4  # so the ratio is 1 at temperature 0.7
    assert report.clipped_shares[0] == 0


@pytest.mark.parametrize("aggregation", ["turn", "token"])
@pytest.mark.parametrize("tokens", [1, 150])
def test_gradients_do_not_depend_on_the_micro_batch_size(episodes, settings, aggregation, tokens):
    advantages = random_advantages(episodes)
    split, whole = (
        settings(aggregation=aggregation, micro_batch_tokens=n) for n in (tokens, 10**6)
    )
    assert len(build_batch(episodes, advantages, split, CPU).micro_batches) > 2
    _, found, _ = run_update(random_model(), episodes, advantages, split)
    _, expected, _ = run_update(random_model(), episodes, advantages, whole)
    errors = [relative_error(*pair) for pair in zip(found, expected, strict=True)]
    assert errors == pytest.approx([0, 0], abs=1e-4)


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt2"])
def test_chunks_and_checkpoints_save_memory_and_change_no_gradient(
    architecture, settings, monkeypatch
):
    episodes = chat(random_model(architecture))
    advantages, held = random_advantages(episodes), []

    def run(**changes):
        held.append(0)

        def keep(tensor):
            held[-1] += tensor.numel()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            return run_update(random_model(architecture), episodes, advantages, settings(**changes))

    _, expected, plain = run()
    monkeypatch.setattr(logits, "LOGITS_PER_CHUNK", 7 * VOCABULARY)
    _, found, report = run(gradient_checkpointing=True)
    assert max(map(relative_error, found, expected)) < 1e-4
    assert report.kl == pytest.approx(plain.kl, rel=1e-3)
    assert held[1] < held[0] / 5


def test_logits_are_made_only_for_sampled_tokens(episodes, settings):
    base, rows = random_model(), []
    base.lm_head.register_forward_hook(lambda _, inputs, __: rows.append(inputs[0].shape[:-1]))
    run_update(base, episodes, random_advantages(episodes), settings(micro_batch_tokens=10**6))
    sampled = sum(len(turn.sampled_ids) for episode in episodes for turn in episode.turns)
    assert set(rows) == {(1, 2), (sampled,)}  # the first is the probe


def test_an_architecture_that_scales_its_logits_is_trained_on_them(settings):
    episodes = chat(random_model("granite", logits_scaling=4.0))
    base = random_model("granite", logits_scaling=4.0)
    *_, report = run_update(base, episodes, random_advantages(episodes), settings())
    assert report.sampler_gap_max < 1e-4


def test_bfloat16_trains_a_float32_adapter_in_the_same_direction(episodes, settings):
    advantages = random_advantages(episodes)
    _, exact, _ = run_update(random_model(), episodes, advantages, settings())
    chosen = settings(gradient_checkpointing=True)
    _, rough, report = run_update(random_model().bfloat16(), episodes, advantages, chosen)
    assert (rough[0].dtype, report.diverged) == (torch.float32, False)
    assert relative_error(rough[0], exact[0]) < 0.1


def test_tool_and_user_tokens_get_no_loss(episodes, settings):
    base, episode, gradients = random_model(), max(episodes, key=lambda e: len(e.turns)), []

    def watch(module, inputs, states):
        if states.requires_grad:
            states.register_hook(gradients.append)

    base.model.norm.register_forward_hook(watch)  # the last step before the logits
    run_update(base, [episode], random_advantages([episode]), settings())
    sampled = [
        by_agent
        for turn in episode.turns
        for by_agent in [False] * len(turn.context_ids) + [True] * len(turn.sampled_ids)
    ]
    assert len(gradients) == 2
    for gradient in gradients:
        assert gradient[0].any(dim=-1).tolist() == [*sampled[1:], False]


def test_the_report_gives_the_norm_before_clipping_and_the_kl_afterwards(episodes, settings):
    advantages = random_advantages(episodes)
    model, steps, report = run_update(
        random_model(), episodes, advantages, settings(gradient_clip=0.01)
    )
    assert min(report.gradient_norms) > 0.1
    assert [step.norm().item() for step in steps] == pytest.approx([0.01, 0.01], rel=1e-3)
    assert report.kl == pytest.approx(plain_kl(random_model(), model, episodes), rel=1e-3)


def test_the_gap_shows_a_sampler_at_another_temperature(settings):
    episodes = chat(random_model(), temperature=1.0)
    *_, report = run_update(random_model(), episodes, random_advantages(episodes), settings())
    assert report.sampler_gap_mean > 0.1


def test_arms_of_one_seed_start_from_one_adapter(settings):
    def initial(seed):
        base = random_model()
        torch.seed()
        return with_fresh_adapter(base, settings(), seed).state_dict()

    first, again, other = initial(1), initial(1), initial(2)
    lora = [name for name in first if "lora_A" in name]
    assert len(lora) == 2 * 7  # every linear layer of both blocks
    assert all(first[name].equal(again[name]) for name in lora)
    assert not any(first[name].equal(other[name]) for name in lora)


def test_constant_groups_make_a_finite_no_op(episodes, settings):
    zeros = [np.zeros(len(episode.turns)) for episode in episodes]
    *_, report = run_update(random_model(), episodes, zeros, settings())
    assert (report.gradient_norms, report.kl, report.diverged) == ([0, 0], 0, False)


@pytest.mark.parametrize("epochs", [1, 2])
def test_an_overdose_is_reported_as_diverged(episodes, settings, epochs):
    overdose = settings(learning_rate=1e30, epochs=epochs)
    *_, report = run_update(random_model(), episodes, random_advantages(episodes), overdose)
    assert (report.diverged, report.kl) == (True, None)


@pytest.mark.parametrize("overlong", ["exclude", "cut"])
def test_overlong_episodes_are_counted(episodes, settings, overlong):
    limit = sorted(map(length_of, episodes))[5]
    chosen = settings(max_tokens=limit, overlong=overlong, micro_batch_tokens=10**6)
    batch = build_batch(episodes, random_advantages(episodes), chosen, CPU)
    longer = sum(length_of(episode) > limit for episode in episodes)
    assert batch.overlong_episodes == longer > 0
    (whole,) = batch.micro_batches
    kept = len(episodes) - longer * (overlong == "exclude")
    assert whole.input_ids.shape == (kept, limit)
    assert (
        update(with_fresh_adapter(random_model(), chosen, 1), [whole], chosen, 0.7).sampler_gap_max
        < 1e-4
    )


@torch.no_grad()
def test_a_saved_adapter_loads_as_the_trained_policy(episodes, settings, tmp_path):
    random_model().save_pretrained(tmp_path / "base")
    with torch.enable_grad():
        model, *_ = run_update(random_model(), episodes, random_advantages(episodes), settings())
    save_adapter(model, tmp_path)
    trained = torch.cat(logprobs_under(model, episodes))
    loaded = torch.cat(
        logprobs_under(load_policy(tmp_path / "base", "cpu", "float32", tmp_path), episodes)
    )
    base = torch.cat(logprobs_under(load_policy(tmp_path / "base", "cpu", "float32"), episodes))
    assert (loaded - trained).abs().max() < 1e-4 < 0.1 < (base - trained).abs().max()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(settings):
    episodes = chat(random_model().cuda())
    advantages = random_advantages(episodes)
    _, on_cuda, report = run_update(random_model().cuda(), episodes, advantages, settings())
    _, on_cpu, _ = run_update(random_model(), episodes, advantages, settings())
    assert report.sampler_gap_max < 1e-3
    assert relative_error(on_cuda[0].cpu(), on_cpu[0]) < 1e-3


def test_asking_for_a_missing_gpu_is_one_message(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        load_policy(tmp_path, "cuda", "float32")
