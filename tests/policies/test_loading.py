"""Loading a policy with its adapter, against PEFT."""

from contextlib import ExitStack

import pytest
import torch
from gradients import random_advantages, run_update
from samples import chat, random_model

from turncredit.policies.loading import borrow_policy, load_policy
from turncredit.training.adapters import save_adapter, with_fresh_adapter

ARCHITECTURES = {
    **{"llama": {}, "gpt_neox": {}, "gpt2": {}},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
}


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@torch.no_grad()
def test_a_merged_adapter_gives_pefts_weights(architecture, experiment, tmp_path):
    shape = ARCHITECTURES[architecture]
    model, base, adapter = random_model(architecture, **shape), tmp_path / "base", tmp_path
    model.save_pretrained(base)
    adapted = with_fresh_adapter(model, experiment.update, seed=1)
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.normal_(std=0.1)
    save_adapter(adapted, adapter)
    job_end = ExitStack()
    merged = borrow_policy(base, "cpu", "float32", job_end, adapter).state_dict()
    torch.testing.assert_close(merged, adapted.merge_and_unload().state_dict())
    with job_end:  # the job's next seed gets the same weights
        untouched = borrow_policy(base, "cpu", "float32", job_end).state_dict()
    torch.testing.assert_close(untouched, random_model(architecture, **shape).state_dict())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_jobs_updates_share_one_load_and_nothing_else(precision, experiment, tmp_path):
    random_model().save_pretrained(tmp_path)
    episodes = chat(random_model())
    settings = experiment.update.model_copy(update={"gradient_checkpointing": True})
    with ExitStack() as job_end:
        models = [load_policy(tmp_path, "cpu", precision)]
        reports = [run_update(models[0], episodes, random_advantages(episodes), settings)[2]]
        for _ in range(2):
            models.append(borrow_policy(tmp_path, "cpu", precision, job_end))
            reports.append(
                run_update(models[-1], episodes, random_advantages(episodes), settings)[2]
            )
    assert reports[0] == reports[1] == reports[2]
    assert models[1].lm_head.weight is models[2].lm_head.weight
    later = borrow_policy(tmp_path, "cpu", precision, job_end)
    assert later.lm_head.weight is not models[2].lm_head.weight
