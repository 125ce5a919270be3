"""What an earlier release stored still opens, and still gives its numbers."""

import json
import re
import runpy
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checkout import ROOT, TABLE, Checkout, edit, needs_git
from planning import plan_study

from turncredit.benchmarks.interface import Action, Step
from turncredit.benchmarks.own import OwnBenchmark
from turncredit.benchmarks.transcript import replay
from turncredit.credit import Batch, turn_advantages
from turncredit.credit.assign import CreditRule, annotate_batch, assign_credit, rewards_of
from turncredit.credit.storage import read_credit
from turncredit.density.storage import read_measures
from turncredit.episodes.first_error import FIRST_ERRORS_FORMAT
from turncredit.episodes.storage import read_episodes, write_episodes
from turncredit.formats import read_json
from turncredit.registration.file import read_registration
from turncredit.results.csv_file import csv_text, read_table
from turncredit.statistics.fidelity import GRADIENT_FORMAT
from turncredit.store.record import read_record
from turncredit.training.diagnostics import read_diagnostics
from turncredit.user_code import load_keyed, read_sources

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.name.isdigit())
LATEST = ROOT / "tests/released/20f222b"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_config_plans_and_its_tables_recompute(release, tmp_path):
    checkout, snakefile = Checkout.fresh(tmp_path), []
    shutil.rmtree(tmp_path / "config")
    shutil.copytree(release / "config", tmp_path / "config")
    shutil.copytree(release / "reference", tmp_path / "results/reference")
    if (release / "schemes").is_dir():
        shutil.copytree(release / "schemes", tmp_path / "schemes")
        shutil.copy(release / "Snakefile", tmp_path / "released.smk")  # which includes ours
        snakefile = ["--snakefile", "released.smk"]
    assert re.search(r"tables +not made yet", checkout.snakemake(TABLE, "--dry-run", *snakefile))
    for table in ("table2", "density"):
        printed = checkout.turncredit("audit", f"results/reference/{table}.csv", "--json")
        assert '"recomputes": true' in printed
    row = ("--row", "vd_retail", "--full")
    assert "density/references" in checkout.turncredit(
        "audit", "results/reference/table2.csv", *row
    )


@pytest.fixture
def stored(tmp_path):
    """A study with the references of 20f222b, and a config that this release refuses."""
    study = Checkout.fresh(tmp_path)
    shutil.copytree(LATEST / "reference", tmp_path / "results/reference")
    for scale in ("laptop", "small"):
        (tmp_path / f"config/scales/{scale}.yaml").write_text("warm_starts: {sources: {even: {}}}")
    return study


@pytest.mark.parametrize(
    ("folder", "rows", "row"),
    [
        pytest.param("", 43, "cross_family", marks=pytest.mark.slow),
        ("small/", 50, "bfcl_gain_support"),
    ],
)
def test_the_references_of_20f222b_open_and_audit(stored, folder, rows, row):
    table = f"results/reference/{folder}table2.csv"
    assert "config/scales/laptop.yaml" in stored.turncredit("freeze", "laptop", status=2)
    whole = stored.turncredit("audit", table)
    assert (f"{rows} of {rows} rows equal" in whole, "not its verdicts" in whole) == (True, True)
    assert "1 of 1 row equal" in stored.turncredit("audit", table, "--row", row)


def test_a_stored_trials_length_weighting_is_checked_as_episode_weighting(tmp_path):
    study, table = Checkout.fresh(tmp_path), tmp_path / "results/reference/trial.csv"
    shutil.copytree(ROOT / "tests/released/2/reference", table.parent)
    row, *others = read_table(table)
    assert "audit passed" in study.turncredit("audit", table)
    table.write_text(csv_text([row | {"length_weighting": "0.5"}, *others]))
    with patch("turncredit.audit.stored_run.damage_to", return_value=None):
        output = study.turncredit("audit", table, "--row", row["id"], status=1)
    assert "episode_weighting is '0.5', but recomputes as" in " ".join(output.split())


