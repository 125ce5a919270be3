"""The report's words follow its numbers."""

import json
import re
import shutil

import pytest
import typst
from checkout import ROOT

from turncredit.results.csv_file import FinishedTables, read_table
from turncredit.results.targets.paper import content_of

REFERENCE = ROOT / "results/reference"
SLOPE = "error_sweep/bfcl_per_turn/slope"


@pytest.fixture
def bold_words(tmp_path):
    """Compile the report on the reference, with some cells changed. Its findings are in bold."""
    small = {n: read_table(REFERENCE / f"small/{n}.csv") for n in ("table2_details", "base_policy")}
    # The reference has no run of this target, so the report's section on it gets a stored one.
    fidelity = (ROOT / "tests/released/20f222b/reference").glob("fidelity*")
    for file in (*ROOT.glob("paper/*"), *REFERENCE.glob("*.pdf"), *fidelity):
        shutil.copy(file, tmp_path)

    def compiled(row, **cells):
        content = content_of(FinishedTables("laptop", [REFERENCE, tmp_path]), small)
        content["results"][row]["cells"] |= cells
        (tmp_path / "run.json").write_text(json.dumps(content))
        return typst.query(str(tmp_path / "paper.typ"), "strong", ignore_system_fonts=True)

    return compiled


@pytest.mark.parametrize(
    ("row", "finding", "holds", "fails"),
    [
        (SLOPE, "depends on where the policy errs", ("-2", "-1"), ("-1", "1")),
        (
            "reference/small/table2_details/bfcl_gain_support",
            "cannot tell",
            ("-1", "1"),
            ("1", "2"),
        ),
    ],
)
def test_a_finding_goes_when_its_result_does(bold_words, row, finding, holds, fails):
    found = (bold_words(row, ci_low=low, ci_high=high) for low, high in (holds, fails))
    assert [finding in words for words in found] == [True, False]


@pytest.mark.parametrize(
    ("row", "column", "finding"),
    [
        ("unplanted_gain", "estimate", "This goes against our stand-in"),
        ("fidelity/visible", "cosine_high", "for different reasons"),
    ],
)
def test_a_finding_needs_its_second_result_too(bold_words, row, column, finding):
    found = (bold_words(row, **{column: value}) for value in ("-1", "1"))
    assert [finding in words for words in found] == [True, False]


def test_no_figure_is_typed():
    body = (ROOT / "paper/paper.typ").read_text("utf-8").partition("\n= Summary")[2]
    assert re.findall(r"\d\.\d+\b", body) == []
