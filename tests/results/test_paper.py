"""The report's words follow its numbers, and its tables and figures come in order."""

import json
import re
import shutil

import pytest
import typst
from checkout import ROOT

from turncredit.episodes.record import Call, Episode, Stop, Turn
from turncredit.results import drawing, paper_figures
from turncredit.results.csv_file import FinishedTables, read_table
from turncredit.results.targets.paper import PRETRAINED_TABLES, content_of

REFERENCE = ROOT / "results/reference"
ABOVE, BELOW, UNCLEAR = (
    {"ci_low": low, "ci_high": high} for low, high in (("1", "2"), ("-2", "-1"), ("-1", "1"))
)


@pytest.fixture
def content(tmp_path):
    """What the report reads of the reference run. Its source and figures are put in `tmp_path`."""
    small = {name: read_table(REFERENCE / f"small/{name}.csv") for name in PRETRAINED_TABLES}
    # The reference has no run of these targets, so their sections get those of an earlier release.
    released = ROOT / "tests/released/20f222b/reference"
    stored = [
        f for name in ("fidelity", "leaderboard", "oracle") for f in released.glob(f"{name}*")
    ]
    for file in (*ROOT.glob("paper/*"), *REFERENCE.glob("*.pdf"), *stored):
        shutil.copy(file, tmp_path)
    return content_of(FinishedTables("laptop", [REFERENCE, tmp_path]), small)


@pytest.fixture
def query(content, tmp_path):
    """Compile the report on `content`, and give the elements that a selector finds, as JSON."""

    def compiled(selector):
        (tmp_path / "run.json").write_text(json.dumps(content))
        return typst.query(str(tmp_path / "paper.typ"), selector, ignore_system_fonts=True)

    return compiled


def bold_text(query):
    return " ".join(re.findall(r'"text":\s*"([^"]*)"', query("strong")))


# The report's findings are in bold. Each is given with its row, and the cells under which it fails.
FINDINGS = {
    "depends on where the policy errs": ("error_sweep/bfcl_per_turn/slope", UNCLEAR),
    "worse than chance": ("shuffled_vs_per_turn_bfcl", {"verdict": "inconclusive"}),
    "counts against our stand-in": ("unplanted_gain", ABOVE),
    "cannot rank the arms": ("reference/small/table2_details/bfcl_gain_support", ABOVE),
    "loss last? Yes": ("curves_summary/visible/final", {"verdict": "inconclusive"}),
    "Not within these runs": ("curves_summary/visible_shuffled/final", ABOVE),
    "Yes, on the whole": ("curves_summary/ranking", UNCLEAR),
    "does not carry over": ("k1_share", {"verdict": "supported"}),
    "lies below the paper": ("density/public_logs/retail/grok3/vd", ABOVE),
    "and not only on how many": ("crossover/chain/first/quarters", ABOVE),
}


def test_each_finding_goes_when_its_result_does(content, query):
    before = bold_text(query)
    for row, cells in FINDINGS.values():
        content["results"][row]["cells"] |= cells
    after = bold_text(query)
    assert [words for words in FINDINGS if words not in before] == []
    assert [words for words in FINDINGS if words in after] == []


def test_a_run_in_which_every_update_diverged_claims_nothing(content, query):
    for name, result in content["results"].items():
        if result["cells"].get("verdict") and not name.startswith("published"):
            result["cells"] |= dict.fromkeys(("estimate", "ci_low", "ci_high"), "")
            result["cells"]["verdict"] = "inconclusive"
    bold = bold_text(query)
    assert "What stays open" in bold
    assert re.findall("[Ww]e agree|[Ww]e differ|worse than chance|Over whole runs", bold) == []


def test_tables_and_figures_come_in_order_with_table_2_by_the_third_page(query, tmp_path):
    with (tmp_path / "paper.typ").open("a") as source:
        source.write("#context [#metadata(locate(<predictions>).page())<page>]")
    elements = json.loads(query("selector(ref).or(figure).or(<page>)"))
    mentioned = list(dict.fromkeys(e["target"] for e in elements if e["func"] == "ref"))
    tables, images = (
        [e["label"] for e in elements if e.get("kind") == kind] for kind in ("table", "image")
    )
    for labels in (tables, images):
        assert [label for label in mentioned if label in labels] == labels
    assert (tables[1], len(images) > 10) == ("<predictions>", True)
    assert next(e["value"] for e in elements if e["func"] == "metadata") <= 3


@pytest.mark.parametrize("name", ["paper", "findings", "appendix"])
def test_no_figure_is_typed(name):
    text = (ROOT / f"paper/{name}.typ").read_text("utf-8")
    assert re.findall(r"\d\.\d+\b", text.replace('numbering: "1.1"', "")) == []


@pytest.mark.parametrize(
    ("progress", "worked"),
    [
        ([0, 0, 0, 1], r"1 call of 4 moves the score, so $\mathbf{V_d}$ = 1 / 4 = 0.25."),
        ([0, 0.5, 0.5, 1], r"2 calls of 4 move the score, so $\mathbf{V_d}$ = 2 / 4 = 0.5."),
        ([0, 0], r"0 calls of 2 move the score, so $\mathbf{V_d}$ is not defined."),
    ],
)
def test_figure_1_works_out_the_density_of_its_own_episode(progress, worked):
    turns = tuple(Turn((Call("look", "{}", "", False, False),), score, "") for score in progress)
    episode = Episode("task", 1, 0, turns, next(iter(Stop)), True, True, *[max(progress)] * 2)
    with drawing.styled():
        drawn = paper_figures.example_figure(FinishedTables("laptop", [REFERENCE]), [episode], {})
    assert drawn.figure.subfigs[0].get_suptitle().replace("\n", " ") == worked


def test_a_figure_names_its_policy_in_the_png_and_leaves_that_to_the_caption_of_the_pdf(tmp_path):
    with drawing.styled():
        figure = drawing.new_figure(1)
        drawing.finish(figure, [{"policy": "a tiny model"}], "smoke")
        named = drawing.rendered(figure, "png")
        drawing.save(figure, tmp_path / "figure")
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert (tmp_path / "figure.png").read_bytes() == named
    assert (b"/Title (Scale smoke: a tiny model)" in pdf, b"/FontName" in pdf) == (True, False)
