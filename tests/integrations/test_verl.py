"""The real verl, in its own environment, gives the workflow's credit. Ray is never started."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from checkout import ROOT
from one_batch import (
    EPISODES,
    OPTIONS,
    as_rollout,
    assert_shuffled,
    trl_advantages,
    trl_trainer,
    turn_totals,
    unscaled,
    workflow_credit,
)

from turncredit.integrations import Scheme

PYTHON = ROOT / ".venv-verl/bin/python"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PYTHON.exists(), reason="verl is absent: `make .venv-verl/.installed`"),
]

BOTH = ["turn_scores", "calls"]
ROLLOUTS = list(map(as_rollout, EPISODES))
WIDTH = max(len(rollout["env_mask"]) for rollout in ROLLOUTS)
# By how much each of verl's losses exceeds ours, as the manual gives it.
FACTORS = {
    "token-mean": 1,
    "seq-mean-token-mean": 1,
    "seq-mean-token-sum": 1,
    "seq-mean-token-sum-norm": 1 / WIDTH,
    "token-sum": len(EPISODES),
}


def case(estimator, *overrides, **how):
    return {"overrides": [f"algorithm.adv_estimator={estimator}", *overrides], **how}


CASES = {
    **{
        mode: case("mine", f"actor_rollout_ref.actor.loss_agg_mode={mode}", fields=BOTH)
        for mode in FACTORS
    },
    "shuffled": case("mine_shuffled", fields=BOTH),
    "within_type": case("typed_shuffled", fields=BOTH),
    "padded": case("mine", fields=BOTH, padding=4),
    "on_tokens": case("on_tokens", direct=True),
    "by_token": case("by_token"),
    "grpo": case("grpo", outputs=2),
    "no_calls": case("mine", fields=["turn_scores"]),
    "no_scores": case("mine", fields=["calls"]),
    "undeclared": case("mine", direct=True),
    "several_rows": case("mine", fields=BOTH, outputs=2),
    "holes": case("mine", "algorithm.rollout_correction.rollout_rs=token_k1", fields=BOTH),
    "kl": case("on_tokens", "algorithm.use_kl_in_reward=true", direct=True),
    "no_config": case("on_tokens", direct=True, whole_config=False),
}


@pytest.fixture(scope="module")
def by_verl(scheme_file, tmp_path_factory):
    """The result of each case, from one process, since verl takes long to import."""
    folder, manual = tmp_path_factory.mktemp("verl"), (ROOT / "docs/trainers.md").read_text("utf-8")
    shutil.copytree(ROOT / "examples/schemes", folder / "schemes")
    (folder / "my_credit.py").write_text(re.search(r"# my_credit.py\n(.*?)```", manual, re.S)[1])
    command = re.search(r"verl.trainer.main_ppo(.*?)…", manual, re.S)[1]
    cases = CASES | {"manual": {"overrides": command.replace("\\", "").split(), "fields": BOTH}}
    schemes = {
        "mine": (str(scheme_file), {"options": OPTIONS}, {}),
        "typed": (str(scheme_file), {"options": OPTIONS}, {"shuffle": "within_type"}),
        "on_tokens": ("per_turn", {}, {"scores_on_tokens": True}),
        "by_token": ("uniform", {"aggregation": "token"}, {}),
    }
    given = {"rollouts": ROLLOUTS, "schemes": schemes, "cases": cases}
    (folder / "given.json").write_text(json.dumps(given))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(folder)])}
    program = Path(__file__).with_name("verl_cases.py")
    subprocess.run([PYTHON, program], cwd=folder, env=environment, check=True)
    return json.loads((folder / "results.json").read_text())


def close_to(rows):
    return [pytest.approx(row, abs=1e-5) for row in rows]


def test_the_workflow_trl_and_verl_give_the_same_credit_and_each_shuffles_it(
    by_workflow, by_verl, scheme_file, chat_folders, tmp_path
):
    def by_trl(control):
        scheme = Scheme(scheme_file, options=OPTIONS)
        trainer = trl_trainer(chat_folders["prompted"], tmp_path, scheme=scheme, control=control)
        return unscaled(trl_advantages(trainer)[0])

    assert unscaled(by_verl["token-mean"]["advantages"]) == close_to(by_workflow) == by_trl(None)
    assert_shuffled(workflow_credit(scheme_file, tmp_path, controls=["shuffle"]), by_workflow)
    assert_shuffled(by_trl("shuffle"), by_workflow)
    assert_shuffled(unscaled(by_verl["shuffled"]["advantages"]), by_workflow)


@pytest.mark.parametrize(("mode", "factor"), FACTORS.items())
def test_verls_loss_weighs_each_token_as_ours_does(mode, factor, by_verl, by_workflow):
    """Ours is the mean over a turn's tokens, summed over turns, and averaged over episodes."""
    for weights, values, episode in zip(
        by_verl[mode]["weights"], by_workflow, EPISODES, strict=True
    ):
        lengths = [len(turn.sampled_ids) for turn in episode.turns]
        expected = factor * np.repeat(values / lengths, lengths) / len(EPISODES)
        sampled = np.flatnonzero(as_rollout(episode)["env_mask"])
        assert np.take(weights, sampled) == pytest.approx(expected, rel=1e-4, abs=1e-9)


def test_a_shuffle_within_type_keeps_the_credit_of_the_turns_with_calls(by_verl, by_workflow):
    found = unscaled(by_verl["within_type"]["advantages"])
    assert_shuffled(found, by_workflow)
    for shuffled, values, episode in zip(found, by_workflow, EPISODES, strict=True):
        calling = [bool(turn.calls) for turn in episode.turns]
        assert sorted(shuffled[calling]) == pytest.approx(sorted(values[calling]), abs=1e-5)


def test_verls_padding_changes_nothing(by_verl, by_workflow):
    assert unscaled(by_verl["padded"]["advantages"]) == close_to(by_workflow)


def test_turn_scores_may_lie_on_the_token_rewards(by_verl, tmp_path):
    expected = workflow_credit("per_turn", tmp_path, options={})
    assert unscaled(by_verl["on_tokens"]["advantages"]) == close_to(expected)


def test_unscaled_uniform_is_verls_grpo_but_for_the_deviation(by_verl):
    """verl divides by the sample's deviation, and we by the population's."""
    grpo = np.array(by_verl["grpo"]["advantages"])
    assert by_verl["by_token"]["advantages"] == pytest.approx(grpo * (4 / 3) ** 0.5, rel=1e-4)


def test_the_manuals_file_and_command_register_its_scheme(by_verl, tmp_path):
    file = ROOT / "examples/schemes/before_writes.py"
    expected = workflow_credit(file, tmp_path, options={"preparation": 2})
    weights = np.array(by_verl["manual"]["weights"]) * len(EPISODES)
    assert list(map(turn_totals, weights, EPISODES)) == close_to(expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_calls", "needs `kinds` or `calls`"),
        ("no_scores", "needs `turn_scores` or `progress`"),
        ("undeclared", "needs `turn_scores` or `progress`"),
        ("several_rows", "each episode in one row"),
        ("holes", "must reject whole sequences"),
        ("kl", "would count as turn scores"),
        ("no_config", "the `algorithm` section"),
    ],
)
def test_what_would_train_on_other_credit_is_refused(name, message, by_verl):
    assert message in by_verl[name]["error"]
