"""Each page's commands and snippets, in its order, with the shipped experiments at `smoke`.

A block whose first line is a comment with a file's name is that file, or settings to add to it.
A `snakemake` block is added to the Snakefile. A `console` block is one command with its output.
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
WITH_A_RUN = (
    *("README.md", "config/README.md"),
    *(f"docs/{name}.md" for name in ("workflow", "training-runs", "models", "reference")),
)
WITH_THEIR_OWN_TEST = [f"docs/{n}.md" for n in ("tutorial", "schemes", "trainers", "own-data")]
NOT_CODE = ("text", "mermaid", "math")
# These take minutes even at `smoke`. Other tests build them for a smaller study.
TOO_LONG = [
    f"snakemake --cores all {target}".strip()
    for target in ("", "reference", "results/leaderboard.csv", "results/fidelity.csv")
] + ["snakemake --cores all results/error_sweep.csv results/curves.csv"]


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def follow(page, study, model=None):
    """Returns what each command or program printed. `model` stands in for the hub's."""
    printed = {}
    for language, text in blocks_of(page):
        if named := re.match(r"(?:#|//) (\S+\.\w+)\n", text):
            save(study.path / named[1], text[named.end() :])
        elif language == "python":
            printed[text] = study.python("-c", text.replace("laptop", "smoke"))
        elif language == "snakemake":
            with (study.path / "Snakefile").open("a", encoding="utf-8") as snakefile:
                snakefile.write(f"\n\n{text}")
        elif language == "sh":
            lines = text.replace("\\\n", "").replace(MODEL, str(model)).splitlines()
            printed |= {line: run(study, line) for line in lines}
        elif language == "console":
            command, *shown = text.removeprefix("$ ").splitlines()
            output = printed[command] = run(study, command)
            if command.startswith("turncredit"):  # a workflow's counts are those of `laptop`
                assert [line for line in shown if line not in output and line != "…"] == []
        else:
            assert language in NOT_CODE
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
    """What installs, needs a GPU or takes long is a dry run. Servers are not started."""
    line = line.partition("  #")[0].replace("laptop", "smoke")
    if "vllm serve" in line:  # test_vllm.py starts one
        return ""
    if line.startswith("tensorboard"):  # which is not installed
        assert list((study.path / line.split()[-1]).rglob("events.out.tfevents.*"))
        return ""
    if line.startswith("make"):
        line = line.replace("make", "make -n", 1)
    elif "scale=paper" in line or line in TOO_LONG:
        line += " -n"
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
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[!.]*/README.md")]
    pages = (file.relative_to(ROOT).as_posix() for file in files)
    with_commands = {p for p in pages if any(kind not in NOT_CODE for kind, _ in blocks_of(p))}
    assert with_commands == {*WITH_A_RUN, *WITH_THEIR_OWN_TEST}


def test_the_trainers_page_has_only_the_module_that_verls_test_runs(tmp_path):
    """tests/integrations/test_verl.py imports that module, and gives verl the page's settings."""
    assert follow("docs/trainers.md", Checkout(tmp_path)) == {}
    assert [file.name for file in tmp_path.iterdir()] == ["my_credit.py"]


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
def test_the_tutorial_runs_from_ten_lines_to_a_trainer(study, chat_folders):
    printed = follow("docs/tutorial.md", study, chat_folders["prompted"])

    def output_of(words):
        (output,) = (printed[command] for command in printed if words in command)
        return output

    scheme = "schemes/before_writes.py"
    assert (study.path / scheme).read_bytes() == (ROOT / "examples" / scheme).read_bytes()
    assert ("text", output_of("turn_advantages")) in blocks_of("docs/tutorial.md")
    trial = output_of("--cores all results/trial.csv")
    assert not any(name.startswith("rollouts") for name in artifacts_made(trial))
    assert "targeting: scheme − shuffle" in trial
    (row,) = study.table("confirmation.csv")
    assert (row["id"], row["registration"]) == ("before_writes", "registered")
    latex = (study.path / "results/confirmation.tex").read_text("utf-8")
    assert f"{abs(float(row['estimate'])):.3f}" in latex.partition(r"before\_writes &")[2]
    assert "1 of 1 row equal" in study.turncredit("audit", "results/confirmation.csv")
    assert "before_writes/final" in [row["id"] for row in study.table("curves_summary.csv")]
    assert output_of("trl_trainer.py").count("'grad_norm'") == 4


@needs_git
@pytest.mark.slow
def test_the_schemes_page_scores_each_value_of_a_sweep_without_training_it(study):
    follow("docs/schemes.md", study)
    few = "beyond={fidelity: {arms: [uniform, visible, visible_shuffled, gae]}}"
    study.snakemake("results/fidelity.csv", settings=[few])
    scored = {row["id"]: row for row in study.table("fidelity.csv")}
    for value in ("0.5", "2"):
        mine = scored[f"before_writes-preparation-{value}"]
        assert (mine["track"], mine["trained_gain"]) == ("terminal", "")
        assert float(mine["predicted_gain"]) != float(scored["uniform"]["predicted_gain"])
    for table in ("fidelity.csv", "fidelity_ranks.csv"):
        assert "rows equal" in study.turncredit("audit", f"results/{table}")
