"""`turncredit audit` and `episode`, on a real run."""

import hashlib
import json
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from checkout import ARMS, DETAILS, TABLE, Checkout, artifacts_made, change_one_byte, needs_git
from forgery import record_again, rewrite_episodes
from samples import episode_with

from turncredit.audit import findings
from turncredit.audit.summary import print_summary
from turncredit.audit.transcript import print_episode
from turncredit.audit.tree import print_details
from turncredit.credit.storage import read_credit
from turncredit.episodes.storage import read_episodes
from turncredit.store.record import read_record, write_record
from turncredit.workflow.status import TableStatus


@pytest.fixture
def status(monkeypatch):
    """Stands in for the workflow's dry run, which takes seconds. Call it to give its answer."""

    def answer(state, *causes):
        monkeypatch.setattr(findings, "table_status", lambda _: TableStatus(state, list(causes)))

    answer("current")
    return answer


def audit_json(checkout, *arguments, status=0):
    return json.loads(checkout.turncredit("audit", *arguments, "--json", status=status))


def problems(report):
    return [failure["problem"] for failure in report["failures"]]


@pytest.mark.parametrize(
    "name", ["table2_details", "density", "table1", "training", "task_scores_retail"]
)
def test_every_measured_row_passes_and_leads_to_its_episodes(
    smoke_run, name, tmp_path, monkeypatch, capsys, status
):
    monkeypatch.chdir(smoke_run.path)
    table = Path(f"results/{name}.csv")
    evidence = findings.collect_evidence(findings.open_run(table, tmp_path))
    recomputed = findings.recompute(evidence)
    # These are the same for every row.
    monkeypatch.setattr(findings, "open_run", lambda *_: evidence.run)
    monkeypatch.setattr(findings, "collect_evidence", lambda *_: evidence)
    monkeypatch.setattr(findings, "recompute", lambda *_: recomputed)
    rows = findings.audit_file(table, None, False, tmp_path)["rows"]
    assert len({row["id"] for row in rows}) == len(smoke_run.table(f"{name}.csv"))
    for row in rows if name == "table2_details" else rows[:: len(rows) // 5]:
        report = findings.audit_file(table, row["id"], False, tmp_path)
        print_summary(report)
        assert (report["passed"], report["checks"]["recomputed_from"]) == (True, "episodes")
        is_of_logs = row["cells"].get("source", "").startswith("public_logs/")  # which we lack
        measured = row["cells"].get("verdict") != "not run" and not is_of_logs
        assert ("turncredit episode" in capsys.readouterr().out) == measured
        print_details(report)
        tree = capsys.readouterr().out
        assert [a for a in report["artifacts"].values() if a["content"][:12] not in tree] == []


def test_an_outdated_table_fails_and_names_the_cause(smoke_run, status):
    status("outdated", "train uniform: training/loss.py was edited")
    report = audit_json(smoke_run, TABLE, "--row", "dense_vs_binary", status=1)
    assert problems(report) == [f"{TABLE}: OUTDATED: train uniform: training/loss.py was edited"]
    assert (report["current"], report["rows"][0]["recomputes"]) == (False, True)


@pytest.mark.slow
def test_an_edit_outdates_a_table_until_it_is_touched(rerun):
    audit = ("audit", TABLE, "--row", "dense_vs_binary")
    rerun.edit("config/arms.yaml", "shuffle_of: per_turn", "shuffle_of: binary")
    assert re.search(r"OUTDATED: .*shuffled", rerun.turncredit(*audit, status=1))
    rerun.snakemake(TABLE, "--touch")
    assert re.search(r"Kept with --touch.*shuffled", rerun.turncredit(*audit), re.DOTALL)


@needs_git
def test_a_touched_table_passes_and_says_what_made_it(smoke_run, status):
    status("touched", "train uniform: training/loss.py was edited")
    output = " ".join(smoke_run.turncredit("audit", TABLE, "--row", "dense_vs_binary").split())
    assert f"Commit {smoke_run.git('rev-parse', 'HEAD')[:12]} Touched Kept with --touch" in output
    assert "than today's made it: train uniform: training/loss.py was edited" in output
    assert "the present code and settings give" not in output


def test_a_record_that_was_adopted_still_audits(rerun, status):
    folder = rerun.path / rerun.artifact("train/uniform/seed1-*")
    adopted = {"started": "2026-01-01T00:00:00+00:00", "git": {"commit": "a" * 40}}
    write_record(read_record(folder / "record.json") | {"adopted": adopted}, folder)
    output = rerun.turncredit("audit", TABLE, "--row", "dense_vs_binary", "--full")
    assert re.search(r"train/uniform/seed1-\w+ #\w+, adopted at commit a{12}\n", output)


def test_the_chain_of_a_row_is_whole(smoke_run):
    report = audit_json(smoke_run, TABLE, "--row", "shuffled_vs_per_turn")
    (row,) = report["rows"]
    differences = [seed["difference"] for seed in row["seeds"]]
    assert np.mean(differences) == pytest.approx(float(row["cells"]["estimate"]))
    patterns = [
        "[ect]*/shuffled/*",
        "[ect]*/per_turn/*",
        "rollouts/*/*",
        "warm_start/*",
        "tables/*",
    ]
    folders = [folder for pattern in patterns for folder in smoke_run.artifacts(pattern)]
    folders += (smoke_run.path / "resources").glob("tau2-*")
    assert {smoke_run.path / path for path in report["artifacts"]} == set(folders)
    adapter = smoke_run.artifact("train/shuffled/seed1-*")
    weights = (smoke_run.path / adapter / "adapter_model.safetensors").read_bytes()
    files = report["artifacts"][str(adapter)]["files"]
    assert files["adapter_model.safetensors"] == hashlib.sha256(weights).hexdigest()
    assert list(report["settings"]["experiments"]["retail"]["arms"]) == ["shuffled", "per_turn"]
    assert [origin["packages"]["numpy"] for origin in report["origins"]] == [np.__version__]
    assert report["rebuild"] == [f"snakemake --cores all {DETAILS} --config scale=smoke"]


@pytest.mark.parametrize(
    "pattern",
    [
        "data/smoke/train/uniform/seed2-*/adapter_model.safetensors",
        "data/smoke/train/uniform/seed2-*/record.json",
        "data/smoke/rollouts/base/seed1-*/episodes.parquet",
        "data/smoke/evaluate/binary/seed3-*/episodes.parquet",
        TABLE,
        DETAILS,
        "results/tables.record.json",
    ],
)
def test_one_changed_byte_fails_by_name(rerun, pattern, status):
    (file,) = rerun.path.glob(pattern)
    change_one_byte(file)
    output = rerun.turncredit("audit", TABLE, "--row", "dense_vs_binary", status=1)
    assert f"FAILED {file.relative_to(rerun.path)}: " in output


def test_a_missing_artifact_comes_with_the_way_to_get_it_back(rerun, status):
    folder = rerun.artifact("credit/uniform/seed1-*")
    shutil.rmtree(rerun.path / folder)
    output = rerun.turncredit("audit", TABLE, "--row", "dense_vs_binary", "--full", status=1)
    assert f"FAILED {folder}: missing\n       `turncredit pull` restores it" in output
    rebuild = output.partition("Rebuild:\n")[2].splitlines()[0].split()
    rerun.python("-m", *rebuild)
    assert "audit passed" in rerun.turncredit("audit", TABLE)


def test_a_wrong_number_is_found_even_if_every_hash_agrees(rerun, status):
    tables = rerun.artifact("tables/*")
    rerun.edit(tables / "table1.csv", "support,uniform,2,0.", "support,uniform,2,0.9")
    record_again(rerun.path / tables)
    (problem,) = problems(audit_json(rerun, str(tables / "table1.csv"), status=1))
    assert "row support/uniform/2: score is '0.9" in problem


@pytest.mark.slow
def test_only_replay_finds_a_verdict_that_was_stored_wrongly(rerun):
    row = ["results/table1.csv", "--row", "success/base/1"]
    for made_from_them in ("tables/*", "first_errors/*"):
        shutil.rmtree(rerun.path / rerun.artifact(made_from_them))

    def misgrade(episodes):
        first, second, *rest = episodes
        return [replace(first, success=not first.success), replace(second, support=0.123), *rest]

    rewrite_episodes(rerun.path / rerun.artifact("evaluate/base/seed1-*"), misgrade)
    rerun.snakemake(TABLE)
    assert audit_json(rerun, *row)["passed"]
    report = audit_json(rerun, *row, "--replay", status=1)
    assert report["checks"]["replayed"]["episodes"] == 40
    found = [re.search(r"task (\S+), replicate (\d)", problem) for problem in problems(report)]
    assert sorted(match.groups() for match in found) == [("held_out-0", "0"), ("held_out-0", "1")]


@needs_git
@pytest.mark.slow
def test_a_dirty_run_is_rebuilt_from_its_commit_and_patch(rerun, tmp_path):
    with (rerun.path / "config/arms.yaml").open("ab") as arms:
        arms.write("# café\r\n".encode())
    (rerun.path / "notes.txt").write_text("private")
    rerun.edit("config/claims.yaml", "predicts: positive", "predicts: negative")
    rerun.snakemake(TABLE, settings=["statistics={bootstrap_draws: 50}"])
    rerun.git("checkout", "--", "config")
    holders = [p for p in rerun.path.glob("data/**/*.*") if b"predicts: negative" in p.read_bytes()]
    assert [file.name for file in holders] == ["changes.diff"]
    output = rerun.turncredit("audit", TABLE, "--row", "dense_vs_binary", "--full", status=1)
    assert "+    predicts: negative" in output
    assert "OUTDATED" in output
    assert "private" not in output

    *prepare, install, run = audit_json(rerun, TABLE, status=1)["rebuild"]
    assert "make venv" in install
    bin_folder = Path(sys.executable).parent
    rerun.run("sh", "-ec", "\n".join([f'PATH="{bin_folder}:$PATH"', *prepare]))
    rebuilt = Checkout(tmp_path / "rebuild")
    assert (rebuilt.path / "config/arms.yaml").read_bytes().endswith("# café\r\n".encode())
    for folder in ("data", "resources"):
        shutil.copytree(rerun.path / folder, rebuilt.path / folder)
    assert not artifacts_made(
        rebuilt.watching(sys.executable, "-m", *shlex.split(run.removeprefix(".venv/bin/")))
    )
    assert (rebuilt.path / TABLE).read_bytes() == (rerun.path / TABLE).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", TABLE, "--row", "dense_vs_binry"], "did you mean 'dense_vs_binary'"),
        (["audit", "results/density.csv", "--row", "vd"], "references/retail/vd, public_logs/"),
        (["audit", "config/arms.yaml"], "not a table of this workflow"),
        (["audit", "results/laptop/table2.csv"], "no such file"),
        (["episode", TABLE, "rollouts/base/seed9"], "rollouts/base/seed1"),
        (["episode", TABLE, "rollouts/base/seed1", "--task", "x"], "training1-0, training1-1"),
    ],
)
def test_bad_input_gets_one_message(smoke_run, arguments, message):
    (line,) = smoke_run.turncredit(*arguments, status=2).splitlines()
    assert message in line


