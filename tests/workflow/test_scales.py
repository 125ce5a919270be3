"""Pretrained models, GPUs and Slurm in the real workflow."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from chat_models import template_showing, tiny_chat_scale
from checkout import ROOT, TABLE, Checkout, artifacts_made, change_one_byte, snakemake_command
from planning import plan_study
from scipy import stats

from turncredit.statistics.power import detectable_effect
from turncredit.workflow.estimate import loads_in


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """With no GPU, no vLLM and no model. The hub is offline in all tests."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    return Checkout.fresh(tmp_path / "study")


def test_the_papers_dag_needs_no_gpu_and_no_model(checkout, tmp_path, monkeypatch):
    monkeypatch.chdir(checkout.path)
    jobs, made = plan_study({"scale": "paper"}).jobs("tables"), set()
    with_work = []  # a job whose artifacts another experiment has made loads nothing
    for job in jobs:
        with_work += [] if made >= {*job.links.values()} else [job]
        made.update(job.links.values())
    assert sum(map(loads_in, with_work)) <= 60
    counts = Counter(job.rule for job in jobs)
    assert (counts["common_batch"], counts["model"]) == (8, 5)
    assert not (tmp_path / "hub").exists()


def test_slurm_gets_the_gpu_partition_only_for_jobs_with_a_gpu(checkout):
    profile = "profiles/slurm/profile.yaml"
    checkout.edit(profile, "# slurm_partition: ...", "slurm_partition: cpu-short")
    checkout.edit(profile, "# gpu_partition: ...", "gpu_partition: a100")
    quiet = ("--quiet", "host")
    output = checkout.snakemake("-n", *quiet, "--profile", "profiles/slurm", scale="gpu24")
    jobs = re.findall(r"^(?:local)?rule (\w+):\n(?:    .*\n)*?    resources: (.*)", output, re.M)
    on_gpu = {rule for rule, resources in jobs if "slurm_partition=a100" in resources}
    assert on_gpu == {"screen", "rollouts", "train", "common_batch"}
    assert on_gpu == {rule for rule, resources in jobs if "gpu=1" in resources}
    assert all("slurm_partition=cpu-short" in own for rule, own in jobs if rule not in on_gpu)


def test_a_cluster_run_without_hooks_is_refused_before_any_job(checkout):
    output = checkout.snakemake(TABLE, "--profile", "profiles/slurm", "--no-hooks", status=2)
    assert "--no-hooks: a cluster's jobs" in output


@pytest.mark.slow
def test_a_template_that_drops_tool_results_stops_the_run_before_any_rollout(
    checkout, chat_folders, tmp_path
):
    folder = shutil.copytree(chat_folders["qwen3"], tmp_path / "model")
    (folder / "chat_template.jinja").write_text(template_showing("message.role != 'tool'"))
    scale = tiny_chat_scale(
        chat_folders, models={"agent": {"name": str(folder), "format": "qwen3"}}
    )
    (checkout.path / "config/scales/chat.yaml").write_text(json.dumps(scale))
    output = checkout.snakemake(TABLE, "--until", "rollouts", scale="chat", status=1)
    assert (
        f"error: {folder}: in the format qwen3, its chat template loses the tools' results"
        in output
    )
    assert not list(checkout.path.glob("*/chat/rollouts/*"))


@pytest.mark.parametrize("target", ["preflight", TABLE])
def test_the_preflight_names_all_that_is_missing_before_any_job(checkout, target):
    settings = ["only=retail", "vllm={python: nowhere/python}"]
    output = checkout.snakemake(target, scale="paper", settings=settings, status=2)
    for missing in ("a GPU", "vLLM: nowhere/python", "model access: Qwen/Qwen3-14B"):
        assert f"MISSING {missing}" in output
    assert re.search(
        r"retail: [\d.]+M tokens to sample, .* GPU hours; 12 seeds, so effects from", output
    )
    assert not (checkout.path / "resources").exists()


@pytest.mark.parametrize("seeds", [3, 12])
def test_the_detectable_effect_has_the_stated_power(seeds):
    effect = detectable_effect(0.058, seeds)
    differences = stats.norm(effect, 0.058).rvs((20_000, seeds), random_state=0)
    test = stats.ttest_1samp(differences, 0, axis=1)
    assert ((test.pvalue < 0.05) & (test.statistic > 0)).mean() == pytest.approx(0.8, abs=0.01)


