"""What the preflight says of machines that are made up here."""

import os
import re
import shutil
import sys
import sysconfig
from types import SimpleNamespace

import pytest
from checkout import ROOT
from planning import plan_study

from turncredit.workflow import preflight as checking
from turncredit.workflow.gpus import gpu_ids, lease_gpu


@pytest.fixture
def preflight(config, tmp_path, monkeypatch):
    """On a machine with a large disk, whose second GPU is the visible one. Nothing is fetched."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    monkeypatch.setattr(checking, "bytes_to_fetch", lambda *_: 0)
    monkeypatch.setattr(checking, "run_dvc", lambda *_: ".dvc/cache")
    monkeypatch.setattr(checking, "_CUDA_CHECK", "pass")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e12))

    def preflight(
        mebibytes, capability=8.6, target="tables", snapshot=False, free=None, **overrides
    ):
        (tool := tmp_path / "nvidia-smi").write_text(
            f'#!/bin/sh\ncase "$1" in *total*) v="{mebibytes} MiB";; '
            f'*free*) v="{free or mebibytes} MiB";; *) v={capability};; esac\n'
            'echo "0, GPU-a, 1"; echo "1, GPU-b, $v"\n'
        )
        tool.chmod(0o755)
        plan = plan_study({"scale": "gpu24", **overrides})
        found = checking.preflight(plan.study, plan.jobs(target), True, snapshot)
        return "\n".join(line for line in str(found).splitlines() if "MISSING vLLM" not in line)

    return preflight


def test_each_scale_fits_its_own_card_and_no_smaller(preflight):
    small = preflight(23028)  # what an A10 or an L4 reports
    assert "MISSING" not in small
    assert re.search(r"bfcl: .* GB at the peak, .* GPU hours; 8 seeds, so effects from", small)
    assert "in 7 jobs with 7 model loads" in small
    assert "MISSING" not in preflight(81559, scale="paper")
    refusal = preflight(24564, scale="paper", only="retail")
    assert "in retail, an update needs" in refusal
    assert "as scale=gpu24 does" in refusal
    assert "MISSING GPU memory" in preflight(15360)  # a T4


@pytest.mark.parametrize(("scale", "mebibytes"), [("gpu24", 23028), ("paper", 81559)])
def test_the_docs_give_its_hours_and_memory(preflight, scale, mebibytes):
    said = preflight(mebibytes, scale=scale)
    hours, peak = re.search(r"about (\S+) hours .* peak needs (\S+) GB", said).groups()
    row = re.search(rf"^\| `{scale}` .*", (ROOT / "docs/models.md").read_text("utf-8"), re.M)
    assert f"{float(hours):.2g} hours, a peak of {float(peak):.0f} GB" in row[0]


def test_a_refusal_names_a_setting_that_helps(preflight):
    said = preflight(24564, update={"gradient_checkpointing": False})
    assert re.search("MISSING GPU memory: .*update.gradient_checkpointing", said)


def test_it_is_about_the_target_that_was_asked_for(preflight, config):
    with (config / "arms.yaml").open("a") as arms:
        arms.write("mine: {scheme: mine.py}\n")
    (config.parent / "mine.py").write_text("def credit(group):\n    return []\n")
    assert re.findall(r"(\w+): .* tokens to sample", preflight(24564, target="trial")) == ["trial"]


def test_a_busy_card_is_refused(preflight):
    assert "MISSING" not in preflight(24564, free=23000)
    said = preflight(24564, free=21000)
    assert "MISSING free GPU memory: in bfcl, sampling takes 23.2 GB, and only 22.0 of 25.8" in said
    assert "an update takes" not in said
    assert "MISSING" not in preflight(24564, free=21000, vllm={"memory": 0.8})
    assert "an update takes" in preflight(24564, free=9000)


def test_what_is_unknown_is_never_printed_as_zero(preflight, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    unknown_model = {"models": {"qwen3_4b": {"name": str(tmp_path), "revision": None}}}
    for said in (preflight("[N/A]", **unknown_model), preflight(24564, **unknown_model)):
        assert "an unknown number of hours" in said
        assert "The peak of memory is unknown" in said
        assert not re.search(r"\b0(\.0)? (GB|hours)", said)
    assert "free memory was not checked" in preflight("[N/A]")


@pytest.mark.parametrize(
    ("job", "configured", "expected"),
    [
        (None, ["0"], ["0"]),
        ("7", ["0"], ["2", "3"]),
        ("7", ["0", "3"], ["3"]),
        ("7", None, ["2", "3"]),
    ],
)
def test_slurms_allocation_is_never_left(monkeypatch, job, configured, expected):
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": "2,3"})
    os.environ.update({"SLURM_JOB_ID": job} if job else {})
    assert gpu_ids(configured) == expected


def test_a_job_numbers_the_cards_as_the_preflight_does(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"CUDA_DEVICE_ORDER": "FASTEST_FIRST"})
    lease_gpu(["1"])
    assert os.environ == {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def test_an_old_card_is_told_to_use_float16(preflight):
    assert "MISSING bfloat16" in preflight(32768, capability=7.0, precision="bfloat16")
    assert "MISSING" not in preflight(32768, capability=7.0)


def test_a_python_without_headers_is_refused(preflight, tmp_path):
    home = tmp_path / "bare"
    (home / "lib").mkdir(parents=True)
    library = sysconfig.get_path("stdlib")
    (home / "lib" / library.rpartition("/")[2]).symlink_to(library)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONHOME="{home}" exec "{sys._base_executable}" "$@"\n')
    python.chmod(0o755)
    assert "MISSING Python.h" in preflight(24564, vllm={"python": str(python)})


def test_dvcs_copy_counts_toward_the_disk(preflight, monkeypatch):
    def with_free(gigabytes, **options):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=gigabytes * 1e9))
        return preflight(24564, **options)

    # 32 adapters of 33 million float32 numbers are 4.2 GB.
    assert "MISSING disk" in with_free(4)
    assert "a snapshot would lack room" in with_free(6)
    assert "MISSING room for DVC's copy" in with_free(6, snapshot=True)
    assert not re.search("MISSING|would lack", with_free(9, snapshot=True))
