"""The audit's first screen, on the committed reference runs."""

import json
import re
from pathlib import Path

import pytest
from checkout import ROOT
from scipy import stats

from turncredit.audit import findings
from turncredit.audit.summary import print_summary
from turncredit.audit.two_runs import _machines_compared
from turncredit.results.csv_file import read_table

DETAILS = Path("results/reference/table2_details.csv")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        patch.delattr(findings, "table_status")  # a reference run needs no dry run
        return findings.audit_file(DETAILS, "cross_family", False, tmp_path_factory.mktemp("a"))


def screen(report, capsys, **cells):
    (row,) = report["rows"]
    print_summary(report | {"rows": [row | {"cells": row["cells"] | cells}]})
    return capsys.readouterr().out


def test_the_screen_answers_in_words_and_has_no_tree(report, capsys):
    text, cells = " ".join(screen(report, capsys).split()), report["rows"][0]["cells"]
    record = json.loads((ROOT / DETAILS).with_name("tables.record.json").read_bytes())
    assert f"Claim cross_family: {cells['prediction']}" in text
    assert f"Verdict {cells['verdict']}. {cells['reason']}" in text
    assert f"Commit {record['git']['commit'][:12]}" in text
    assert ("The audit passed." in text, "#" in text, report["current"]) == (True, False, None)


def test_the_values_on_the_screen_give_its_interval(report, capsys):
    text = screen(report, capsys)
    values = [float(value) for value in re.search(r"By model (.*)", text)[1].split()]
    interval = json.loads(re.search(r"Estimate .*?(\[.*?\])", text)[1])
    assert interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=5e-4)


def test_every_row_of_table_2_fits_one_screen_uncut(report, capsys):
    for cells in read_table(ROOT / DETAILS):
        lines = screen(report, capsys, **cells).splitlines()
        assert (len(lines) <= 24, max(map(len, lines)) <= 100) == (True, True), cells["id"]
        assert not any(line.endswith("[...]") for line in lines), cells["id"]


def test_a_cells_text_stays_text(report, capsys):
    assert r"\x1b[2J" in screen(report, capsys, prediction="\x1b[2J")


def test_processors_of_one_name_are_told_apart():
    ours = {"cores": 2, "processor_model": "a"}
    assert "differ in processor_model" in _machines_compared(ours | {"processor_model": "b"}, ours)
    assert "different processors share" in _machines_compared({"cores": 2}, ours)