def test_a_wrong_estimate_of_20f222b_is_still_found(stored):
    folder = stored.path / "results/reference/small"
    (row,) = (row for row in read_table(folder / "table2.csv") if row["id"] == "bfcl_per_turn")
    edit(folder / "table2.csv", f",{row['estimate']},{row['ci_low']},", f",0.5,{row['ci_low']},")
    with patch("turncredit.audit.stored_run.damage_to", return_value=None):
        output = stored.turncredit("audit", folder / "table2.csv", "--row", row["id"], status=1)
    assert "estimate is '0.5', but recomputes as" in output


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("table4", "table5", "table8", "crossover", "density", "bases", "pilot", "error_sweep"),
        *("leaderboard", "fidelity", "curves", "oracle_sweep", "published_contrasts"),
    ],
)
def test_the_other_tables_of_20f222b_audit(stored, name):
    assert "audit passed" in stored.turncredit("audit", f"results/reference/{name}.csv")


@pytest.mark.parametrize("release", [*RELEASES, LATEST], ids=lambda path: path.name)
def test_its_episodes_open_whole(release, tmp_path):
    write_episodes(read_episodes(release / "episodes.parquet"), tmp_path / "again.parquet")
    stored = pq.read_table(release / "episodes.parquet")
    again = pq.read_table(tmp_path / "again.parquet", columns=stored.column_names)
    assert stored.to_pylist() == again.to_pylist() != []


def test_a_scheme_can_be_frozen_beside_the_first_releases_artifacts(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    shutil.unpack_archive(ROOT / "tests/released/1/reference/artifacts.zip", tmp_path)
    assert checkout.artifacts("credit/per_turn/seed2-*")
    confirming = "beyond: {confirmation: {extends: retail, seeds: [2, 4]}}"
    checkout.edit("config/scales/smoke.yaml", "\nseeds:", f"\n{confirming}\nseeds:")
    output = checkout.turncredit("freeze", "smoke")
    registration = json.loads((tmp_path / "config/registered/smoke.json").read_text())
    assert "beyond/leaderboard/per_turn" in registration["plan"]["claims"], output
    assert "beyond/leaderboard/per_turn" not in registration["too_late"]


@pytest.mark.parametrize("release", [RELEASES[1], LATEST], ids=lambda path: path.name)
def test_its_library_program_prints_the_same(release, capsys, monkeypatch):
    def upgraded(rewards, progress, scheme, **given):
        """The changelog's step for `proxmo`, which no longer guesses success from a reward."""
        if scheme == "proxmo":
            with pytest.raises(ValueError, match="needs `success`"):
                turn_advantages(rewards, progress, scheme, **given)
            given["success"] = [reward >= 1 for reward in rewards]
        return turn_advantages(rewards, progress, scheme, **given)

    monkeypatch.setattr("turncredit.credit.turn_advantages", upgraded)
    runpy.run_path(str(release / "library.py"))
    assert json.loads(capsys.readouterr().out) == json.loads((release / "library.json").read_text())


@needs_git
@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_its_schemes_and_benchmark_file_run_and_stay_registered(release, tmp_path, monkeypatch):
    study = Checkout(shutil.copytree(release, tmp_path / "study"))
    shutil.copytree(release / "reference", study.path / "results/reference")
    audit = study.turncredit("audit", "results/reference/trial.csv", "--row", "my_gae", "--full")
    assert ("An earlier release stored " in audit, "other code made" in audit) == (True, True)
    command = Path(sys.executable).with_name("turncredit")
    patch = study.run(command, "audit", "results/reference/trial.csv", "--patch")
    assert ("+# An uncommitted note." in patch, "An uncommitted note" in audit) == (True, False)
    study.git("init")
    study.commit()
    monkeypatch.chdir(study.path)
    plan, episodes = plan_study({"scale": "smoke"}), read_episodes(Path("episodes.parquet"))
    registered = plan.target("confirmation").settings["registration"]["exploratory"]
    assert registered == {f"my_{file.stem}": None for file in Path("schemes").glob("*.py")}
    for file in ("schemes/before_writes.py", "schemes/gae.py", "schemes/writes_random_reads.py"):
        scheme = load_keyed(file, read_sources(file).digests)
        batch = Batch(episodes, rewards_of(episodes, "support"))
        notes = annotate_batch(batch, scheme) if hasattr(scheme, "annotate") else ()
        credits = assign_credit(episodes, CreditRule("support", file, "spread"), scheme, notes)
        assert [len(c.turn_advantages) for c in credits] == [len(e.turns) for e in episodes]
    benchmark = OwnBenchmark(file := "environments/interview.py", read_sources(file).digests)
    task = next(iter(benchmark.task_facts()))
    assert replay(benchmark.environment(task), task, [Step(speech="apple")] * 6).success


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("record.json", read_record),
        ("training.json", lambda file: read_diagnostics(file.parent)),
        ("first_errors.json", lambda file: read_json(file, FIRST_ERRORS_FORMAT)),
        ("gradient.json", lambda file: read_json(file, GRADIENT_FORMAT)),
    ],
)
def test_the_json_files_of_20f222b_open_whole(name, read):
    file = LATEST / "stored" / name
    content = json.loads(file.read_bytes())
    assert read(file) == {k: v for k, v in content.items() if k not in ("format", "checksum")}


