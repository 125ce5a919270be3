"""SmolLM2's updates: what each precision keeps, and a short training run on each engine.

With -s it prints the docs' table.
"""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
from checkout import ROOT
from huggingface_hub import try_to_load_from_cache
from peft import PeftModel
from real_vllm import REAL_VLLM, needs_vllm
from transformers import AutoModelForCausalLM, AutoTokenizer
from whole_runs import run, run_settings
from wide_products import WideProducts

from turncredit.gpu_check.workload import SCALES, TEMPERATURE, episode_of
from turncredit.policies import loading, vllm_adapters
from turncredit.policies.fused_lora import fuse_lora
from turncredit.policies.vllm_adapters import ServedAdapters
from turncredit.policies.vllm_server import ServerSpec, start_server, stop_servers
from turncredit.results.flaws import flaws_of
from turncredit.settings.arms import Arm
from turncredit.settings.study import load_study
from turncredit.settings.vllm import served_rank
from turncredit.training.adapters import save_adapter
from turncredit.training.diagnostics import read_history
from turncredit.training.rounding import probe_of
from turncredit.training.update import update

pytestmark = pytest.mark.slow
REQUESTS = ("Move notes.txt into temp, and explain how.", "My order came broken. What can I do?")


@pytest.fixture(scope="module")
def folder():
    model = load_study(ROOT / "config", {"scale": "small"}).run.models["smollm2"]
    weights = try_to_load_from_cache(model.name, "model.safetensors", revision=model.revision)
    if not isinstance(weights, str):
        pytest.skip(f"{model.name} is not in the hub's cache")
    return weights.removesuffix("model.safetensors")


def load(folder, precision):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, precision))


@pytest.fixture(scope="module")
def turns(folder):
    """Four replies to each request, each with its prompt."""
    tokenizer, model, turns = AutoTokenizer.from_pretrained(folder), load(folder, "float32"), []
    torch.manual_seed(0)
    sampling = {"do_sample": True, "temperature": TEMPERATURE, "top_k": 0}
    sizes = {"min_new_tokens": 48, "max_new_tokens": 48, "num_return_sequences": 4}
    for request in REQUESTS:
        text = f"<|im_start|>user\n{request}<|im_end|>\n<|im_start|>assistant\n"
        prompt = tokenizer(text, return_tensors="pt")
        start = prompt.input_ids.shape[1]
        rows = model.generate(**prompt, **sampling, **sizes).tolist()
        turns += [(row[:start], row[start:]) for row in rows]
    return turns


@torch.no_grad()
def plain_effect(folder, adapter, precision, turns):
    """The change in each sampled token's log-probability, and the KL, by two separate models."""
    models = load(folder, precision), PeftModel.from_pretrained(load(folder, precision), adapter)
    if precision == "float16":
        fuse_lora(models[1])
    effects, divergences = [], []
    for prompt, sampled in turns:
        given = {"input_ids": torch.tensor([prompt + sampled[:-1]]), "logits_to_keep": len(sampled)}
        p, q = ((m(**given).logits[0].double() / TEMPERATURE).log_softmax(-1) for m in models)
        effects.append((q - p)[range(len(sampled)), sampled])
        divergences.append((p.exp() * (p - q)).sum(-1))
    return torch.cat(effects), torch.cat(divergences).mean().item()


def updated(folder, turns, precision, out, dose=1):
    """One update with gpu24's settings, whose adapter is saved in `out`."""
    usual = SCALES["gpu24"]
    own = {"gradient_checkpointing": False, "learning_rate": dose * usual.update.learning_rate}
    subject = replace(usual, device="cpu", update=replace(usual.update, **own))
    batches = subject.batch_of([episode_of([(*turn, ())]) for turn in turns], [1.0, -1.0] * 4)
    model = subject.adapted(load(folder, precision))
    report = update(model, batches, subject.update, TEMPERATURE)
    save_adapter(model, out)
    return model, batches, report


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "float32"])
def test_the_share_kept_at_the_papers_learning_rate(folder, turns, tmp_path, precision):
    with WideProducts():
        *_, report = updated(folder, turns, precision, tmp_path)
        plain = {p: plain_effect(folder, tmp_path, p, turns) for p in {precision, "float32"}}
    (rounded, kl), (exact, exact_kl) = plain[precision], plain["float32"]
    slope = (rounded @ exact / (exact @ exact)).item()
    # Rounding is noise, and another way of batching draws it afresh.
    error = ((exact * (rounded - slope * exact)).norm() / (exact @ exact)).item()
    print(
        f"\n{precision}: kept {report.update_kept:.3f} ({slope:.3f} ± {error:.3f} apart), "
        f"kl {report.kl:.2e} ({kl:.2e}; {exact_kl:.2e} in float32), floor {report.kl_floor:.1e}"
    )
    assert report.update_kept == pytest.approx(slope, abs=max(0.01, 3 * error))
    assert report.kl == pytest.approx(kl, rel=0.2)
    assert (report.update_kept < 0.9) == (precision == "bfloat16")


