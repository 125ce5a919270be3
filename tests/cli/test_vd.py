"""`turncredit vd` as a command, and our own two formats."""

import csv
import json
import re
import sys
from dataclasses import replace

import pytest
from checkout import ROOT, Checkout
from made_logs import (
    column,
    measured,
    printed,
    saved,
    saved_lines,
    simulation,
    tau2_results,
    tau2_tasks,
)
from samples import call, episode_with

from turncredit.benchmarks.catalogue import pinned_wheel
from turncredit.cli.vd import vd
from turncredit.episodes.record import Turn
from turncredit.episodes.storage import write_episodes
from turncredit.errors import InputError
from turncredit.logs.interface import REPLAYED_ON
from turncredit.results.vd_terminal import print_vd
from turncredit.store import wheels


def line(task, gains, success=True, **fields):
    progress = [sum(gains[: turn + 1]) for turn in range(len(gains))]
    turns = [{"calls": [{"name": f"tool{n}"}], "progress": p} for n, p in enumerate(progress)]
    return {"task_id": task, "success": success, "turns": turns, **fields}


@pytest.fixture
def here(tmp_path):
    return Checkout(tmp_path)


def test_the_documented_line_gives_the_documented_figures(tmp_path):
    page = (ROOT / "docs/own-data.md").read_text("utf-8")
    example = page.partition("turns.jsonl\n")[2].partition("```")[0]
    (tmp_path / "log.jsonl").write_text(example)
    report, (row,) = measured(tmp_path / "log.jsonl")
    assert (report["k_median"], report["vd"], row["ancestors"]) == (1, 1 / 3, "2")
    assert report["files"][0]["grounded_id_share"] == 1


@pytest.mark.parametrize(("gains", "vd"), [([0, 0, 0, 1], "0.25"), ([0.25] * 4, "1")])
def test_it_reports_beside_the_papers_figures_and_does_not_advise(tmp_path, gains, vd):
    report, _ = measured(saved_lines(tmp_path / "a.jsonl", [line(n, gains) for n in range(12)]))
    short, whole = printed(report, details=False), printed(report)
    assert f" 4 {vd} [" in short
    assert "the paper, retail 1 8 0.125" in short
    assert ("distinct tools" in short, "distinct tools" in whole) == (False, True)
    assert not re.search("regime|crossover|predict|credit", whole)
    assert "regime" not in json.dumps(report)


def test_it_prints_no_sentence_about_an_undefined_figure(tmp_path):
    records = [line(n, [0, 0], False) for n in range(3)]
    shown = printed(measured(saved_lines(tmp_path / "a.jsonl", records))[0])
    assert "No episode shows progress." in shown
    assert shown.count("V_d") == 1  # the column's heading
    assert not re.search(r" - [a-z]|-[.,;]|None|nan|trusted", shown)


def test_no_v_d_above_one_is_printed(tmp_path):
    record = line("a", [0.5, 0.5])
    record["turns"][1]["calls"] = record["turns"][0]["calls"]
    report, _ = measured(saved_lines(tmp_path / "a.jsonl", [record]))
    assert (report["vd"], report["pooled"]["custom"]["vd_tools"]) == (1, 2)
    assert "k over the distinct tools 2" in printed(report)
    assert printed(report).count("V_d") == 1  # the column's heading


def test_offline_it_downloads_no_benchmark(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNCREDIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TURNCREDIT_OFFLINE", "1")
    monkeypatch.setattr(wheels, "unpack_wheel", lambda **_: pytest.fail("it downloads"))
    log = saved(tmp_path / "a.json", tau2_results("retail", [], []))
    with pytest.raises(InputError, match="TURNCREDIT_OFFLINE forbids the download"):
        vd([log])
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("successes", "failures", "k", "calls", "vd"),
    [
        ([[0]] * 60 + [[0, 0, 0, 1]] * 12, [], 1, 4, 0.25),  # most successes are idle
        ([[0]] * 3, [[0, 0.25, 0, 0.25]], 2, 4, 0.5),  # the paper's ratio would be 2
        ([[1]] * 2, [[0.25, 0.25, 0, 0, 0, 0, 0, 0]] * 3, 2, 8, 0.25),  # and here
        ([[0, 0, 1]], [[0.25, 0.25, *[0] * 8]] * 9, 2, 10, 0.2),  # 2 / 3, which no episode nears
        ([], [[0]] * 6 + [[0, 0, 0, 0, 0.5]] * 6, 1, 5, 0.2),
    ],
)
def test_the_headline_is_no_ratio_of_unrelated_episodes(
    tmp_path, successes, failures, k, calls, vd
):
    outcomes = [(gains, True) for gains in successes] + [(gains, False) for gains in failures]
    records = [line(n, *outcome) for n, outcome in enumerate(outcomes)]
    report, _ = measured(saved_lines(tmp_path / "a.jsonl", records))
    pool = report["pooled"]["custom"]
    assert (pool["k_median"], pool["calls"], report["vd"]) == (k, calls, vd)
    assert "k and C are both taken from the episodes with progress" in printed(report)