@pytest.mark.parametrize(
    ("name", "read"), [("measures.parquet", read_measures), ("advantages.parquet", read_credit)]
)
def test_the_parquet_files_of_20f222b_open_whole(name, read):
    stored = pq.read_table(file := LATEST / "stored" / name)
    rows = [asdict(row) for row in read(file)]
    assert pa.Table.from_pylist(rows, stored.schema).to_pylist() == stored.to_pylist() != []


@pytest.mark.parametrize("scale", ["smoke", "laptop", "small", "gpu24", "paper"])
def test_the_registrations_of_20f222b_open_under_their_hashes(scale, monkeypatch):
    monkeypatch.chdir(LATEST / "study")
    content = json.loads(Path(f"config/registered/{scale}.json").read_bytes())
    registration = read_registration(scale)
    assert content["sha256"].startswith(registration.name)
    assert list(registration.plan["claims"]) == list(content["claims"])


def test_explain_says_what_20f222b_said(stored):
    arguments = ("--row", "cross_family", "--examples", "1", "--json")
    printed = stored.turncredit("explain", "results/reference/table2.csv", *arguments)
    assert json.loads(printed) == json.loads((LATEST / "stored/explain.json").read_bytes())


def test_a_scheme_file_of_20f222b_gives_the_same_credit(monkeypatch):
    monkeypatch.chdir(LATEST)
    file, episodes = "schemes/late_calls.py", read_episodes(Path("episodes.parquet"))
    scheme = load_keyed(file, read_sources(file).digests)
    notes = annotate_batch(Batch(episodes, rewards_of(episodes, "support")), scheme)
    rule = CreditRule("support", file, "spread", options={"power": 2})
    credits = assign_credit(episodes, rule, scheme, notes)
    expected = read_credit(Path("stored/advantages.parquet"))
    for credit, stored in zip(credits, expected, strict=True):
        assert credit.turn_advantages == pytest.approx(stored.turn_advantages)
    assert any(credit.turn_advantages.any() for credit in credits)


def test_a_benchmark_file_of_20f222b_with_tools_runs(monkeypatch):
    monkeypatch.chdir(LATEST / "study")
    file = "examples/environments/stockroom.py"
    benchmark = OwnBenchmark(file, read_sources(file).digests)
    orders = [Action("order", {"shelf": "S0", "count": count}) for count in (1, 2)]
    episodes = [
        replay(benchmark.environment("0"), "0", [Step([order]), Step(speech="Done.")])
        for order in orders
    ]
    assert [episode.training_support for episode in episodes] == [1, 0.5]