def test_concurrent_jobs_never_share_a_gpu(tmp_path):
    script = """
import os, time
from turncredit.workflow.gpus import gpu_ids, lease_gpu
lease_gpu(gpu_ids(None))
started = time.time()
time.sleep(1.5)
print(os.environ["CUDA_VISIBLE_DEVICES"], started, time.time())
"""
    environment = os.environ | {
        "CUDA_VISIBLE_DEVICES": "7,GPU-made/up",
        "PYTHONPATH": str(ROOT / "src"),
    }
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "text": True}
    jobs = [subprocess.Popen([sys.executable, "-c", script], **options) for _ in range(5)]
    spans = [job.communicate()[0].split() for job in jobs]
    assert {gpu for gpu, *_ in spans} == {"7", "GPU-made/up"}
    for first, second in itertools.combinations(spans, 2):
        apart = float(first[2]) <= float(second[1]) or float(second[2]) <= float(first[1])
        assert apart or first[0] != second[0]


@pytest.mark.slow
def test_a_model_in_a_folder_goes_through_both_benchmarks_and_its_bytes_are_in_the_key(
    rerun, chat_folders, tmp_path
):
    folders = chat_folders | {"qwen3": shutil.copytree(chat_folders["qwen3"], tmp_path / "model")}
    bfcl = {
        "benchmark": "bfcl",
        "categories": ["base"],
        "screen": {"tasks": 1, "episodes_per_task": 2},
    }
    scale = tiny_chat_scale(folders, experiments={"bfcl": {"tasks": bfcl}}, evidence="replication")
    (rerun.path / "config/scales/chat.yaml").write_text(json.dumps(scale))
    output = rerun.snakemake(TABLE, scale="chat")
    assert "Nothing is missing" in output
    assert artifacts_made(output)["evaluate uniform"] == 2
    rows = {row["id"]: row for row in rerun.table("table2_details.csv")}
    for name, benchmark in (("uniform_vs_base", "retail"), ("vd_bfcl", "bfcl")):
        assert rows[name]["setting"].startswith(
            f"{benchmark}, the benchmark's own tasks, {tmp_path}"
        )
        assert rows[name]["evidence"] == "replication"
    for row in ("bfcl/uniform/1", "retail/uniform/1"):
        assert "2 episodes" in rerun.turncredit(
            "audit", "results/training.csv", "--row", row, "--replay"
        )

    change_one_byte(folders["qwen3"] / "model.safetensors")
    assert "model        agent: fingerprint: " in rerun.forecast(scale="chat")


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("slurmctld") and shutil.which("ip") and os.geteuid() == 0),
    reason="needs Slurm, munge and iproute2, and root",
)
def test_the_smoke_table_on_a_real_slurm_equals_the_local_one(smoke_run, tmp_path):
    checkout = Checkout.fresh(tmp_path / "study")
    checkout.snakemake("benchmarks")  # the cluster has no network
    cluster = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    cluster += ["sh", ROOT / "tests/helpers/on_slurm.sh"]
    options = [
        "--profile",
        "profiles/slurm",
        "--slurm-no-account",
        "--slurm-status-command",
        "squeue",
    ]
    arms = ["arms=[uniform, per_turn]"]
    options += ["--slurm-init-seconds-before-status-checks", "2"]
    output = checkout.run(*cluster, *snakemake_command(TABLE, *options, settings=arms))
    submitted = re.findall(r"submitted with SLURM jobid .*/slurm_logs/rule_(\w+)/", output)
    assert Counter(submitted) == {"warm_start": 1, "rollouts": 1, "train": 2, "evaluate": 3}
    smoke_run = smoke_run.copy_to(tmp_path / "local")
    smoke_run.snakemake(TABLE, settings=arms)
    for table in (smoke_run.path / "results").glob("*.csv"):
        assert (checkout.path / "results" / table.name).read_bytes() == table.read_bytes()


def test_miniatures_can_be_planned_on_vllm(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    jobs = plan_study({"scale": "smoke", "engine": "vllm"}).jobs("tables")
    assert {"common_batch", "mistakes"} <= {job.rule for job in jobs}
