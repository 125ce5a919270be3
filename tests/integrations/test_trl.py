"""The real TRL trains on the credit, and with the weighting, that the workflow's verdicts test."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from checkout import ROOT
from datasets import Dataset
from gradients import recorded_gradients, relative_error
from one_batch import EPISODES, OPTIONS, assert_shuffled, trl_advantages, trl_trainer, unscaled
from peft import PeftModel
from trl import GRPOConfig

from turncredit.integrations import Scheme
from turncredit.integrations.trl import TurnCreditTrainer
from turncredit.policies.loading import load_policy
from turncredit.training.batch import build_batch
from turncredit.training.update import update


@pytest.fixture
def model(chat_folders):
    return chat_folders["prompted"]


def test_a_scheme_file_gives_the_workflows_credit(model, scheme_file, by_workflow, tmp_path):
    (found,) = trl_advantages(
        trl_trainer(model, tmp_path, scheme=Scheme(scheme_file, options=OPTIONS))
    )
    assert unscaled(found) == [pytest.approx(row, abs=1e-5) for row in by_workflow]


def test_the_control_shuffles_that_credit_anew_at_each_step(
    model, scheme_file, by_workflow, tmp_path
):
    scheme = Scheme(scheme_file, options=OPTIONS)
    trainer = trl_trainer(
        model, tmp_path, config={"max_steps": 2}, scheme=scheme, control="shuffle"
    )
    first, second = map(unscaled, trl_advantages(trainer))
    assert_shuffled(first, by_workflow)
    assert_shuffled(second, first)


@pytest.mark.parametrize(
    ("loss_type", "aggregation", "factor"),
    [
        *((loss_type, "turn", 1) for loss_type in ("dapo", "cispo", "grpo", "sapo")),
        ("dr_grpo", "turn", 1 / 64),
        ("dapo", "token", 1),
    ],
)
def test_the_gradient_is_that_of_our_update(
    loss_type, aggregation, factor, model, scheme_file, by_workflow, experiment, tmp_path
):
    config = {"loss_type": loss_type, "max_completion_length": 64}
    scheme = Scheme(scheme_file, options=OPTIONS, aggregation=aggregation)
    trainer = trl_trainer(model, tmp_path, config=config, scheme=scheme)
    trainer.model.save_pretrained(tmp_path / "start")  # a copy would keep TRL's own `forward`
    base = load_policy(model, "cpu", "float32")
    ours = PeftModel.from_pretrained(base, tmp_path / "start", is_trainable=True)
    with recorded_gradients(trainer.model) as theirs:
        trainer.train()
    changes = {"epochs": 1, "gradient_clip": 1e9, "aggregation": aggregation}
    settings = experiment.update.model_copy(update=changes)
    with recorded_gradients(ours) as steps:
        batch = build_batch(EPISODES, by_workflow, settings, torch.device("cpu"))
        update(ours, batch.micro_batches, settings, temperature=1.0)
    assert relative_error(theirs[0], factor * steps[0]) < 1e-4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scheme": "per_turn", "fields": ["calls"]}, "needs `turn_scores` or `progress`"),
        ({"scheme": "visible", "fields": ["turn_scores"]}, "needs `kinds` or `calls`"),
        ({"scheme": "uniform", "control": "shufle"}, "unknown control"),
        ({"scheme": "uniform", "config": {"loss_type": "bnpo"}}, "loss_type 'bnpo'"),
        ({"scheme": "uniform", "config": {"scale_rewards": "none"}}, "normalises the rewards"),
    ],
)
def test_what_would_train_on_other_credit_is_refused(arguments, message, model, tmp_path):
    with pytest.raises(ValueError, match=message):
        trl_trainer(model, tmp_path, **arguments).train()


def test_a_datasets_column_is_not_taken_for_what_the_agent_did(model, tmp_path):
    trainer = trl_trainer(model, tmp_path, fields=(), scheme="light_failures")
    trainer.train_dataset = trainer.train_dataset.add_column("success", [True] * 3)
    with pytest.raises(ValueError, match="rename the dataset's column `success`"):
        trainer.train()


def test_an_episode_that_no_reward_function_scored_is_refused(model, tmp_path):
    trainer = trl_trainer(model, tmp_path, scheme="uniform")
    trainer.reward_funcs = [lambda reward, **_: [*reward[:-1], None]]
    with pytest.raises(ValueError, match="episode 11: expected one finite reward"):
        trainer.train()


def look_up(name: str) -> str:
    """Find a guest.

    Args:
        name: The guest's name.
    """
    return f"{name} is in room 7"


def test_the_calls_of_trls_own_tool_loop_reach_the_scheme(chat_folders, tmp_path):
    """The first episode calls twice and then answers. The second answers at once, and fails."""
    config = {
        "per_device_train_batch_size": 2,
        "num_generations": 2,
        "max_steps": 1,
        "use_cpu": True,
    }
    trainer = TurnCreditTrainer(
        str(chat_folders["qwen3"]),
        reward_funcs=lambda completions, **_: [float(len(c) > 1) for c in completions],
        args=GRPOConfig(str(tmp_path), bf16=False, report_to="none", save_strategy="no", **config),
        train_dataset=Dataset.from_dict({"prompt": [[{"role": "user", "content": "Where?"}]]}),
        tools=[look_up],
        scheme=Scheme("all_calls", aggregation="token"),
    )
    call = '<tool_call>\n{"name": "look_up", "arguments": {"name": "Ann"}}\n</tool_call>'
    lines = iter([[call, "No idea."], [call], ["Room 7."]])

    def recite(*_, **__):
        encode = trainer.processing_class.encode
        return [encode(f"{line}<|im_end|>") for line in next(lines)], None, None

    trainer._generate_single_turn = recite
    ((calling, answering),) = trl_advantages(trainer)
    size = len(trainer.processing_class.encode(f"{call}<|im_end|>"))
    assert calling[calling != 0] == pytest.approx([0.5] * 2 * size, abs=1e-5)
    assert calling[:size].all()
    assert not calling[-1]  # the answer's last token
    assert answering[0] == pytest.approx(-1, abs=1e-5)


def test_the_example_trains_on_turn_advantages(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(ROOT / "examples/trl_trainer.py"))
    trainer = example["make_trainer"](str(model), steps=1)
    (advantages,) = trl_advantages(trainer)
    # Of an episode's three turns of four tokens, per_turn credits only those that scored.
    assert {4, 8} & set(np.count_nonzero(advantages, axis=1))
    assert any(p.any() for name, p in trainer.model.named_parameters() if "lora_B" in name)


ONE_OF_TWO = """
import json, os, sys, torch.distributed
from one_batch import OPTIONS, trl_advantages, trl_trainer
from turncredit.integrations import Scheme
model, scheme, rank = *sys.argv[1:], int(os.environ["RANK"])
torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
trainer = trl_trainer(model, "out", processes=2, scheme=Scheme(scheme, options=OPTIONS))
with open(f"{rank}.json", "w") as file:
    json.dump(trl_advantages(trainer)[0].tolist(), file)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_a_group_may_be_spread_over_two_processes(model, scheme_file, by_workflow, tmp_path):
    """Each process has six episodes, so the second group of four is cut in half."""
    shared = os.environ | {
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo",
        "MASTER_ADDR": "127.0.0.1",
    }
    shared |= {"OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", ONE_OF_TWO, model, scheme_file]
    processes = [
        subprocess.Popen(command, cwd=tmp_path, env=shared | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    rows = [row for rank in "01" for row in json.loads((tmp_path / f"{rank}.json").read_text())]
    assert unscaled(rows) == [pytest.approx(row, abs=1e-5) for row in by_workflow]
