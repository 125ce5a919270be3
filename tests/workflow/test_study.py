"""The whole study, from the first rollout to the report, at the smallest size that fills it."""

import json
import re
import shutil
import subprocess

import pytest
from checkout import TABLE, Checkout, artifacts_made, change_one_byte, rules_run

from turncredit.results.render import Table, latex
from turncredit.settings.study import load_study

TINY = [
    "seeds=[1,2]",
    "miniature={layers: 1, requests: 60, steps: 60}",
    "rollouts={tasks: 2}",
    "evaluation={tasks: 2, episodes_per_task: 2}",
    "references=[retail]",
    "statistics={bootstrap_draws: 200}",
    "synthetic={steps: 3}",
]


@pytest.mark.slow
def test_the_whole_study_ends_in_a_report_whose_numbers_can_be_audited(tmp_path):
    study = Checkout.fresh(tmp_path, whole=True)
    assert "The report is results/paper.pdf" in study.snakemake(settings=TINY)
    results = study.path / "results"
    for row in study.table("table2_details.csv"):
        assert (row["verdict"] == "not run") == row["id"].endswith("first5")
        if row["evidence"] == "stand-in":
            assert row["setting"].endswith(f"in place of {row['paper_setting']}")
    for table in (
        "table3",
        "table4",
        "table8",
        "reward_to_go",
        "reads_writes",
        "open_choices",
        "noise",
    ):
        assert all(
            row["estimate"] or row["evidence"] == "quoted" for row in study.table(f"{table}.csv")
        )
    assert [len(study.table(f"{t}.csv")) for t in ("open_choices", "noise", "crossover")] == [
        28,
        4,
        90,
    ]
    for number in range(1, 9):
        assert (results / f"figure{number}.png").read_bytes().startswith(b"\x89PNG")
        assert study.table(f"figure{number}.csv")
        assert "\\toprule" in (results / f"table{number}.tex").read_text("ascii")

    # Experiments share what they have in common, and only what a new draw needs is made again.
    inputs = json.loads((results / "supplement.record.json").read_text())["inputs"]
    for other, stage, is_shared in [
        ("turn_drop", "evaluate", True),
        ("again_common", "train", True),
        ("again_common", "evaluate", False),
        ("token_spread", "train", False),
    ]:
        assert (
            inputs[f"{stage}/{other}/uniform/1"] == inputs[f"{stage}/retail/uniform/1"]
        ) == is_shared

    audit = ("audit", "results/paper.pdf", "--row")
    for row in (
        "crossover/chain/first/all",
        "again_independent/shift",
        "targeting/writes_token_drop",
        "published_contrasts/table1/uniform_vs_binary",
        "density/public_logs/retail/first_error_read",
    ):
        assert "1 of 1 row equal" in study.turncredit(*audit, row)
    assert "graded again" in study.turncredit(*audit, "spike_vs_uniform", "--replay")

    study.snakemake("--report", "report.html", settings=TINY)
    assert "figure4.png" in (study.path / "report.html").read_text("utf-8")
    first = (results / "paper.pdf").read_bytes()
    study.edit("paper/paper.typ", "= Limits", "// A note.\n= Limits")
    assert rules_run(study.snakemake(settings=TINY)) == {"paper": 1}
    assert (results / "paper.pdf").read_bytes() == first
    change_one_byte(results / "paper.pdf")
    assert "paper.pdf: changed" in study.turncredit(*audit, "quoted/osworld", status=1)


@pytest.mark.slow
def test_a_study_with_little_in_it_still_gets_a_report_and_text_stays_text(rerun):
    hostile = '#panic("x") $ ] \\ _ * <a> @b'
    rerun.edit("config/claims.yaml", "retail: retail Qwen3-14B", f"retail: {json.dumps(hostile)}")
    made = artifacts_made(rerun.snakemake(settings=["arms=[binary]"]))
    assert {"figures figures", "paper paper"} <= made.keys()
    if shutil.which("pdftotext"):
        text = subprocess.check_output(
            ["pdftotext", rerun.path / "results/paper.pdf", "-"], text=True
        )
        assert hostile in " ".join(text.split())
    assert "not run" in (rerun.path / "results/table8.tex").read_text()
    assert (rerun.path / TABLE).exists()


def test_latex_escapes_every_special_character():
    hostile = "[a] & \\input{x} 50% $_#^~ −1 é 漢"
    source = latex("t", Table(hostile, [hostile], [[hostile]], hostile))
    escaped = r"{[}a{]} \& \textbackslash{}input\{x\} 50\% \$\_\#\textasciicircum{}"
    assert source.count(escaped + r"\textasciitilde{} $-$1 \'{e} {[U+6F22]}") == 4
    assert not re.search(r"\\input", source)


def test_the_laptop_scale_keeps_its_floors(laptop):
    for name, experiment in laptop.experiments.items():
        episodes = experiment.evaluation.tasks * experiment.evaluation.episodes_per_task
        assert episodes >= (200 if name == "retail_floor_llama" else 400)  # which is not in Table 2
        assert len(experiment.by_warm_start()) >= 8
        assert (experiment.requests.min_calls, experiment.requests.max_calls) == (5, 8)
    assert laptop.experiments["breadth"].seeds == laptop.experiments["cross_family"].seeds


@pytest.mark.parametrize("scale", ["laptop", "smoke", "paper"])
def test_every_claim_has_its_experiment(config, scale):
    study = load_study(config, {"scale": scale})
    missing = {row.experiment for row in study.claims.all_rows.values()} - study.experiments.keys()
    # laptop has the error sweep, and the others have the paper's batch anyway.
    needless = {
        "laptop": "^writes_",
        "smoke": "_paper_batch$|^unplanted$",
        "paper": "^writes_|_paper_batch$|^unplanted$",
    }
    assert all(re.search(needless[scale], name) for name in missing)
