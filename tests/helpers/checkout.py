"""A copy of the project, in which the real Snakemake, DVC and `turncredit` run."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest
from planning import plan_study

from turncredit.cli.main import main
from turncredit.store.inventory import without_key

ROOT = Path(__file__).parents[2]
TABLE, DETAILS = "results/table2.csv", "results/table2_details.csv"
ARMS = ("binary", "uniform", "ternary", "per_turn", "shuffled", "all_turns")

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

_FOLDERS = ("config", "src", "workflow", "profiles", "paper")
_FILES = ("Snakefile", "Makefile", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def change_one_byte(path, position=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 1
    path.write_bytes(content)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def cut_to_retail(config):
    """Leave one benchmark's references and logs, and on smoke one experiment and no toy."""
    edit(config / "config.yaml", "[retail, airline, telecom, bfcl]", "[retail]")
    logs = config / "public_logs.yaml"
    logs.write_text(logs.read_text("utf-8").partition("\nbfcl:")[0], "utf-8")
    smoke = config / "scales/smoke.yaml"
    text = smoke.read_text(encoding="utf-8")
    skipped = (f"{name}: {{skip: true}}" for name in ("dose_10x", "again_common", "turn_spread"))
    cut = f"synthetic: null\nexperiments: {{{', '.join(skipped)}}}\n"
    edit(smoke, text[text.index("experiments:") :], cut)


class Output(str):
    logs, ran = "", ()


class Checkout:
    def __init__(self, path):
        self.path, self.has_own_code = path, False

    @classmethod
    def fresh(cls, path, whole=False):
        """Unless `whole`, the smoke scale is cut to retail, which keeps re-runs quick."""
        for folder in _FOLDERS:
            shutil.copytree(ROOT / folder, path / folder)
        (path / ".dvc").mkdir()
        for file in _FILES:
            shutil.copy(ROOT / file, path / file)
        if not whole:
            cut_to_retail(path / "config")
        checkout = cls(path)
        if shutil.which("git"):
            checkout.git("init")
            checkout.commit()
        return checkout

    def copy_to(self, path):
        return Checkout(shutil.copytree(self.path, path, symlinks=True))

    def clone_to(self, path):
        self.git("clone", ".", str(path))
        return Checkout(path)

    def edit(self, name, old, new):
        edit(self.path / name, old, new)
        self.has_own_code |= str(name).startswith("src/")

    @property
    def environment(self):
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "DVC_SITE_CACHE_DIR": f"{self.path}.dvc-site"}
        # As for a user, whose jobs do not each compile the package again.
        python = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(self.path / "src")}
        return os.environ | isolated | python

    def run(self, *command, status=0):
        run = subprocess.run(
            command,
            cwd=self.path,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        assert run.returncode == status, run.stdout
        return run.stdout

    def git(self, *arguments):
        return self.run("git", "-c", "user.name=test", "-c", "user.email=", *arguments)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "A state of the study")

    def python(self, *arguments, status=0):
        return self.run(sys.executable, *arguments, status=status)

    def dvc(self, *arguments):
        return self.python("-m", "dvc", *arguments)

    def turncredit(self, *arguments, status=0):
        """In this process, unless the copy's own code is what should run."""
        if self.has_own_code:
            output = self.run(
                Path(sys.executable).with_name("turncredit"), *arguments, status=status
            )
            assert "Traceback" not in output
            return output
        printed = io.StringIO()
        with (
            chdir(self.path),
            patch.dict(os.environ, self.environment),
            patch.multiple(
                sys, argv=["turncredit", *map(str, arguments)], stdout=printed, stderr=printed
            ),
            pytest.raises(SystemExit) as end,
        ):
            main()
        assert end.value.code == status, printed.getvalue()
        return printed.getvalue()

    def snakemake(self, *arguments, status=0, **options):
        return self.watching(*snakemake_command(*arguments, **options), status=status)

    def watching(self, *command, status=0):
        """What it printed, with what Snakemake and its jobs wrote in their logs meanwhile."""
        before, outputs = self._logs(), self._outputs()
        output = Output(self.run(*command, status=status))
        written = (file for file, stamp in self._logs().items() if before.get(file) != stamp)
        output.logs = "".join(file.read_text("utf-8") for file in written)
        output.ran = [name for name, at in self._outputs().items() if outputs.get(name) != at]
        return output

    def forecast(self, target="tables", **overrides):
        """What a dry run would say, by one in this process."""
        assert not self.has_own_code
        with chdir(self.path):
            return plan_study({"scale": "smoke", **overrides}).forecast(target)

    def job_logs(self):
        """What the jobs have logged so far, in this run and in earlier ones."""
        return "".join(log.read_text("utf-8") for log in self.path.glob("logs/*/**/*.log"))

    def _logs(self):
        files = (*self.path.glob("logs/*/**/*.log"), *self.path.glob(".snakemake/log/*.log"))
        return {file: file.stat().st_mtime_ns for file in files}

    def _outputs(self):
        """When each folder under runs/ was last written, by the stamp that Snakemake leaves."""
        stamps = self.path.glob("runs/**/.snakemake_timestamp")
        return {str(f.parent.relative_to(self.path)): f.stat().st_mtime_ns for f in stamps}

    def table(self, name):
        with (self.path / "results" / name).open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    def artifacts(self, pattern):
        return sorted((self.path / "data" / "smoke").glob(pattern))

    def artifact(self, pattern):
        """The one match, relative to the project."""
        (found,) = self.artifacts(pattern)
        return found.relative_to(self.path)


def snakemake_command(*arguments, cores=2, settings=(), scale="smoke"):
    config = ["--config", f"scale={scale}", *settings]
    return [sys.executable, "-m", "snakemake", *arguments, "--cores", str(cores), *config]


def artifacts_made(output):
    """How many artifacts of each "kind subject" were made, by the jobs' own logs."""
    made = Counter()
    for path in re.findall(r"^[\d:]+ INFO [^:]+: made (\S+) in ", output.logs, re.MULTILINE):
        parts = Path(without_key(path)).parts
        kind, subject = ("setup", parts[1]) if parts[0] == "resources" else parts[2:4]
        made[f"{kind} {subject}"] += 1
    return made


def rules_run(output):
    """How many of each rule's jobs Snakemake ran, even if they found nothing to make."""
    return Counter(folder.split("/")[-1 if "/shared/" in folder else 3] for folder in output.ran)


def arm_and_summaries(arm, rules="credit train evaluate"):
    return {f"{rule} {arm}": 3 for rule in rules.split()} | {"tables tables": 1}
