"""The arms of a seed get the same software, the same weights, and groups of trained episodes."""

import shutil
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from checkout import TABLE
from planning import plan_study
from samples import episode_with

from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.errors import InputError
from turncredit.policies import hub
from turncredit.stages.context import StageContext
from turncredit.store.artifact import Artifact
from turncredit.store.making import Store, verify_with_ancestors
from turncredit.store.record import read_record, record_in, write_record
from turncredit.store.software import require_one_software
from turncredit.workflow import worker

POLICY = Artifact(Path("resources/model"), "model", {}, {})


def update_of(arm, seed):
    stem = Path(f"data/x/train/{arm}/seed{seed}")
    return Artifact(stem, "train", {"seed": seed}, {}, {"policy": POLICY.path})


def create(artifact, fill=lambda out: None, **notes):
    Store({"device": "cpu"}).create(artifact, fill, notes)
    return artifact


def table_of(*updates):
    inputs = {str(number): update.path for number, update in enumerate(updates)}
    return create(Artifact(Path("data/x/tables/tables"), "tables", {}, {}, inputs)).path


def packages(**changes):
    return {name: metadata.version(name) for name in ("torch", "transformers", "peft")} | changes


def vllm(version="1", **environment):
    return {"vllm": {"version": version, "environment": environment}}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (vllm() | {"packages": packages(peft="0.1")}, "peft: "),
        (vllm("2"), "vllm.version: "),
        (vllm(VLLM_BATCH_INVARIANT="1"), "vllm.environment.VLLM_BATCH_INVARIANT was"),
    ],
)
def test_a_seeds_arms_from_other_software_make_no_table(tmp_path, monkeypatch, other, cause):
    monkeypatch.chdir(tmp_path)
    create(POLICY)
    first = create(update_of("a", 1), **vllm())
    verify_with_ancestors(table_of(first, create(update_of("b", 2), **other)))
    with pytest.raises(InputError, match=f"{cause}.*turncredit discard data/x/train$"):
        verify_with_ancestors(table_of(first, create(update_of("b", 1), **other)))


def test_an_arm_is_refused_before_it_is_made_with_other_libraries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create(POLICY)
    another_build = packages()["torch"].partition("+")[0] + "+other"
    older = record_in(create(update_of("a", 1), packages=packages(torch="2.0.0")).path)
    alike = record_in(create(update_of("a", 2), packages=packages(torch=another_build)).path)
    require_one_software([older, alike], [update_of("b", 2), update_of("b", 3)])
    with pytest.raises(InputError, match=r"b/seed1-.*torch: 2\.0\.0 -> "):
        require_one_software([older, alike], [update_of("b", 1)])


def test_work_that_other_libraries_began_is_not_resumed(tmp_path, monkeypatch):
    def scratch():
        with Store({"device": "cpu"}).scratch(POLICY) as folder:
            return folder

    monkeypatch.chdir(tmp_path)
    before = scratch()
    assert scratch() == before
    monkeypatch.setattr(metadata, "version", lambda name: "0.0")
    assert scratch() != before


@pytest.mark.slow
def test_a_run_refuses_to_add_an_arm_to_those_of_another_torch(rerun):
    for folder in rerun.artifacts("train/*/seed*"):
        record = read_record(folder / "record.json")
        record["machine"]["packages"]["torch"] = "2.0.0"
        write_record(record, folder)
    rerun.edit("config/arms.yaml", "\nbinary:", "\nnew: {scheme: rloo}\nbinary:")
    assert "never a mixture" in rerun.snakemake(TABLE, status=2)
    assert not rerun.artifacts("*/new/*")


def test_a_branch_of_a_model_that_has_moved_is_never_mixed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    updates = []
    for arm, commit in (("a", "1" * 40), ("b", "2" * 40)):
        (folder := tmp_path / commit).mkdir()
        (folder / "model.safetensors").touch()
        monkeypatch.setattr(hub, "_download", lambda *_, found=folder: found)
        create(POLICY, lambda out: hub.fetch_model("a/b", "main", out))
        updates.append(create(update_of(arm, 1)))
        shutil.rmtree("resources")  # as in a clone, which has pulled data/ alone
    with pytest.raises(InputError, match=r"resources/model-.* two versions"):
        table_of(*updates)


@pytest.mark.parametrize(
    ("update", "expected"), [({}, [-1, 1, 0]), ({"overlong": "cut"}, [-1.414, 0.707, 0.707])]
)
def test_an_episode_that_is_not_trained_on_is_not_in_its_groups_mean(
    config, monkeypatch, update, expected
):
    monkeypatch.chdir(config.parent)
    plan = plan_study({"scale": "gpu24", "seeds": [1], "arms": ["uniform"], "update": update})
    (credit,) = (a for a in plan.artifacts("tables") if a.stage == "credit")
    episodes = []
    for replicate, (reward, tokens) in enumerate([(0.0, 9), (1.0, 12288), (1.0, 12289)]):
        episode = episode_with([reward], replicate=replicate)
        turn = replace(episode.turns[0], context_ids=(1,) * tokens)
        episodes.append(replace(episode, turns=(turn,)))
    write_episodes(episodes, Path(EPISODES_FILE))
    worker.fill(credit.artifact, StageContext({"rollouts": Path()}, Path()), Path())
    found = np.concatenate([own.turn_advantages for own in read_credit(Path(CREDIT_FILE))])
    assert found == pytest.approx(expected, abs=1e-3)
