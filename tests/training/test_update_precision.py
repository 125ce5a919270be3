"""What 16 bits do to an update, against separate models in each precision."""

import json

import numpy as np
import pytest
import torch
from gradients import TEMPERATURE, plain_kl, random_advantages, relative_error, run_update
from peft import PeftModel
from samples import chat, plain_logprobs, random_model, turns_in_context

from turncredit.errors import InputError
from turncredit.policies.loading import load_policy
from turncredit.training import batch, rounding
from turncredit.training import update as updating
from turncredit.training.adapters import save_adapter
from turncredit.training.diagnostics import read_diagnostics, write_kept


def model_in(dtype, architecture="llama"):
    """With weights that every precision holds exactly, as a published model's are."""
    model = random_model(architecture)
    for weight in model.parameters():
        weight.data = weight.data.bfloat16().half().to(dtype)
    return model


@pytest.fixture(scope="module")
def episodes():
    return chat(model_in(torch.float32), tasks=4, replicates=6)


@pytest.fixture
def run(episodes, experiment):
    def run(base, advantages=None, **changes):
        settings = experiment.update.model_copy(update={"gradient_clip": 1e9} | changes)
        return run_update(base, episodes, advantages or random_advantages(episodes), settings)

    return run


@torch.no_grad()
def effect(adapter, dtype, episodes, architecture, plainly=False):
    """In float16 with the torch engine's own model, and otherwise with PEFT's."""
    base, logprobs = model_in(dtype, architecture), []
    adapted = PeftModel.from_pretrained(model_in(dtype, architecture), adapter)
    if dtype is torch.float16 and not plainly:
        base.save_pretrained(adapter / "base")
        adapted = load_policy(adapter / "base", "cpu", "float16", adapter)
    for model in (adapted, base):
        model.get_output_embeddings().register_forward_hook(lambda _, __, logits: logits.float())
        turns = (pair for episode in episodes for pair in turns_in_context(episode))
        logprobs.append(
            torch.cat([plain_logprobs(model, b, t.sampled_ids, TEMPERATURE) for b, t in turns])
        )
    return (logprobs[0] - logprobs[1]).double().numpy()


@pytest.mark.parametrize(
    ("dtype", "architecture", "rate", "low", "high"),
    [
        (torch.bfloat16, "llama", 2e-5, -0.3, 0.5),
        (torch.bfloat16, "qwen3", 3e-3, 0.9, 1.1),
        (torch.float16, "gpt_neox", 2e-4, 0.9, 1.1),
    ],
)
def test_the_share_kept_is_that_of_separate_models(
    run, episodes, tmp_path, monkeypatch, dtype, architecture, rate, low, high
):
    monkeypatch.setattr(batch, "MIN_PREFIX_TOKENS", 2 if architecture == "qwen3" else 256)
    model, _, report = run(model_in(dtype, architecture), learning_rate=rate)
    save_adapter(model, tmp_path)
    rounded, exact = (effect(tmp_path, t, episodes, architecture) for t in (dtype, torch.float32))
    (slope,), *_ = np.linalg.lstsq(exact[:, None], rounded)
    # The two ways of batching round differently, so each has noise of its own.
    error = np.linalg.norm(exact * (rounded - slope * exact)) / (exact @ exact)
    assert report.update_kept == pytest.approx(slope, abs=max(0.02, 3 * error))
    assert low < report.update_kept < high


def test_in_float16_one_rounding_keeps_the_update_that_peft_loses(run, episodes, tmp_path):
    model, *_ = run(model_in(torch.float16), learning_rate=1e-5)
    save_adapter(model, tmp_path)
    exact = effect(tmp_path, torch.float32, episodes, "llama")
    ours, pefts = (
        effect(tmp_path, torch.float16, episodes, "llama", plainly) @ exact / (exact @ exact)
        for plainly in (False, True)
    )
    assert pefts < 0.8 < 0.9 < ours < 1.1


def test_widening_gives_the_float32_model_and_changes_no_weight():
    narrow, tokens = model_in(torch.bfloat16, "qwen3"), torch.arange(20)[None]
    with torch.no_grad(), rounding.InFloat32():
        found = narrow(tokens).logits
    torch.testing.assert_close(found, model_in(torch.float32, "qwen3")(tokens).logits)
    assert {weight.dtype for weight in narrow.parameters()} == {torch.bfloat16}


def test_the_floor_is_the_kl_of_a_hundredth_of_the_adapter(run, episodes):
    model, _, report = run(model_in(torch.float32), learning_rate=1e-2, micro_batch_tokens=10**6)
    assert report.update_kept == 1
    for name, weight in model.named_parameters():
        weight.data *= 0.01 if "lora_B" in name else 1
    expected = plain_kl(model_in(torch.float32), model, episodes)
    assert report.kl_floor == pytest.approx(expected, rel=0.02)
    assert report.kl > 1000 * report.kl_floor


def test_float16_scales_the_loss_so_that_small_gradients_survive(run, episodes, monkeypatch):
    def error(size):
        advantages = [size * own for own in random_advantages(episodes)]
        exact, found = (run(model_in(t), advantages)[1][0] for t in (torch.float32, torch.float16))
        return relative_error(found, exact)

    assert max(error(1e-5), error(1e3)) < 0.02  # the second overflows at the first scale
    monkeypatch.setattr(updating, "_LOSS_SCALES", (1.0,))
    assert error(1e-5) > 0.2


@pytest.mark.parametrize("doing", ["sampling", "an update", "an idle update"])
def test_an_overflow_is_an_error_and_never_a_divergence(run, episodes, doing):
    model = model_in(torch.float16)
    model.model.layers[0].post_attention_layernorm.weight.data *= 3000
    zeros = [np.zeros(len(episode.turns)) for episode in episodes] * (doing == "an idle update")
    with pytest.raises(InputError, match=r"float16 has overflowed.* needs `precision: float32`"):
        chat(model) if doing == "sampling" else run(model, zeros)


def test_a_servers_share_replaces_the_trainers_and_earlier_reports_still_open(tmp_path):
    for version in (1, 2):
        report = {"format": f"training/{version}", "update_kept": 0.98}
        (tmp_path / "training.json").write_text(json.dumps(report))
        assert read_diagnostics(tmp_path, tmp_path / "evaluation") == {"update_kept": 0.98}
    write_kept(0.65, tmp_path / "evaluation")
    assert read_diagnostics(tmp_path, tmp_path / "evaluation") == {"update_kept": 0.65}


@pytest.mark.slow
def test_a_run_in_bfloat16_gets_no_verdict(rerun):
    assert {run["update_kept"] for run in rerun.table("training.csv")} == {"1"}
    settings = ["precision=bfloat16", "arms=[uniform, per_turn]", "update={learning_rate: 2.0e-6}"]
    settings += ["seeds=[1, 2]", "rollouts={tasks: 4}", "evaluation={tasks: 2}"]
    output = rerun.snakemake("results/table2.csv", settings=settings, cores=1)
    (row,) = (row for row in rerun.table("table2.csv") if row["id"] == "per_turn_vs_uniform")
    assert (row["verdict"], "ounding in" in row["reason"]) == ("inconclusive", True)
    assert output.logs.count(": loading ") == 6  # once a job: rollouts, 2 updates, 3 evaluations
