"""Snapshots with the real DVC, pruning, and the reference run."""

import json
import shutil

import pytest
import yaml
from checkout import (
    ROOT,
    TABLE,
    Checkout,
    arm_and_summaries,
    artifacts_made,
    change_one_byte,
    contents,
    needs_git,
)
from forgery import rewrite_episodes

pytestmark = needs_git

# Makes new artifacts without training: only the tables read it.
FEW_DRAWS = ["statistics={bootstrap_draws: 50}"]
REFERENCE_TABLE = "results/reference/table2.csv"


@pytest.fixture(scope="module")
def published(smoke_run, tmp_path_factory):
    """A run that was pushed to a local folder, made the reference, and committed."""
    folder = tmp_path_factory.mktemp("published")
    checkout = smoke_run.copy_to(folder / "study")
    checkout.dvc("remote", "add", "--default", "shelf", str(folder / "remote"))
    assert "files pushed" in checkout.snakemake("reference")
    checkout.commit()
    return checkout


@pytest.fixture
def clone(published, tmp_path):
    return published.clone_to(tmp_path / "clone")


@pytest.mark.slow
def test_after_a_clone_and_dvc_pull_nothing_is_trained_and_an_edit_is_noticed(published, clone):
    clone.dvc("pull")
    assert artifacts_made(clone.snakemake(TABLE)) == {"setup tau2": 1}
    assert (clone.path / TABLE).read_bytes() == (published.path / TABLE).read_bytes()
    assert "audit passed" in clone.turncredit("audit", TABLE)
    assert "All tables are identical" in clone.turncredit("diff")

    clone.edit("config/arms.yaml", "shuffle_of: per_turn", "shuffle_of: binary")
    assert artifacts_made(clone.snakemake(TABLE)) == arm_and_summaries("shuffled")
    differences = clone.turncredit("diff", status=1)
    assert "arm_settings.shuffled.scheme: per_turn -> uniform" in differences
    assert "training.csv" in differences


@pytest.mark.slow
def test_a_snapshot_needs_no_remote_and_a_hardlinked_cache_survives_later_runs(rerun):
    rerun.dvc("config", "cache.type", "hardlink")
    assert "no default remote" in rerun.snakemake("snapshot")
    tables = rerun.artifact("tables/*")
    assert (rerun.path / tables / "table2.csv").stat().st_nlink == 2
    cache = contents(rerun.path / ".dvc/cache")
    assert artifacts_made(rerun.snakemake(TABLE, settings=FEW_DRAWS)) == {"tables tables": 1}
    rerun.snakemake(TABLE, settings=["job_cores=2"])
    rerun.edit(TABLE, "inconclusive", "supported")
    assert contents(rerun.path / ".dvc/cache") == cache
    assert len(rerun.artifacts("tables/*")) == 2


def test_a_damaged_run_is_not_snapshotted(rerun):
    adapter = rerun.artifact("train/binary/seed1-*/adapter_model.safetensors")
    change_one_byte(rerun.path / adapter)
    assert f"{adapter}: changed" in rerun.snakemake("snapshot", status=1)
    assert not (rerun.path / "data.dvc").exists()


@pytest.mark.slow
def test_pulling_restores_and_repairs_and_keeps_what_was_never_snapshotted(published, tmp_path):
    checkout = published.copy_to(tmp_path / "copy")
    checkout.snakemake(TABLE, settings=FEW_DRAWS)
    (checkout.path / "data/notes.txt").write_text("mine")
    whole = contents(checkout.path / "data")
    shutil.rmtree(checkout.path / ".dvc/cache")
    shutil.rmtree(checkout.path / "data/smoke/train/binary")
    change_one_byte(checkout.path / checkout.artifact("rollouts/*/seed1-*/episodes.parquet"))

    output = checkout.turncredit("pull")
    assert "Added 3 artifacts and repaired 1" in output
    assert f"takes seconds: snakemake --cores all {TABLE} --config scale=smoke" in output
    after = contents(checkout.path / "data")
    assert {path: after[path] for path in whole} == whole
    assert all(".partial-" in str(path) for path in after.keys() - whole.keys())


