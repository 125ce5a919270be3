"""The docs' figures are the references', and their links lead somewhere."""

import re
import runpy

import pytest
import yaml
from checkout import ROOT

from turncredit.audit.stored_run import open_run
from turncredit.audit.transcript import find_episodes
from turncredit.credit.assign import CreditRule, assign_credit

REFRESH = runpy.run_path(str(ROOT / "docs/refresh.py"))
pages = pytest.mark.parametrize("page", REFRESH["PAGES"], ids=lambda page: page.name)


@pages
def test_its_figures_are_those_of_the_references(page):
    assert REFRESH["refreshed"](page) == page.read_text("utf-8"), "run `make docs`"


def test_a_figure_that_has_drifted_is_mended(tmp_path):
    table = ROOT / "results/reference/table2_details.csv"
    (page := tmp_path / "page.md").write_text(
        f'[9 [8, 10]]({table} "k_median") [9]({table} "k1_share paper .0%")\n'
        "<!-- table table2 -->\nold\n<!-- end -->"
    )
    text = REFRESH["refreshed"](page)
    assert (text[:11], "[98%](" in text, "\nold" in text) == ("[1 [1, 1]](", True, False)
    assert text.count("\n| `") == 21


def test_the_front_pages_table_has_the_figures_and_verdicts_of_table2(tmp_path):
    def body(text):
        rows = re.findall(r"^\| (\d\. .*) \|$", text.replace("\\", ""), re.MULTILINE)
        return [row.split(" | ") for row in rows]

    (page := tmp_path / "page.md").write_text("<!-- table predictions -->\n<!-- end -->")
    short = body(REFRESH["refreshed"](page))
    whole = body((ROOT / "results/reference/table2.md").read_text("utf-8"))
    assert len(short) == 8
    for (*_, paper, ours, verdict, others), row in zip(short, whole, strict=True):
        assert f": paper {paper}, ours {ours}, {verdict}" in row[2]
        assert sum(map(int, re.findall(r"\d", others))) == row[2].count("<br>")


def test_the_methods_example_episode_has_each_arms_real_advantages(tmp_path):
    page = (ROOT / "docs/method.md").read_text("utf-8").replace("−", "-")
    example = page.partition("## An example episode")[2].partition("\n## ")[0]
    command = r"episode (\S+) (\S+) --experiment (\S+) --task (\S+) --replicate (\d+)"
    table, source, experiment, task, replicate = re.search(command, example).groups()
    run = open_run(ROOT / table, tmp_path)
    group = [e for e in run.episodes(find_episodes(run, source, experiment)) if e.task_id == task]
    turns = re.findall(r"^\| \d \| `(.*)` \|", example, re.MULTILINE)
    assert [f"{said} <end>" for said in turns] == [t.text for t in group[int(replicate)].turns]

    arms = yaml.safe_load((ROOT / "config/arms.yaml").read_text("utf-8"))
    shown = re.findall(r"^\| `(\w+)` \| (.*) \|$", example, re.MULTILINE)
    assert len(shown) == 12
    for name, cells in shown:
        arm = arms[arms[name].get("shuffle_of", name)]
        controls = ["shuffle"] if "shuffle_of" in arms[name] else []
        credits = assign_credit(group, CreditRule(arm["reward"], arm["scheme"], "spread", controls))
        real = pytest.approx(credits[int(replicate)].turn_advantages, abs=5e-4)
        assert [float(cell) for cell in cells.split(" | ")] == real, name


@pages
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings)
