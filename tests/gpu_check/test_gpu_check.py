"""The GPU check, rehearsed on the CPU, and the memory that it holds the preflight to."""

import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from multiprocessing import get_context

import pytest
import torch
from checkout import ROOT
from real_vllm import REAL_VLLM, needs_vllm
from torch.overrides import TorchFunctionMode
from wide_products import WideProducts

from turncredit.errors import InputError
from turncredit.gpu_check import trainer
from turncredit.gpu_check.__main__ import main
from turncredit.gpu_check.sampler import against_the_trainer
from turncredit.gpu_check.workload import REHEARSAL, SCALES
from turncredit.policies import sharing, vllm_adapters
from turncredit.settings.study import load_study
from turncredit.training import shared_prefix
from turncredit.training.footprint import SHAPES, Shape

# Our dependencies that a node with only PyTorch, Transformers and PEFT lacks.
ABSENT = "snakemake dvc pydantic pyarrow pandas scipy requests datasets platformdirs matplotlib"
WITHOUT_THEM = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({ABSENT!r}.split()))
runpy.run_module("turncredit.gpu_check", run_name="__main__")
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="a rehearsal reads /proc")


def check(folder, *options, start=("-m", "turncredit.gpu_check")):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, *start, *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@on_linux
@pytest.mark.slow
def test_a_rehearsal_needs_only_the_trainers_libraries(tmp_path):
    run = check(tmp_path, "--rehearse", start=("-c", WITHOUT_THEM))
    assert run.returncode == 1, run.stdout + run.stderr
    assert re.search("^not checked +vLLM", run.stdout, re.MULTILINE)
    assert ("NOT CHECKED" in run.stdout, "FAILED" in run.stdout) == (True, False)
    report = (tmp_path / "logs/gpu-check.txt").read_text()
    assert report in run.stdout
    assert "nothing here ran on a GPU" in report
    for name in ("gradient in float16", "peak memory", "the trainer keeps", "memory between seeds"):
        assert re.search(f"^ok +{name}", report, re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [([], "finds no GPU"), (["--rehearse", "--model", "nowhere.json"], "nowhere.json: neither")],
)
def test_bad_input_is_one_message(tmp_path, options, message):
    run = check(tmp_path, *options)
    assert (run.returncode, message in run.stderr, "Traceback" in run.stderr) == (2, True, False)


def test_it_numbers_the_cards_as_a_job_does_before_it_asks_for_one(monkeypatch):
    asked_with = []
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "FASTEST_FIRST")
    monkeypatch.setattr(sys, "argv", ["gpu_check"])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: asked_with.append(dict(os.environ)))
    with pytest.raises(InputError, match="finds no GPU"):
        main()
    assert [found["CUDA_DEVICE_ORDER"] for found in asked_with] == ["PCI_BUS_ID"]


def test_attention_that_misses_the_prefix_fails_the_gradients(monkeypatch):
    attend = shared_prefix.attend_after_prefix

    def blind(query, prefix, own, scale):
        return attend(query, tuple(part[:, :, :-32] for part in prefix), own, scale)

    monkeypatch.setattr(shared_prefix, "attend_after_prefix", blind)
    findings = trainer.gradients(replace(REHEARSAL, precision="float32"))
    assert [finding.status for finding in findings] == ["FAILED"]


@pytest.mark.parametrize("share_branches", [False, True])
def test_float32_on_a_gpu_would_give_attention_no_shared_heads(monkeypatch, share_branches):
    update = replace(REHEARSAL.update, epochs=1, share_branches=share_branches)
    workload = replace(REHEARSAL, precision="float32", update=update).cut_down(hidden_size=32)
    base, batches = workload.random_model(), workload.random_batch(320, 256)
    _, expected = workload.trained(base, batches)
    heads = set()

    class Watching(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            if func is torch.nn.functional.scaled_dot_product_attention:
                heads.add((args[0].shape[1], args[1].shape[1]))
            return func(*args, **kwargs or {})

    monkeypatch.setattr(sharing, "_sharing_is_quadratic", lambda query: True)
    with Watching():
        _, found = workload.trained(base, batches)
    assert heads == {(4, 4)}
    assert (found - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize(("scale", "experiment"), [("gpu24", "bfcl"), ("paper", "retail")])
def test_it_checks_the_scales_own_update(scale, experiment):
    study, workload = load_study(ROOT / "config", {"scale": scale}), SCALES[scale]
    chosen = study.experiments[experiment]
    assert (asdict(workload.update), workload.precision) == (dict(chosen.update), chosen.precision)
    assert workload.shape == SHAPES[study.run.models[chosen.model].name]


@pytest.mark.parametrize(
    ("name", "billions"),
    [("Qwen3-4B", 4.0), ("Qwen3-8B", 8.2), ("Qwen3-14B", 14.8), ("Llama-3.1-8B-Instruct", 8.0)],
)
def test_a_shape_has_the_published_size_and_counts_as_the_libraries_do(name, billions):
    (shape,) = (shape for full, shape in SHAPES.items() if full.endswith(f"/{name}"))
    assert round(shape.parameters / 1e9, 1) == billions
    workload = replace(REHEARSAL, shape=shape, device="meta").cut_down()
    with torch.device("meta"):
        model = workload.adapted(workload.random_model())
    trained, total = model.get_nb_trainable_parameters()
    assert trained == workload.shape.adapter_parameters(16)
    assert total - trained == pytest.approx(workload.shape.parameters, rel=1e-4)
    assert Shape.of(model.config.to_dict()) == workload.shape


def peak_of_one_epoch(shape, precision, tokens):
    torch.set_num_threads(1)
    update = replace(REHEARSAL.update, max_tokens=tokens, epochs=1)
    workload = replace(REHEARSAL, shape=shape, precision=precision, update=update)
    with WideProducts():
        return next(trainer.longest_episodes(workload)).detail


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "precision", "tokens"),
    [
        (Shape(4, 576, 1536, 9, 3, 64, 49152, True, "llama"), "float32", 4096),
        (Shape(2, 1024, 3072, 16, 8, 128, 151936, True), "bfloat16", 2048),
    ],
    ids=["SmolLM2-135M", "Qwen3-0.6B"],
)
def test_the_estimate_of_memory_is_near_the_peak(shape, precision, tokens):
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # measuring slows its allocator
        print(found := apart.submit(peak_of_one_epoch, shape, precision, tokens).result())
    peak, estimate = re.search(r"([\d.]+) GB .* of ([\d.]+)", found).groups()
    assert 0.9 < float(estimate) / float(peak) < 1.4


@on_linux
@pytest.mark.slow
@needs_vllm
def test_vllm_with_an_adapter_is_the_trainers_policy(tmp_path):
    run = check(tmp_path, "--rehearse", "--vllm", REAL_VLLM)
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(re.findall(r"^ok +vLLM", run.stdout, re.MULTILINE)) == 4
    print(run.stdout)


@on_linux
@pytest.mark.slow
@needs_vllm
def test_it_fails_where_vllm_rounds_the_update_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vllm_adapters, "_DITHER_SIZE", 0.0)
    findings = list(against_the_trainer(REHEARSAL, str(REAL_VLLM)))
    print(findings)
    assert [finding.status for finding in findings] == ["FAILED", "ok", "ok", "ok"]