@torch.no_grad()
def plain_logprobs(model, passages):
    found = []
    for ids in map(torch.tensor, passages):
        logprobs = model(input_ids=ids[None]).logits[0, :-1].log_softmax(-1)
        found.append(logprobs[range(len(ids) - 1), ids[1:]])
    return torch.cat(found)


@needs_vllm
def test_vllm_keeps_the_update_at_three_doses_and_loses_it_without_the_dither(
    folder, turns, tmp_path, experiment, monkeypatch, request
):
    precision, probes = SCALES["gpu24"].precision, {}
    for dose in (0.5, 1, 2):
        (out := tmp_path / str(dose)).mkdir()
        with WideProducts():
            model, batches, _ = updated(folder, turns, precision, out, dose)
        passages, exact = probes[out] = probe_of(model, batches)
    # The probe's exact effect is that of plain PEFT in float32.
    adapted = PeftModel.from_pretrained(load(folder, "float32"), out)
    expected = plain_logprobs(adapted, passages) - plain_logprobs(load(folder, "float32"), passages)
    assert (torch.tensor(exact) - expected).norm() < 0.01 * expected.norm()

    request.addfinalizer(stop_servers)
    plan = ServerSpec(Path(folder), "cpu", precision, 256, 0.9, 2, served_rank(16, precision))
    settings = experiment.vllm.model_copy(update={"python": str(REAL_VLLM)})
    client, kept = start_server(plan, settings, tmp_path), {}
    for remedy in ("dither", "none"):
        if remedy == "none":
            monkeypatch.setattr(vllm_adapters, "DITHERED_PRECISION", None)
        served = ServedAdapters(client, Path(folder), precision, tmp_path / remedy)
        base = served.base(out)
        kept[remedy] = [served.share_kept(served.arm(a), base, *p) for a, p in probes.items()]
        print(f"\n{remedy}: at a half, one and two times the dose, vLLM keeps {kept[remedy]}")
    assert all(0.9 <= share <= 1.1 for share in kept["dither"])
    assert max(kept["none"]) < 0.9
    for remedy, shares in kept.items():
        flaws = [list(flaws_of("arm", [{"update_kept": share}], precision)) for share in shares]
        assert list(map(bool, flaws)) == [remedy == "none"] * 3
    assert served.precision() == precision


@pytest.mark.parametrize("engine", ["torch", pytest.param("vllm", marks=needs_vllm)])
def test_three_updates_load_the_model_once_and_sample_from_each_new_adapter(
    folder, bfcl_folder, tmp_path, monkeypatch, engine
):
    limits = {"max_turns": 2, "max_turn_tokens": 4, "max_episode_tokens": 512}
    overrides = {"engine": engine, "vllm": {"python": str(REAL_VLLM)}, "sampling": limits}
    overrides["evaluation"] = {"tasks": 2}
    study, loads = load_study(ROOT / "config", {"scale": "small", **overrides}), []
    monkeypatch.setattr(loading.log, "info", lambda *message: loads.append(message))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as in a job, and for the server too
    # Without its fine-tuning the model earns no reward, so this scheme makes up its own credit.
    scheme = "def credit(g): return [[(-1) ** e.replicate] * len(e.turns) for e in g.episodes]"
    Path("alternate.py").write_text(scheme)
    experiment, arm = study.beyond["curves"], Arm("support", "alternate.py")
    settings = run_settings(study, experiment, arm, 3, 3, group=2, learning_rate=2e-4)
    inputs = {"policy": Path(folder), "benchmark": bfcl_folder}
    history = read_history(run(settings, inputs, tmp_path, vllm=experiment.vllm.model_dump()))
    print([(report["kl"], report["sampler_gap_mean"]) for report in history])
    assert len(loads) == 1
    assert len(list(Path("logs/vllm").glob("*"))) == (engine == "vllm")
    assert len(history) == 3
    # A sampler with an earlier adapter would be off by about the root of the KL.
    assert min(report["kl"] for report in history) > 1e-3
    assert max(report["sampler_gap_mean"] for report in history) < 1e-3
