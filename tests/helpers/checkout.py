"""A copy of the project, in which the real Snakemake runs."""

import csv
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


class Checkout:
    def __init__(self, path):
        self.path = path

    @classmethod
    def fresh(cls, path):
        for folder in ("config", "src", "workflow", "profiles"):
            shutil.copytree(ROOT / folder, path / folder)
        shutil.copy(ROOT / "Snakefile", path)
        return cls(path)

    def copy_to(self, path):
        return Checkout(shutil.copytree(self.path, path))

    def python(self, *arguments, status=0):
        run = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.path,
            env=os.environ | {"PYTHONPATH": str(self.path / "src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert run.returncode == status, run.stdout
        return run.stdout

    def snakemake(self, *arguments, cores=2, settings=(), status=0):
        config = ["--config", "scale=smoke", *settings]
        command = ["-m", "snakemake", *arguments, "--cores", str(cores), *config]
        return self.python(*command, status=status)

    def table(self, name):
        with (self.path / "results" / name).open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    def artifacts(self, pattern):
        return sorted((self.path / "data" / "smoke").glob(pattern))


def artifacts_made(output):
    """How many artifacts each "rule label" made, by the jobs' own progress lines."""
    return Counter(re.findall(r"^[\d:]+ (\w+ [\w-]+): \d+ of \d+,", output, re.MULTILINE))
