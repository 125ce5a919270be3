"""A committed copy of config/ in the current folder, with small records in place of a run."""

import shutil
from pathlib import Path

from checkout import Checkout
from planning import SNAKEFILE, plan_study

from turncredit.store.artifact import Artifact
from turncredit.store.making import Store
from turncredit.store.uncommitted import store_checkout

DATA = Path("data/smoke")


class MadeStudy(Checkout):
    def __init__(self, path):
        super().__init__(path)
        (path / "Snakefile").write_text(f"include: {str(SNAKEFILE)!r}")
        (path / ".gitignore").write_text("/data\n/.snakemake\n/runs\n")
        self.git("init")
        self.commit()

    def plan(self, **overrides):
        return plan_study({"scale": "smoke", **overrides})

    def exploratory(self, **overrides):
        return self.plan(**overrides).standing["exploratory"]

    def freeze(self, status=0):
        return self.turncredit("freeze", "smoke", status=status)

    def make(self, name, code="first", inputs=(), **settings):
        """An empty artifact, recorded as a job would record it now."""
        needed = {artifact.stem.name: artifact.path for artifact in inputs}
        artifact = Artifact(DATA / name, "made", settings, {"stage": code}, needed)
        return self.store(artifact, {})

    def store(self, artifact, files):
        def write(folder):
            for name, text in files.items():
                (folder / name).write_text(text)

        Store({"device": "cpu"}, store_checkout(DATA, [artifact])).create(artifact, write)
        return artifact

    def sample(self, *seeds, code="first"):
        return [self.make(f"rollouts/base/seed{seed}", code) for seed in seeds]

    def prune(self, artifacts):
        for artifact in artifacts:
            shutil.rmtree(artifact.path)
