"""The real workflow, on the smoke scale."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from unittest.mock import patch

import datasets
import numpy as np
import pytest
from checkout import ARMS, ROOT, TABLE, Checkout, artifacts_made, edit
from official import OfficialEvaluator
from planning import plan_study
from scipy import stats

from turncredit.benchmarks.compact import open_world, requests_in
from turncredit.credit.storage import read_credit
from turncredit.episodes.storage import read_episodes
from turncredit.settings.study import load_study
from turncredit.store.making import Store
from turncredit.store.record import read_record, write_record
from turncredit.workflow.progress import Progress
from turncredit.workflow.worker import _lock_of

CLAIM_4 = ("k_median", "k1_share", "chain_length", "vd_retail")


def rows_of(checkout):
    return {row["id"]: row for row in checkout.table("table2_details.csv")}


def episodes_in(checkout, pattern):
    folders = checkout.artifacts(pattern)
    return [episode for folder in folders for episode in read_episodes(folder / "episodes.parquet")]


def test_the_table_has_every_claim_and_names_what_is_behind_it(smoke_run, laptop):
    rows = rows_of(smoke_run)
    logs, quantities = laptop.public_logs["retail"], ("k_median", "k1_share", "calls", "vd")
    by_log = [f"public_logs/retail/{log}/{quantity}" for log in logs for quantity in quantities]
    assert list(rows) == [*laptop.claims.rows, *laptop.claims.further_rows, *by_log]
    contrasts = ("dense_vs_binary", "per_turn_vs_uniform", "shuffled_vs_per_turn")
    evidence = dict.fromkeys(contrasts, "stand-in") | dict.fromkeys(CLAIM_4, "benchmark data")
    for row_id in laptop.claims.rows:
        row = rows[row_id]
        assert (row["scale"], row["evidence"]) == ("smoke", evidence.get(row_id, ""))
        measured = row_id in evidence
        assert (
            bool(row["estimate"])
            == bool(row["policy"])
            == (row["verdict"] != "not run")
            == measured
        )
    assert [row["id"] for row in smoke_run.table("table2.csv")] == list(laptop.claims.rows)
    closing = smoke_run.first_run[smoke_run.first_run.index("Made ") :].splitlines()
    assert (len(closing) <= 40, max(map(len, closing)) <= 80) == (True, True)
    assert [line[:2] for line in closing if line[1] == "."] == [f"{n}." for n in range(1, 9)]
    results = smoke_run.path / "results"
    assert all((results / f"table2.{suffix}").stat().st_size for suffix in ("md", "tex", "png"))
    assert (results / "smoke/table2.csv").read_bytes() == (results / "table2.csv").read_bytes()


@pytest.mark.parametrize("metric", ["support", "success"])
def test_the_tables_follow_from_the_episodes(smoke_run, metric):
    scores = {}
    for arm in ("base", *ARMS):
        by_seed = defaultdict(list)
        for episode in episodes_in(smoke_run, f"evaluate/{arm}/*"):
            by_seed[episode.seed].append(getattr(episode, metric))
        scores[arm] = [np.mean(by_seed[seed]) for seed in (1, 2, 3)]
        listed = [
            r for r in smoke_run.table("table1.csv") if (r["metric"], r["arm"]) == (metric, arm)
        ]
        assert [float(row["score"]) for row in listed] == pytest.approx(scores[arm])

    rows = [r for r in rows_of(smoke_run).values() if r["metric"] == metric and r["estimate"]]
    assert rows
    for row in rows:
        arm, against = row["quantity"].split(" - ")
        differences = np.subtract(scores[arm], scores[against])
        assert json.loads(row["per_seed"]) == pytest.approx(differences, abs=1e-6)
        # Whether so small a run's differences vary at all depends on the processor.
        assert bool(row["p_value"]) == (np.ptp(differences) > 1e-9)
        if row["p_value"]:
            expected = stats.ttest_rel(scores[arm], scores[against])
            found = [float(row[name]) for name in ("p_value", "ci_low", "ci_high")]
            assert found == pytest.approx([expected.pvalue, *expected.confidence_interval()])


def test_compare_reproduces_a_row_from_the_task_scores(smoke_run):
    options = ["--metric", "support", "--arm", "uniform", "--against", "binary", "--json"]
    found = json.loads(smoke_run.turncredit("compare", "results/task_scores_retail.csv", *options))
    row = rows_of(smoke_run)["dense_vs_binary"]
    for name in ("estimate", "ci_low", "ci_high", "bootstrap_low", "bootstrap_high"):
        assert found[name] == pytest.approx(float(row[name]), abs=1e-12)
    assert found["wilcoxon_p_above"] == (
        pytest.approx(float(row["wilcoxon_p"])) if row["wilcoxon_p"] else None
    )


def test_all_arms_of_a_seed_train_on_one_batch_that_datasets_opens(smoke_run, tmp_path):
    (rollouts,) = smoke_run.artifacts("rollouts/base/seed1-*")
    records = [
        json.loads((a / "record.json").read_text()) for a in smoke_run.artifacts("train/*/seed1-*")
    ]
    assert [smoke_run.path / record["inputs"]["rollouts"] for record in records] == [rollouts] * 6
    file = str(rollouts / "episodes.parquet")
    batch = datasets.Dataset.from_parquet(file, cache_dir=str(tmp_path))
    assert (len(batch), len(set(batch["task_id"]))) == (48, 8)
    assert batch[0]["turns"][0]["context"].startswith("<customer>")


def test_every_update_moves_the_policy_and_reports_on_itself(smoke_run):
    runs = smoke_run.table("training.csv")
    assert len(runs) == 6 * 3
    for run in runs:
        for name in ("kl", "gradient_norm_epoch1", "gradient_norm_epoch2", "groups_with_variance"):
            assert float(run[name]) > 0
        assert float(run["sampler_gap_max"]) < 1e-4
        assert float(run["clipped_share_epoch1"]) == 0
        assert (float(run["no_progress_credit"]) > 0) == (run["arm"] in ("per_turn", "shuffled"))


def test_evaluation_uses_the_adapter_and_the_same_random_numbers(smoke_run):
    base, trained = (episodes_in(smoke_run, f"evaluate/{arm}/*") for arm in ("base", "uniform"))
    pairs = list(zip(base, trained, strict=True))
    assert all(a.turns[0].logprobs != b.turns[0].logprobs for a, b in pairs)
    assert np.mean([[t.text for t in a.turns] == [t.text for t in b.turns] for a, b in pairs]) > 0.7


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.slow)])
def test_verdicts_are_official_on_200_sampled_episodes(smoke_run, tau2_folder, stride):
    world = open_world("retail", tau2_folder)
    experiment = load_study(smoke_run.path / "config", {"scale": "smoke"}).experiments["retail"]
    streams = {f"training{seed}": experiment.customers.training for seed in experiment.seeds}
    requests = {
        request.id: request
        for stream, customers in (streams | {"held_out": experiment.customers.held_out}).items()
        for request in requests_in(world, experiment.requests, customers, 10, stream)
    }
    episodes = episodes_in(smoke_run, "rollouts/*/*") + episodes_in(smoke_run, "evaluate/base/*")
    official, sampled = OfficialEvaluator(tau2_folder), episodes[:200:stride]
    verdicts = [official.state_match(official.task_for(requests[e.task_id]), e) for e in sampled]
    assert [episode.state_match for episode in sampled] == verdicts
    assert (len(verdicts), set(verdicts)) == (200 // stride, {True, False})
    assert any(0 < episode.support < 1 for episode in sampled)


def test_jobs_keep_logs_and_the_terminal_stays_calm(smoke_run):
    assert "step 300 of 300" in (smoke_run.path / "logs/smoke/retail/warm_start.log").read_text()
    assert "Made 68 artifacts in " in smoke_run.first_run
    for chatter in ("Select jobs", "Finished jobid", "steps (", "step 400"):
        assert chatter not in smoke_run.first_run


def test_the_time_left_follows_the_pace_so_far(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    jobs = plan_study({"scale": "smoke", "only": "retail"}).jobs("tables")
    job = next(job for job in jobs if job.rule == "rollouts")
    progress = Progress([job], side_by_side=1)
    with patch("time.monotonic", side_effect=[0, 600]):
        Store({"device": "cpu"}).create(replace(job.first, inputs={}), lambda out: None)
    (made,) = job.first.path.parent.iterdir()
    record = read_record(made / "record.json") | {"path": job.first.path.as_posix()}
    write_record(record, made.rename(job.first.path))
    progress.stop()
    assert re.fullmatch(r"1 of 3 artifacts in \d+ s, about 20 min left", progress.line())
    with _lock_of(job.artifacts["seed2"]), patch("time.monotonic", return_value=1e12):
        assert progress.line().endswith("for rollouts retail, seed2")


def test_a_second_run_has_nothing_to_do_and_its_report_has_the_tables(rerun):
    assert "Nothing to be done" in rerun.snakemake(TABLE)
    rerun.snakemake("--report", "report.html")
    page = (rerun.path / "report.html").read_text("utf-8")
    assert ("table2.csv" in page, "figure4.png" in page) == (True, False)


def test_snakemakes_own_views_name_experiments_and_arms(rerun):
    assert "good condition" in rerun.snakemake("--lint")
    assert re.search(r"credit\\narm: shuffled", dag := rerun.snakemake(TABLE, "--dag", "dot"))
    assert "experiment: retail" in dag
    summary = rerun.snakemake(TABLE, "--summary")
    assert re.search(r"runs/smoke/retail/train/uniform\t.*\ttrain\t.*\tok\tno update", summary)


def test_the_readme_draws_edges_of_the_rule_graph(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    jobs = plan_study({}).jobs("tables")
    rule_behind = {job.output: job.rule for job in jobs}
    edges = {
        (rule_behind[folder], job.rule)
        for job in jobs
        for folders in job.inputs.values()
        for folder in folders
    }
    page = (ROOT / "workflow/README.md").read_text("utf-8")
    assert set(re.findall(r"(\w+) --> (\w+)", page)) == edges


@pytest.mark.slow
def test_a_second_experiment_fills_its_rows_and_reuses_what_it_shares(rerun):
    settings = ["experiments={retail_smaller: {seeds: [1, 2], arms: [binary, uniform]}}"]
    made = artifacts_made(rerun.snakemake(TABLE, settings=settings))
    assert made == {"density rollouts": 1, "first_errors retail_smaller": 1, "tables tables": 1}
    rows = rows_of(rerun)
    assert rows["dense_vs_binary_smaller"]["seeds"] == "2"
    assert rows["per_turn_vs_uniform_smaller"]["verdict"] == "not run"
    assert {row["seed"] for row in rerun.table("task_scores_retail_smaller.csv")} == {"1", "2"}

    rerun.snakemake(TABLE)
    assert not list((rerun.path / "results").rglob("*smaller*"))


@pytest.mark.slow
def test_the_pilot_runs_on_its_own_seeds(rerun):
    output = rerun.snakemake("results/pilot.csv", settings=["pilot_seeds=[101]", "arms=[uniform]"])
    assert artifacts_made(output)["train uniform-negated"] == 1
    assert "negated_gain_support" in output
    forward, backward = (
        np.concatenate([c.turn_advantages for c in read_credit(folder / "advantages.parquet")])
        for folder in rerun.artifacts("credit/uniform*/seed101-*")
    )
    assert forward.any()
    assert (forward == -backward).all()
    for row in ("negated_gain_support", "mean_kl"):
        assert "1 of 1 row equal" in rerun.turncredit("audit", "results/pilot.csv", "--row", row)


def test_a_wrong_setting_stops_the_run_before_any_job(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    edit(tmp_path / "config/config.yaml", "training: [300, 400]", "training: [300, 450]")
    output = checkout.snakemake(TABLE, status=2)
    assert "error: config/config.yaml: customers.training: " in output
    assert "Traceback" not in output
    assert not (tmp_path / "resources").exists()


@pytest.mark.slow
def test_a_cold_run_on_one_core_makes_the_same_bytes(smoke_run, tmp_path):
    """For one arm and seed, which also shows that neither depends on the others."""
    checkout = Checkout.fresh(tmp_path)
    checkout.snakemake(TABLE, cores=1, settings=["seeds=[3]", "arms=[shuffled]"])
    folders = checkout.artifacts("*/*/seed3-*") + checkout.artifacts("warm_start/*")
    assert len(folders) == 6
    for file in (file for folder in folders for file in folder.rglob("*")):
        if file.is_file() and file.name != "record.json":
            assert file.read_bytes() == (smoke_run.path / file.relative_to(tmp_path)).read_bytes()


@pytest.mark.slow
def test_a_whole_cold_run_on_one_core_gives_the_same_tables(smoke_run, tmp_path):
    Checkout.fresh(tmp_path).snakemake(TABLE, cores=1)
    cold, usual = (
        {table.name: table.read_bytes() for table in study.glob("results/*.csv")}
        for study in (tmp_path, smoke_run.path)
    )
    assert "table2.csv" in cold
    assert cold == usual
