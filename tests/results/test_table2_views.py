"""Table 2 for a reader: the short file, the eight predictions, and the audit of both files."""

import re
import shutil
import subprocess
from itertools import product

import pytest
from checkout import ROOT, Checkout, edit

from turncredit.results import table2_views
from turncredit.results.csv_file import parse_rows, read_table
from turncredit.results.predictions import joint_verdict, notes_on, predictions_in
from turncredit.settings.description import Described
from turncredit.store.record import read_record, sha256_of, write_record

SMALL = "results/reference/small"
HOSTILE = r"$x_1$ & 100% | <b> *b* [c] #read(\input{y}) \\"


@pytest.fixture
def details():
    return read_table(ROOT / SMALL / "table2_details.csv")


@pytest.fixture
def study(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    shutil.copytree(ROOT / SMALL, tmp_path / SMALL)
    return checkout


def test_the_short_table_has_the_papers_rows_and_14_columns(details, laptop):
    rows, whole = parse_rows(table2_views.short_table(details)), {r["id"]: r for r in details}
    assert [row["id"] for row in rows] == list(laptop.claims.rows)
    assert len(rows) == 21
    assert ", ".join(rows[0]) == (
        "id, claim, prediction, quantity, metric, paper, estimate, ci_low, ci_high, "
        "seeds, verdict, reason, evidence, policy"
    )
    for row, column in product(rows, ("estimate", "ci_low", "ci_high")):
        assert all(re.fullmatch(r"[A-Z].* .*\.", row[name]) for name in ("prediction", "reason"))
        assert re.fullmatch(r"(-?\d+(\.\d{1,4})?)?", row[column])
        exact, slack = float(whole[row["id"]][column] or 0), 0.0005 if row["metric"] else 0.005
        assert float(row[column] or 0) == pytest.approx(exact, abs=slack)


@pytest.mark.parametrize(
    ("verdicts", "joint"),
    [
        (["supported", "supported"], "supported"),
        (["contradicted"], "contradicted"),
        (["supported", "supported", "contradicted", "inconclusive"], "mixed"),
        (["supported", "inconclusive"], "partly supported"),
        (["supported", ""], "partly supported"),
        (["contradicted", "not run"], "partly contradicted"),
        (["inconclusive", "not run"], "inconclusive"),
        (["not run", "not run"], "not run"),
    ],
)
def test_a_prediction_holds_only_if_all_its_rows_do(verdicts, joint):
    assert joint_verdict(verdicts) == joint


def test_the_fullest_summary_fits_the_terminal(details):
    """Every row is measured and exploratory, and every prediction has the longest verdict."""
    widest = {"estimate": "-0.123", "ci_low": "-0.234", "ci_high": "-0.012"}
    marks = {"verdict": "contradicted", "registration": "exploratory", "evidence": "stand-in"}
    rows = [r | marks | (widest if r["metric"] else {"source": "public_logs/x"}) for r in details]
    experiments = [
        (name, miniatures(name, 8 + number))
        for number, name in enumerate(dict.fromkeys(row["experiment"] for row in rows))
    ]
    note = " ".join(["Scale laptop.", *notes_on(rows, experiments)])
    for words in ("width 64", "8 to 14 for each row", "with planted mistakes", "one GRPO update"):
        assert words in note
    assert ("no evidence about large" in note, "real models" in note) == (True, True)
    lines = [line.plain for line in table2_views.terminal_lines([*predictions_in(rows)], note)]
    longest = (line.replace("CONTRADICTED", "PARTLY CONTRADICTED") for line in lines)
    assert max(map(len, longest)) <= 80
    assert len(lines) <= 37  # one line comes before them, and two name the files


def miniatures(name, count):
    is_retail = name.startswith(("retail", "thin"))
    return Described(
        **{"policy": "", "benchmark": "retail" if is_retail else "bfcl", "generated": True},
        **{"seeds": [], "arms": [], "no_progress": {}, "arm_settings": {}},
        settings={"miniature": {"layers": 2 + is_retail, "width": 64, "error_rate": 0.5}},
        warm_starts={str(seed): f"model-{seed}" for seed in range(count)},
    )


def test_a_users_text_stays_text_in_each_format(details):
    predictions = [*predictions_in([details[0] | {"experiment": HOSTILE}, *details[1:]])]
    lines = table2_views.markdown(predictions, HOSTILE).splitlines()
    table = [re.sub(r"\\.", "", line) for line in lines if line.startswith("|")]
    assert [line.count("|") for line in table] == [5] * 10
    assert not re.search(r"<b>|\[c\]|\$", "".join(table))
    assert r"\input{" not in table2_views.latex(predictions, HOSTILE)
    assert table2_views.picture(predictions, HOSTILE).startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(details, tmp_path):
    table = table2_views.latex([*predictions_in(details)], HOSTILE)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "main.tex").write_text(f"{preamble}\n{table}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "main.tex"], cwd=tmp_path, input=b"", check=True)
    assert (tmp_path / "main.pdf").stat().st_size


@pytest.mark.parametrize("file", ["table2.csv", "table2_details.csv", "table2.png"])
def test_audit_takes_either_file_and_any_row(study, file):
    for row in ("bfcl_per_turn", "bfcl_gain_support"):
        assert "1 of 1 row equal" in study.turncredit("audit", f"{SMALL}/{file}", "--row", row)


def test_a_short_table_that_does_not_follow_from_the_details_fails(study):
    folder = study.path / SMALL
    edit(folder / "table2.csv", ",inconclusive,", ",supported,")
    audit = ("audit", f"{SMALL}/table2.csv", "--row", "bfcl_per_turn")
    assert "table2.csv: changed since it was made" in study.turncredit(*audit, status=1)
    record = read_record(folder / "tables.record.json")
    record["files"]["table2.csv"] = sha256_of(folder / "table2.csv")
    write_record(record, folder)
    (folder / "record.json").replace(folder / "tables.record.json")
    assert "table2.csv: does not follow from" in study.turncredit(*audit, status=1)
