"""The peers of `make bench` do the work that we do. Nothing here is timed."""

import csv
import json
import os
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pytest
from chat_models import tiny_chat_scale
from checkout import ROOT, Checkout
from gradients import TEMPERATURE, run_update
from samples import chat, random_model

from perf import __main__ as harness
from perf import update, update_prefix_grouper, update_work
from perf.case import Measurement
from perf.transformers_engines import GenerateEngine, continuous_engine
from perf.update_trl import train_with_trl
from turncredit.policies.interface import Prompt
from turncredit.policies.rollout import roll_out
from turncredit.policies.torch_engine import TorchEngine, TorchSampler
from turncredit.training.adapters import with_fresh_adapter
from turncredit.workflow.worker import JOB_ENVIRONMENT

GREEDY = 1e-4


def talk(episode):
    token_ids, said = (7, 8, 9), []
    for turn in range(2 + episode):
        token_ids += tuple(range(1 + episode, 3 + 2 * episode + turn))
        said.append((yield Prompt(token_ids, 3 + episode, 0)).token_ids)
        token_ids += said[-1]
    return said


def played(engine):
    ended = roll_out(engine, ((episode, talk(episode)) for episode in range(4)), 4)
    return {episode: said for some in ended for episode, said in some.items()}


@pytest.mark.parametrize(
    "peer",
    [
        lambda model: nullcontext(GenerateEngine(model, GREEDY)),
        lambda model: continuous_engine(model, GREEDY, 1024),
    ],
    ids=["generate", "generate_batch"],
)
def test_a_sampling_peer_says_what_our_engine_says(peer):
    ours = played(TorchEngine({"base": TorchSampler(random_model(), GREEDY, (), 4)}))
    with peer(random_model().eval()) as engine:
        assert played(engine) == ours


@pytest.mark.parametrize("case", [update, update_prefix_grouper], ids=["trl", "prefix_grouper"])
def test_an_updating_peer_has_our_gradient_norms(case, monkeypatch):
    sizes = {"TASKS": 1, "GROUP": 3, "LAYERS": 1, "PREFIX": 260, "OWN": 60, "SAMPLED": 30}
    for name, size in sizes.items():  # a prefix of under 256 tokens would not be shared
        monkeypatch.setattr(update_work, name, size)
    monkeypatch.setattr(update_prefix_grouper, "PREFIX", sizes["PREFIX"])
    monkeypatch.setattr(update, "peak_flops", lambda: 1e9)
    ours, peer = case.ours().details, case.peer().details
    assert [peer[key] for key in case.AGREE] == pytest.approx([ours[k] for k in case.AGREE], 1e-4)


def test_trl_takes_an_advantage_for_each_turn(experiment):
    episodes, rng = chat(random_model()), np.random.default_rng(0)
    advantages = [rng.normal(size=len(episode.turns)) for episode in episodes]
    *_, ours = run_update(random_model(), episodes, advantages, experiment.update)
    model = with_fresh_adapter(random_model(), experiment.update, seed=1)
    peer = train_with_trl(model, episodes, advantages, experiment.update, TEMPERATURE)
    assert peer.gradient_norms[0] == pytest.approx(ours.gradient_norms[0], 1e-4)


def test_sides_that_did_other_work_keep_their_times_and_get_no_ratio(tmp_path, monkeypatch):
    sides = {
        update.ours: Measurement(2.0, {"gradient_norm_1": 1.0, "gradient_norm_2": 1.0}),
        update.peer: Measurement(6.0, {"gradient_norm_1": 1.0, "gradient_norm_2": 1.01}),
        update_prefix_grouper.peer: Measurement(3.0, dict.fromkeys(update.AGREE, 1.0)),
    }
    monkeypatch.setattr(harness, "measure", lambda side: (sides[side], 100))
    monkeypatch.setattr(harness, "TABLE", tmp_path / "benchmarks.csv")
    monkeypatch.setattr(harness, "_STUDY", tmp_path)
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ), pytest.raises(SystemExit, match="did not do the same work"):
        harness.main(["update", "update_prefix_grouper"])
    with harness.TABLE.open(encoding="utf-8") as stream:
        differing, agreeing = csv.DictReader(stream)
    assert [differing[column] for column in ("ours", "peer", "ratio")] == ["2", "6", ""]
    assert differing["note"].endswith("differ in gradient_norm_2")
    assert agreeing["ratio"] == "1.5"


@pytest.mark.slow
def test_our_side_of_a_whole_seed_runs_from_its_fine_tuning(tmp_path, chat_folders):
    study = Checkout.fresh(tmp_path / "study")
    tuning = {"seed": 0, "pilot_seed": 100, "scenarios": 2, "pilot_scenarios": 1, "epochs": 1}
    tuning |= {"result_tokens": 8, "batch_episodes": 2, "learning_rate": 1e-3}
    arms = ["uniform", "visible", "visible_shuffled", "all_turns"]
    bfcl = {"fine_tuning": tuning, "arms": arms, "tasks": {"benchmark": "bfcl"}}
    experiments = {"bfcl": bfcl, "bfcl_own_tasks": {"extends": "bfcl"}}
    scale = tiny_chat_scale(chat_folders, experiments=experiments, only=["bfcl"])
    (study.path / "config/scales/small.yaml").write_text(json.dumps(scale))
    script = (
        f"import json, sys; sys.path.append({str(ROOT)!r})\n"
        "from perf.seed_end_to_end import ours; print(json.dumps(ours().details))"
    )
    with patch.dict(os.environ, JOB_ENVIRONMENT):  # as the harness does: threads change sums
        details = json.loads(study.python("-c", script).splitlines()[-1])
    assert (details["episodes"], details["epochs"]) == (2 + 5 * 2, 4 * 2)
