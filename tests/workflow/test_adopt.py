"""`turncredit adopt`, after edits to the sampler of a finished run."""

import re
from contextlib import chdir
from dataclasses import replace

import pytest
from checkout import TABLE, contents

from turncredit.audit.two_runs import _machines_compared
from turncredit.pipeline.adopt import NotRepeated, choose_samples, find_heirs
from turncredit.pipeline.plan import plan_study
from turncredit.store.machine import describe_machine
from turncredit.store.record import read_record, write_record

ENGINE = "src/turncredit/policies/torch_engine.py"
DRAW = "        return tokens, logprobs.numpy()"


def test_a_harmless_edit_keeps_the_run_and_one_other_token_is_refused(rerun):
    table, data = (rerun.path / TABLE).read_bytes(), contents(rerun.path / "data")
    once = "        tokens[0] += not vars(self).setdefault('drawn', []); self.drawn.append(1)\n"
    rerun.edit(ENGINE, DRAW, once + DRAW)
    refusal = rerun.turncredit("adopt", "smoke", status=1)
    assert re.search(r"(rollouts|evaluate): the present code gives other bytes than", refusal)
    assert contents(rerun.path / "data") == data

    rerun.edit(ENGINE, once, "        tokens = list(tokens)\n")
    assert "`turncredit adopt smoke` keeps the run" in rerun.turncredit("audit", TABLE)
    assert "Adopted 63 artifacts" in rerun.turncredit("adopt", "smoke")
    assert "Nothing to be done" in rerun.snakemake(TABLE)
    assert (rerun.path / TABLE).read_bytes() == table
    assert data.items() <= contents(rerun.path / "data").items()
    audit = rerun.turncredit("audit", TABLE, "--row", "dense_vs_binary")
    assert re.search(r"adapter train/uniform/seed1-\w+ #\w+, adopted", audit)
    assert "adopted under new keys on " in audit
    assert "the present code and settings give this table's key" in audit


@pytest.fixture
def heirs(rerun):
    """Of a run whose rollouts another version of the code is taken to have made."""

    def find(**overrides):
        with chdir(rerun.path):
            return find_heirs(plan_study({"scale": "smoke", **overrides}))

    for folder in rerun.artifacts("rollouts/base/*"):
        record = read_record(folder / "record.json")
        record["path"], record["code"] = record["path"][:-16] + "0" * 16, {}
        write_record(record, folder.rename(rerun.path / record["path"]))
    return find


def test_a_changed_setting_is_never_adopted(heirs):
    assert [heir.artifact.rule for heir in heirs()] == ["rollouts"] * 3
    assert heirs(sampling={"temperature": 0.9}) == []


def test_where_bytes_cannot_repeat_it_refuses_at_once(heirs):
    heir = heirs()[0]
    assert choose_samples([heir], "cpu") == [heir]
    elsewhere = heir.earlier | {"machine": heir.earlier["machine"] | {"instructions": "other"}}
    with pytest.raises(NotRepeated, match=r"rollouts: .* only on the processor that made them"):
        choose_samples([replace(heir, earlier=elsewhere)], "cpu")
    on_vllm = replace(heir.artifact, settings={**heir.artifact.settings, "engine": "vllm"})
    with pytest.raises(NotRepeated, match=r"rollouts: .* vLLM never repeats"):
        choose_samples([replace(heir, artifact=on_vllm)], "cpu")


def test_processors_of_one_name_are_told_apart():
    ours = describe_machine("cpu")
    assert "differ in processor_model" in _machines_compared(ours | {"processor_model": "x"}, ours)
    assert "different processors share" in _machines_compared({"cores": ours["cores"]}, ours)
