"""The whole of gpu24 on vLLM's CPU build, in its own precision and at its own learning rate.

The model is a tiny Qwen3 that has learnt a few of BFCL's tasks by heart, and gives up on half of
its attempts. So its rewards vary, and its updates are not zero. -s prints the shares kept.
"""

import json
import shutil
from statistics import fmean

import pytest
import torch
from chat_models import recite, save_chat_model, script_of
from checkout import ROOT, TABLE, Checkout
from real_vllm import REAL_VLLM, needs_vllm
from transformers import AutoConfig, AutoModelForCausalLM

from turncredit.policies.chat.template import ChatTemplate

pytestmark = [pytest.mark.slow, needs_vllm]
TRAINING, HELD_OUT = ["multi_turn_base_100", "multi_turn_base_139"], ["multi_turn_base_11"]
ARMS = {"uniform", "all_turns", "visible", "visible_shuffled"}


def demonstrations(bfcl, template):
    """For each task, the token ids and labels of its reference, and of an agent who gives up."""
    for task in (*TRAINING, *HELD_OUT):
        lines, _ = script_of(bfcl.reference(task), "qwen3")
        for said in (lines, ["No."] * len(lines)):
            episode, _ = recite(bfcl.environment(task), template, task, said)
            ids = [i for turn in episode.turns for i in (*turn.context_ids, *turn.sampled_ids)]
            labels = [
                label
                for turn in episode.turns
                for label in (*[-100] * len(turn.context_ids), *turn.sampled_ids)
            ]
            yield {"input_ids": torch.tensor([ids]), "labels": torch.tensor([labels])}


@pytest.fixture(scope="module")
def earner(tmp_path_factory, tokenizer, own):
    folder = save_chat_model(tmp_path_factory.mktemp("earner"), tokenizer, "qwen3", "qwen3")
    # One tool's description in place of thirty, so that an episode is short.
    template = (folder / "chat_template.jinja").read_text("utf-8")
    short = template.replace("for tool in tools", "for tool in tools[:1]")
    (folder / "chat_template.jinja").write_text(short, "utf-8")
    shown = list(demonstrations(own("bfcl"), ChatTemplate(folder, "earner", "qwen3")))
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.02}
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder, **shape))
    optimiser, steps = torch.optim.AdamW(model.parameters(), 1e-2), 120
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
    for _ in range(steps):
        for episode in shown:
            # Summed over tokens, so that a short episode counts no more than a long one.
            (model(**episode).loss * (episode["labels"] >= 0).sum()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for advance in (optimiser.step, schedule.step, optimiser.zero_grad):
            advance()
    model.save_pretrained(folder)
    return folder


def run_gpu24(study, model, *targets, changes=()):
    """With few tasks and seeds. The rows of Table 2, and of training.csv, come back."""
    settings = ["device=cpu", f"vllm={{python: {REAL_VLLM}}}", "seeds=[1, 2, 3]", *changes]
    settings += [f"models={{tiny: {{name: {model}}}}}", "model=tiny"]
    batch = "{tasks: 2, episodes_per_task: 6}"
    settings += [f"tasks={{screen: {batch}, training: {TRAINING}, held_out: {HELD_OUT}}}"]
    settings += [f"rollouts={batch}", "evaluation={tasks: 1, episodes_per_task: 4}"]
    settings += ["sampling={max_turns: 8, max_turn_tokens: 64, max_episode_tokens: 2048}"]
    output = study.snakemake(TABLE, *targets, scale="gpu24", settings=settings, cores=1)
    runs = study.table("training.csv")
    for column in ("update_kept", "kl", "kl_floor", "sampler_gap_mean"):
        print(column, [run[column] for run in runs])
    assert {run["arm"] for run in runs} == ARMS
    assert all(float(run["gradient_norm_epoch1"]) > 0 for run in runs)
    return output, {row["id"]: row for row in study.table("table2.csv")}, runs


def test_gpu24_runs_to_its_table_and_a_trial_and_keeps_its_updates(tmp_path, earner):
    study = Checkout.fresh(tmp_path)
    shutil.copy(ROOT / "examples/schemes/before_writes.py", tmp_path)
    arm = "mine: {scheme: before_writes.py, optional: true}"
    study.edit("config/arms.yaml", "\nbinary:", f"\n{arm}\nbinary:")
    output, rows, runs = run_gpu24(study, earner, "results/trial.csv")
    assert rows["bfcl_per_turn"]["seeds"] == study.table("trial.csv")[0]["seeds"] == "3"
    assert not any(word in rows["bfcl_per_turn"]["reason"] for word in ("sampler", "ounding"))
    assert fmean(float(run["update_kept"]) for run in runs) == pytest.approx(1, abs=0.1)
    assert min(float(run["kl"]) for run in runs) > 0
    assert max(float(run["sampler_gap_mean"]) for run in runs) < 0.03
    assert output.logs.count("starting vLLM") == 6  # each target has its screen and two batches
    assert "audit passed" in study.turncredit("audit", "results/training.csv")


def test_gpu24_runs_its_whole_study_as_far_as_the_report(tmp_path, earner):
    study = Checkout.fresh(tmp_path, whole=True)
    toy = "synthetic={steps: 20, chain_length: {seeds: 4}, exposure: {seeds: 4}}"
    run_gpu24(study, earner, "all", changes=[toy])
    assert all(row["estimate"] for row in study.table("reward_to_go.csv"))
    assert "audit passed" in study.turncredit("audit", "results/paper.pdf")


def test_without_the_dither_the_update_is_lost_and_the_row_has_no_verdict(tmp_path, earner):
    study = Checkout.fresh(tmp_path)
    study.edit("src/turncredit/policies/vllm_adapters.py", "_SIZE = 1e-3", "_SIZE = 0.0")
    # The tiny model's outputs are finer than a real one's, so it loses only a smaller update.
    _, rows, runs = run_gpu24(study, earner, changes=["update={learning_rate: 5.0e-6}"])
    served = (json.loads(f.read_text()) for f in study.path.glob("data/*/evaluate/*/*/kept.json"))
    expected = sorted(each["update_kept"] for each in served)
    assert sorted(float(run["update_kept"]) for run in runs) == pytest.approx(expected)
    assert fmean(float(run["update_kept"]) for run in runs) < 0.9
    assert rows["bfcl_per_turn"]["verdict"] == "inconclusive"
    assert "in the sampler kept only" in rows["bfcl_per_turn"]["reason"]