def test_pulling_leaves_out_what_rests_on_other_bytes_than_ours(published, clone):
    rollouts = published.artifact("rollouts/base/seed1-*")
    shutil.copytree(published.path / rollouts, clone.path / rollouts)
    rewrite_episodes(clone.path / rollouts, lambda episodes: episodes[::-1])
    ours = contents(clone.path / rollouts)
    output = clone.turncredit("pull")
    assert "Left out 21" in output  # with six arms' three steps, V_d and the tables
    assert output.endswith(f"turncredit discard {rollouts}\n")
    assert "bring back 0 of them" in clone.turncredit("discard", str(rollouts))
    assert contents(clone.path / rollouts) == ours
    assert "retail/binary, retail/per_turn" in clone.forecast()


def test_a_pull_that_cannot_be_served_says_why_and_loses_nothing(published, tmp_path):
    checkout = published.copy_to(tmp_path / "copy")
    checkout.dvc("remote", "remove", "shelf")
    adapter = checkout.artifact("train/binary/seed1-*")
    weights = (checkout.path / adapter / "adapter_model.safetensors").read_bytes()
    shutil.rmtree(checkout.path / adapter)
    for path, content in contents(checkout.path / ".dvc/cache").items():
        if content == weights:
            (checkout.path / ".dvc/cache" / path).unlink()
    before = contents(checkout.path / "data")
    assert f"Could not restore:\n  {adapter}" in checkout.turncredit("pull", status=1)
    shutil.rmtree(checkout.path / ".dvc/cache")
    assert "dvc remote add" in checkout.turncredit("pull", status=2)
    assert contents(checkout.path / "data") == before


def test_a_file_missing_from_the_remote_costs_its_artifact_alone(published, clone, tmp_path):
    remote = shutil.copytree(published.path.parent / "remote", tmp_path / "remote")
    clone.dvc("remote", "modify", "shelf", "url", str(remote))
    adapter = published.artifact("train/binary/seed1-*")
    weights = (published.path / adapter / "adapter_model.safetensors").read_bytes()
    (lost,) = (path for path, content in contents(remote).items() if content == weights)
    (remote / lost).unlink()
    output = clone.turncredit("pull", status=1)
    assert "Added 66 artifacts" in output
    assert f"Could not restore:\n  {adapter}" in output


@pytest.mark.slow
def test_prune_spares_the_work_of_an_unfinished_run(rerun):
    rerun.snakemake("--until", "credit", settings=["no_progress=last", "arms=[per_turn]"])
    assert len(rerun.artifacts("credit/per_turn/*")) == 6
    assert "no stale artifacts" in rerun.turncredit("prune", "smoke")


@pytest.mark.slow
def test_prune_shows_first_and_removes_only_the_named_scales_stale_artifacts(rerun):
    original = rerun.artifacts("tables/*")
    for draws in (50, 60):
        rerun.snakemake(TABLE, settings=[f"statistics={{bootstrap_draws: {draws}}}"])
    current = json.loads((rerun.path / "results/tables.record.json").read_text())["path"]
    (stale,) = set(rerun.artifacts("tables/*")) - {*original, rerun.path / current}
    leftover = rerun.path / "data/smoke/train/binary/.partial-0"
    leftover.mkdir()
    shutil.copytree(stale, rerun.path / "data/laptop/tables" / stale.name)
    (rerun.path / "data/smoke/notes.txt").write_text("mine")
    before = contents(rerun.path / "data")

    shown = rerun.turncredit("prune", "smoke")
    assert stale.name in shown
    assert contents(rerun.path / "data") == before
    rerun.turncredit("prune", "smoke", "--yes")
    gone = {
        rerun.path / "data" / p.parent for p in before.keys() - contents(rerun.path / "data").keys()
    }
    assert (gone, leftover.exists()) == ({stale}, False)
    assert "no stale artifacts" in rerun.turncredit("prune", "smoke")
    assert "unknown scale" in rerun.turncredit("prune", "..", "--yes", status=2)


def test_discard_takes_what_was_made_from_an_artifact_and_nothing_outside_data(rerun):
    before = set(rerun.artifacts("*/*/*-*"))
    rerun.turncredit("discard", "data/smoke/train/binary", "--yes")
    gone = {
        path.parent.relative_to(rerun.path) for path in before - set(rerun.artifacts("*/*/*-*"))
    }
    assert set(map(str, gone)) == {"data/smoke/train/binary", "data/smoke/evaluate/binary"}
    assert not rerun.artifacts("tables/*")
    for path in (".", "resources", "data/../src", "data/none"):
        assert "neither an artifact" in rerun.turncredit("discard", path, "--yes", status=2)