def test_progress_without_calls_cannot_lift_the_headline_above_one(tmp_path):
    record = line("a", [0.25] * 4)
    record["turns"][-1]["calls"] = []
    report, _ = measured(saved_lines(tmp_path / "a.jsonl", [record]))
    assert (report["k_median"], report["vd"]) == (4, 1)
    assert "capped at 1" in printed(report)


def test_no_name_in_a_log_steers_the_terminal_or_adds_a_line(tmp_path, capsys):
    text = "a\x1b]0;b\x07\x9b2J\u202e\r\nV_d is 9"
    record = line(text, [0, 1], domain=text)
    record["turns"][0][text] = 1
    print_vd(measured(saved_lines(tmp_path / f"{text}.jsonl", [record]))[0], details=True)
    lines = capsys.readouterr().out.split("\n")
    assert all(line.isprintable() for line in lines)
    assert r"a\x1b]0;b\x07\x9b2J\u202e\r V_d is 9" in lines


def test_the_command_writes_all_its_outputs_and_keeps_text_as_text(here):
    hostile = "=1+1 \x1b[2J $\\frac{$ [red] \ud800"
    records = [line(hostile, [0, 1], domain=hostile[:-2]), line("b", [0, 0], False), {"turns": 3}]
    saved_lines(here.path / "a.jsonl", records)
    shown = here.turncredit("vd", "a.jsonl", "--episodes", "e.csv", "--plot", "out/p.png")
    assert "\x1b" not in shown
    for words in ("[red]", "the paper", "none succeeded", "1 episode skipped"):
        assert words in " ".join(shown.split())
    with (here.path / "e.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    assert rows[0]["task_id"].startswith("'=1+1")
    assert column(rows, "k") == ["1", "", ""]
    assert (here.path / "out/p.png").read_bytes().startswith(b"\x89PNG")
    assert "would be overwritten" in here.turncredit("vd", ".", "--episodes", "a.jsonl", status=2)


def test_a_benchmarks_log_is_measured_without_torch(here, tau2_folder):
    task = tau2_tasks("retail")["0"]
    saved(here.path / "a.json", tau2_results("retail", [task], [simulation("retail", task)]))
    script = (
        "import atexit, sys; from turncredit.cli.main import main\n"
        "atexit.register(lambda: print({'torch', 'matplotlib'} & sys.modules.keys())); main()"
    )
    *shown, loaded = here.run(sys.executable, "-c", script, "vd", "a.json", "--json").splitlines()
    report = json.loads("".join(shown))
    assert (report["format"], report["vd"], report["episodes"], loaded) == ("vd/2", 0.2, 1, "set()")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("\ufeff\r\n", "the file is empty"),
        ("[]", "it holds no episode"),
        ("arm,seed\na,1\n", "not JSON"),
        ('{"name": "a package"}', "its keys are name"),
        ('{"id": "simple_1", "result": "x"}', "none of the four multi-turn categories"),
        ('{"tasks": [], "simulations": []}', "it holds no episode"),
        ('{"tasks": [], "simulations": [{"task_id": "0", "mess', "truncated"),
        ('{"task_id": 1, "success": 1, "turns": [{"progress": NaN}]}', "finite number"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"bad.json: .*{cause}"):
        measured(tmp_path / "bad.json")


def test_a_folder_passes_over_foreign_files_and_not_damaged_ones(here):
    log = saved_lines(here.path / "logs/deep/a.jsonl", [line("a", [1])])
    saved(here.path / "logs/settings.json", {"name": 1})
    report, _ = measured(here.path / "logs", log)
    assert (report["episodes"], len(report["passed_over"])) == (1, 1)
    (here.path / "logs/b.jsonl").write_text(log.read_text()[:-9])
    assert "error: logs/b.jsonl: truncated" in here.turncredit("vd", "logs", status=2)


def test_stored_episodes_are_measured_by_the_progress_that_they_carry(tmp_path):
    def played(task, progress):
        turns = tuple(Turn((call("tool"),), score, "") for score in progress)
        return replace(episode_with(progress, task=task), turns=turns)

    episodes = [played("a", [0, 0, 0, 1]), played("b", [0, 0.5, 1, 1]), played("c", [0])]
    write_episodes(episodes, tmp_path / "episodes.parquet")
    report, rows = measured(tmp_path)
    assert (column(rows, "k"), column(rows, "success")) == (["1", "2", ""], ["1", "1", "0"])
    assert (report["files"][0]["kind"], report["vd"]) == ("turncredit rollouts", 1.5 / 4)


def test_the_command_and_the_workflow_pin_the_same_wheels(laptop):
    assert [getattr(laptop.run, name) for name in REPLAYED_ON] == list(
        map(pinned_wheel, REPLAYED_ON)
    )