def test_an_episode_is_shown_with_each_arms_advantage(smoke_run):
    def read(pattern, name, reader):
        return reader(smoke_run.path / smoke_run.artifact(pattern) / name)

    credits = {
        arm: read(f"credit/{arm}/seed2-*", "advantages.parquet", read_credit) for arm in ARMS
    }
    index = next(i for i, c in enumerate(credits["per_turn"]) if c.advantage and not c.no_progress)
    episode = read("rollouts/base/seed2-*", "episodes.parquet", read_episodes)[index]
    which = ["--task", episode.task_id, "--replicate", str(episode.replicate)]
    output = smoke_run.turncredit("episode", TABLE, "rollouts/base/seed2", *which)

    def shown(label):
        return [float(number) for number in re.findall(rf"\b{label}([-+][\d.]+)", output)]

    assert shown("ΔS ") == pytest.approx(episode.progress_deltas, abs=5e-4)
    for arm in ARMS:
        assert shown(f"{arm}=") == pytest.approx(credits[arm][index].turn_advantages, abs=5e-4)
    assert "48 episodes" in smoke_run.turncredit("episode", TABLE, "rollouts/base/seed2")


def test_a_models_text_stays_text(capsys):
    episode = episode_with([1.0])
    turn = replace(episode.turns[0], text="[red]\x1b[2J\x07:smile:")
    print_episode("a path", replace(episode, turns=(turn,)), {}, full=False)
    assert r"[red]\x1b[2J\x07:smile:" in capsys.readouterr().out
