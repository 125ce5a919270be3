"""The package, installed outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from checkout import ROOT, TABLE, Checkout, contents, needs_git, snakemake_command
from made_logs import saved, simulation, tau2_results, tau2_tasks

from turncredit.cli.missing_packages import SHORT_LIST
from turncredit.cli.study import init
from turncredit.errors import InputError


def test_init_loses_nothing(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    init(tmp_path)
    init(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == "mine"
    (tmp_path / "config/arms.yaml").write_text("mine")
    (tmp_path / "paper/paper.typ").unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"has its own config/arms\.yaml"):
        init(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_a_new_study_plans_the_whole_report(tmp_path):
    init(tmp_path)
    assert re.search(r"paper +not made yet", Checkout(tmp_path).snakemake("--dry-run"))


@needs_git
def test_init_lays_out_every_shipped_file(tmp_path):
    listing = ["git", "ls-files", "config", "paper", "examples"]
    shipped = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    init(tmp_path)
    assert "paper/references.bib" in shipped
    assert [name for name in shipped if not (tmp_path / name).is_file()] == []
    assert not list(tmp_path.rglob("*.pyc"))


def route_beside_a_trainer():
    page = (ROOT / "docs/own-data.md").read_text("utf-8")
    return page.partition("```text\n")[2].partition("```")[0]


def test_a_command_that_lacks_a_package_names_the_documented_list(tmp_path):
    script = "import sys; sys.modules['pyarrow'] = None; import turncredit.cli.main as m; m.main()"
    done = subprocess.run([sys.executable, "-c", script, "vd", "a"], capture_output=True, text=True)
    packages = " ".join(SHORT_LIST.values())
    message = f"error: this command needs pyarrow, which is missing. Run: pip install {packages}\n"
    assert (done.returncode, done.stderr) == (2, message)
    assert f"pins.txt {packages}\n" in route_beside_a_trainer()


@pytest.mark.slow
def test_the_route_beside_a_trainer_needs_no_torch_and_keeps_its_pins(tmp_path, tau2_folder):
    def run(command, status=0):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        script = ["bash", "-ec", f". venv/bin/activate\n{command}"]
        done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pin = "numpy==1.26.4" if sys.version_info < (3, 13) else "numpy==2.1.3"
    run(f"pip install {pin} pyarrow==21.0.0")
    run(route_beside_a_trainer().replace("/path/to/turncredit", shlex.quote(str(ROOT))))
    installed = run("pip list --format=freeze")
    assert (pin in installed, "torch" in installed, "transformers" in installed) == (
        True,
        False,
        False,
    )

    task = tau2_tasks("retail")["0"]
    saved(tmp_path / "a.json", tau2_results("retail", [task], [simulation("retail", task)]))
    assert json.loads(run("turncredit vd a.json --json"))["vd"] == 0.2
    (tmp_path / "a.csv").write_text("seed,a,b\n1,0.5,0.25\n2,0.75,0.25\n")
    assert "+0.3750" in run("turncredit compare a.csv --arm a --against b")
    assert "smallest effect" in run("turncredit power a.csv --arm a --against b")
    credit = "turn_advantages([1, 0], [[0.25, 1], [0]], 'per_turn')[0].round(2)"
    assert "[0.25 0.75]" in run(f'python -c "from turncredit.credit import *; print({credit})"')
    assert "pip install matplotlib seaborn" in run("turncredit vd a.json --plot a.png", status=2)
    assert "with its dependencies" in run("turncredit audit a.csv", status=2)
    assert "Compare two arms" in run("turncredit --help")


@needs_git
@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_study_gives_the_checkouts_table(smoke_run, tmp_path, source):
    """The environment borrows its dependencies from this one. The git URL takes the last commit."""

    def run(*command, cwd=tmp_path):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=cwd, env=environment, text=True)

    run(sys.executable, "-m", "venv", "venv")
    python, command = (tmp_path / "venv/bin" / name for name in ("python", "turncredit"))
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", "--quiet", "--no-deps", requirement)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert Path(run(python, "-c", "import turncredit; print(turncredit.__file__)")).is_relative_to(
        packages
    )

    run(command, "init", "a study")
    study = Checkout(tmp_path / "a study")
    run(python, *snakemake_command(TABLE, settings=["only=retail"])[1:], cwd=study.path)
    assert study.table("table1.csv") == smoke_run.table("table1.csv")
    assert "audit passed" in run(command, "audit", TABLE, cwd=study.path)
    (rollouts,) = study.artifacts("rollouts/base/seed1-*")
    assert json.loads(run(command, "vd", rollouts / "episodes.parquet", "--json"))["episodes"] == 48
