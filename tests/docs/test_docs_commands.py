"""Each page's commands and snippets, in its order, with the shipped experiments at `smoke`.

A block whose first line is a comment with a file's name is that file, or settings to add to it.
"""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from checkout import ROOT, TABLE, Checkout, artifacts_made, needs_git
from filelock import FileLock

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WITH_A_RUN = ("README.md", *(f"docs/{n}.md" for n in ("workflow", "models", "reference")))


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def follow(page, study, model=None):
    """Returns what each command printed. A local `model` stands in for the hub's."""
    printed = {}
    for language, text in blocks_of(page):
        if named := re.match(r"(?:#|//) (\S+\.\w+)\n", text):
            save(study.path / named[1], text[named.end() :])
        elif language == "python":
            study.python("-c", text)
        elif language == "sh":
            lines = text.replace("\\\n", "").replace(MODEL, str(model)).splitlines()
            printed |= {line: run(study, line) for line in lines}
        elif language == "console":
            command, *shown = text.removeprefix("$ ").splitlines()
            output = printed[command] = run(study, command)
            if command.startswith("turncredit"):  # a workflow's counts are those of `laptop`
                assert [line for line in shown if line not in output and line != "…"] == []
        else:
            assert language in ("text", "mermaid")
    return printed


def save(file, text):
    if file.suffix == ".yaml":
        held, added = yaml.safe_load(file.read_text("utf-8")), yaml.safe_load(text)
        for key, value in added.items():
            held[key] = value if file.stem == "arms" else held[key] | value
        text = yaml.safe_dump(held, sort_keys=False)
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, "utf-8")


def run(study, line):
    """What installs, or needs a GPU, is a dry run. test_vllm.py starts a server of the user's."""
    line = line.partition("  #")[0].replace("laptop", "smoke")
    if "vllm serve" in line:
        return ""
    if line.startswith("make") or "scale=paper" in line:
        line = line.replace("make", "make -n", 1) if line.startswith("make") else f"{line} -n"
    if "preflight" in line:  # it exits with 2 where something is missing
        line += " 2>&1 | grep 'GPU hours'"
    tools = shlex.quote(str(Path(sys.executable).parent))
    return study.watching("bash", "-ec", f"PATH={tools}:$PATH; {line}")


@pytest.fixture
def study(shared_tmp, tmp_path):
    """As a clone is after `make`."""
    first = Checkout(shared_tmp / "the whole study")
    with FileLock(shared_tmp / "whole.lock"):
        if not first.path.exists():
            for folder in ("examples", "results/reference"):
                shutil.copytree(ROOT / folder, first.path / folder)
            for file in ("pyproject.toml", "requirements.lock", "requirements-vllm.lock"):
                shutil.copy(ROOT / file, first.path)
            Checkout.fresh(first.path, whole=True)
            first.edit("config/config.yaml", "scale: laptop", "scale: smoke")
            first.git("config", "user.name", "test")
            first.git("config", "user.email", "")
            first.commit()
            first.snakemake(TABLE)
    return first.copy_to(tmp_path / "study")


def test_no_page_with_a_command_is_left_out():
    pages = (page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/*.md"))
    with_commands = {p for p in pages if any(kind != "text" for kind, _ in blocks_of(p))}
    assert with_commands <= {
        *WITH_A_RUN,
        "docs/tutorial.md",
        "docs/own-data.md",
        "docs/trainers.md",
    }


@pytest.mark.slow
def test_the_trainers_page_trains_with_trl(tmp_path, chat_folders):
    """tests/integrations/test_verl.py follows the page's steps for verl."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (printed,) = follow("docs/trainers.md", Checkout(tmp_path), chat_folders["prompted"]).values()
    assert printed.count("'grad_norm'") == 4


def test_your_own_data_gives_the_documented_figures(tmp_path):
    printed = follow("docs/own-data.md", Checkout(tmp_path))
    (report,) = (json.loads(out) for line, out in printed.items() if line.endswith("--json"))
    assert (report["k_median"], report["vd"]) == (1, 0.5)
    assert (tmp_path / "vd.png").exists()


@needs_git
@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_A_RUN)
def test_every_command_of_the_page_succeeds(page, study, chat_folders):
    example = study.path / "examples/interview.yaml"
    local = {"models": {"agent": {"name": str(chat_folders["prompted"])}}}
    save(example, yaml.safe_dump(local))
    assert follow(page, study)


@needs_git
@pytest.mark.slow
def test_the_tutorial_runs_from_ten_lines_to_a_table(study):
    printed = follow("docs/tutorial.md", study)
    scheme = "schemes/before_writes.py"
    assert (study.path / scheme).read_bytes() == (ROOT / "examples" / scheme).read_bytes()
    trial = printed["snakemake --cores all results/trial.csv"]
    assert not any(name.startswith("rollouts") for name in artifacts_made(trial))
    assert trial.count("before_writes-preparation-") >= 2
    (row,) = study.table("confirmation.csv")
    assert (row["id"], row["registration"]) == ("before_writes", "registered")
    latex = (study.path / "results/confirmation.tex").read_text("utf-8")
    assert f"{abs(float(row['estimate'])):.3f}" in latex.partition(r"before\_writes &")[2]
    assert "1 of 1 row equal" in [*printed.values()][-1]

    study.snakemake("results/fidelity.csv")
    scored = {row["id"]: row for row in study.table("fidelity.csv")}
    mine, uniform = scored["before_writes"], scored["uniform"]
    assert (mine["track"], mine["trained_gain"]) == ("terminal", "")
    assert float(mine["predicted_gain"]) != float(uniform["predicted_gain"])
    for table in ("fidelity.csv", "fidelity_ranks.csv"):
        assert "rows equal" in study.turncredit("audit", f"results/{table}")
