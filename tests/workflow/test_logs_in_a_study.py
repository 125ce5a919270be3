"""`turncredit vd` on a study's own rollouts, and a user's logs as rows of a study's tables."""

import pytest
from checkout import TABLE, artifacts_made
from made_logs import column, measured, saved, saved_lines, simulation, tau2_results, tau2_tasks


def test_our_rollouts_give_the_workflows_own_figures(smoke_run):
    report, _ = measured(smoke_run.path / "data/smoke/rollouts")
    pool = report["pooled"]["rollouts_generated_retail"]
    rows = [row for row in smoke_run.table("density.csv") if row["source"] == "rollouts/retail"]
    assert (pool["episodes"], len(rows)) == (144, 14)
    assert [pool[row["id"]] for row in rows] == pytest.approx([float(r["estimate"]) for r in rows])


@pytest.mark.slow
def test_logs_in_config_become_audited_rows_and_follow_their_files(rerun):
    task = tau2_tasks("retail")["0"]
    run = tau2_results("retail", [task], [simulation("retail", task)])
    saved(rerun.path / "my logs/a.json", run)
    turns = [{"calls": [{"name": "a"}], "progress": score} for score in (0, 0, 0.5, 0.5)]
    saved_lines(rerun.path / "my logs/b.jsonl", [{"task_id": "a", "success": True, "turns": turns}])
    messages = [{"role": "assistant", "tool_calls": [{"name": "a"}]}]
    saved(rerun.path / "my logs/c.json", {"messages": messages, "reward": 1, "domain": "unscored"})
    mine = "{paths: my logs, credit: A lab, scores: per_turn}"
    rerun.edit("config/config.yaml", "logs: {}", f"logs: {{mine: {mine}}}")
    made = artifacts_made(rerun.snakemake(TABLE))
    assert made.keys() == {"setup bfcl", "setup bfcl_v4", "logs mine", "tables tables"}
    rows = {row["id"]: row for row in rerun.table("table2_details.csv")}
    row = rows["logs/mine/tau2_retail/vd"]
    assert (row["estimate"], row["verdict"], row["policy"]) == ("0.2", "supported", "a model")
    assert row["note"].endswith("1 of 1 logged verdicts agree; from A lab")
    assert (rows["logs/mine/custom/vd"]["estimate"], rows["logs/mine/custom/vd"]["verdict"]) == (
        "0.5",
        "",
    )
    assert rows["logs/mine/unscored/vd"]["estimate"] == ""
    assert "logs/mine/tau2_retail/tools" in column(rerun.table("table6.csv"), "id")
    audit = ("audit", "results/table6.csv", "--row", "tau2_retail/calls", "--replay")
    assert "log my logs/a.json #" in rerun.turncredit(*audit, "--full")

    saved(rerun.path / "my logs/a.json", run | {"simulations": run["simulations"] * 2})
    assert "a.json: no longer the file" in rerun.turncredit(*audit, status=1)
    assert "logs         mine: files.my logs/a.json: the contents changed" in rerun.forecast()