@pytest.mark.slow
def test_running_one_scale_leaves_the_results_of_the_others_alone(published, tmp_path):
    checkout = published.copy_to(tmp_path / "copy")
    others = ("results/smoke", "results/reference", "data/smoke")
    before = [contents(checkout.path / folder) for folder in others]
    checkout.snakemake("benchmarks", scale="laptop")
    assert (checkout.path / TABLE).exists()
    checkout.snakemake("runs/laptop/shared/references/retail")
    assert [contents(checkout.path / folder) for folder in others] == before


def test_the_reference_is_audited_in_a_clone_with_no_data(clone):
    report = json.loads(clone.turncredit("audit", REFERENCE_TABLE, "--json"))
    assert (report["checks"]["recomputed_from"], report["in_snapshot"]) == ("scores", True)
    replay = ["audit", REFERENCE_TABLE, "--row", "dense_vs_binary", "--replay"]
    assert "`turncredit pull` restores them" in clone.turncredit(*replay, status=1)
    for name in ("table2.csv", "training.csv", "artifacts.tar.xz"):
        change_one_byte(clone.path / "results/reference" / name)
        output = clone.turncredit("audit", REFERENCE_TABLE, status=1)
        assert f"FAILED results/reference/{name}: changed" in output
        clone.git("restore", "results/reference")


def test_a_clone_with_no_data_reaches_a_headline_rows_episodes(published, clone):
    row = (REFERENCE_TABLE, "--row", "per_turn_vs_uniform")
    command = clone.turncredit("audit", *row).partition("Read its episodes:\n")[2].splitlines()[0]
    listing = clone.turncredit(*command.split()[1:])
    assert listing == published.turncredit(*command.split()[1:])
    task = listing.splitlines()[2].split()[0]
    assert "per_turn=" in clone.turncredit(*command.split()[1:], "--task", task)
    assert "of 3 seeds. `turncredit pull`" in clone.turncredit("explain", *row)
    assert " seeds. `turncredit pull`" not in published.turncredit("explain", *row)
    refusal = clone.turncredit("episode", REFERENCE_TABLE, "evaluate/ternary/seed1", status=2)
    assert "keeps no episodes" in refusal


def test_a_row_of_the_small_reference_leads_to_its_base_policys_episodes():
    project, row = Checkout(ROOT), ("results/reference/small/table2.csv", "--row", "bfcl_per_turn")
    command = project.turncredit("audit", *row).partition("Read its episodes:\n")[2].splitlines()[0]
    assert "50 episodes in" in project.turncredit(*command.split()[1:])
    assert "it has evaluate/base/seedN" in project.turncredit("explain", *row, status=2)


def test_no_rule_takes_the_reference_for_a_result(clone):
    assert "That is 68 artifacts" in clone.forecast()
    assert "No rule to produce" in clone.snakemake(REFERENCE_TABLE, status=1)
    shutil.copy(
        clone.path / "config/scales/smoke.yaml", clone.path / "config/scales/reference.yaml"
    )
    assert "rename this scale" in clone.snakemake(TABLE, scale="reference", status=2)


@pytest.mark.parametrize(
    "name",
    [
        *("table2.csv", "curves_summary.csv", "small/table2.csv"),
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("paper.pdf", "crossover.csv", "error_sweep.csv", "second_set/table2.csv")
        ),
    ],
)
def test_the_projects_own_reference_passes_its_audit(tmp_path, name):
    checkout = Checkout.fresh(tmp_path / "study")
    shutil.copytree(ROOT / "results/reference", checkout.path / "results/reference")
    assert "audit passed" in checkout.turncredit("audit", f"results/reference/{name}")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="the project is not a git checkout")
def test_the_report_leads_to_the_rows_that_it_quotes_from_small():
    row = "reference/small/table2_details/bfcl_gain_support"
    printed = Checkout(ROOT).turncredit("audit", "results/reference/paper.pdf", "--row", row)
    assert "uniform - base in support" in printed
    assert "1 of 1 row equal" in printed


def test_the_committed_reference_is_the_run_that_the_committed_pointer_names():
    pointer, index = (
        yaml.safe_load(Checkout(ROOT).git("-c", "safe.directory=*", "show", f"HEAD:{name}"))
        for name in ("data.dvc", "results/reference/reference.json")
    )
    assert pointer["outs"][0]["md5"] == index["snapshot"]
