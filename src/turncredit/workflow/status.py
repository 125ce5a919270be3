"""Ask Snakemake what the present rules, code and settings would make, by a dry run."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from subprocess import PIPE, STDOUT
from tempfile import TemporaryDirectory
from typing import Any, Literal

from turncredit.credentials import shareable
from turncredit.errors import InputError
from turncredit.formats import read_json, to_json
from turncredit.store.atomic import STATE, write_atomically
from turncredit.store.record import Record
from turncredit.workflow.links import ALL_SEEDS, RUNS, links_in

PLAN_VARIABLE = "TURNCREDIT_PLAN_FILE"  # names the file to which a dry run writes its plan
_FORMAT = "plan/1"


@dataclass(frozen=True)
class Plan:
    """What a run's jobs will link to. Each job checks its own links against it."""

    links: dict[str, dict[str, str]] = field(default_factory=dict)  # output → link → artifact
    causes: list[str] = field(default_factory=list)  # why they differ from the present links
    forced: list[str] = field(default_factory=list)  # the outputs whose artifacts are made again
    git: dict[str, Any] = field(default_factory=dict)  # what records say of the checkout
    started: float = 0.0

    @property
    def artifacts(self) -> set[Path]:
        """Every artifact that a job will link to."""
        return {Path(path) for links in self.links.values() for path in links.values()}

    def write(self, file: Path) -> None:
        """Store the plan as JSON."""
        write_atomically(file, to_json(asdict(self), _FORMAT))

    @classmethod
    def read(cls, file: Path) -> "Plan":
        """Read a stored plan. Without the file, the plan is empty."""
        return cls(**read_json(file, _FORMAT)) if file.exists() else cls()


@dataclass(frozen=True)
class TableStatus:
    """Whether today's code and settings would make a table. "touched" means kept by `--touch`."""

    state: Literal["current", "touched", "outdated"]
    causes: list[str]


def last_plan_file(scale: str) -> Path:
    """Return where a scale's latest run has left its plan."""
    return STATE / f"plan-{scale}.json"


def target_folder(scale: str, target: str) -> Path:
    """Return the output of a target's rule that links to its artifact."""
    return RUNS / scale / "shared" / target


def dry_run(outputs: Sequence[Path], overrides: Mapping[str, Any], every_job: bool = True) -> Plan:
    """Return the plan of every job behind these outputs, or only of those that would run."""
    with TemporaryDirectory() as folder:
        config, plan = Path(folder, "config.json"), Path(folder, "plan.json")
        config.write_text(json.dumps(overrides))
        command = [sys.executable, "-m", "snakemake", *map(str, outputs), "--dry-run"]
        command += ["--configfile", str(config), *(["--forceall"] if every_job else [])]
        environment = os.environ | {PLAN_VARIABLE: str(plan)}
        run = subprocess.run(command, env=environment, stdout=PIPE, stderr=STDOUT, text=True)
        if run.returncode:
            _, ours, message = run.stdout.rpartition("\nerror: ")
            raise InputError(message.partition("\n")[0] if ours else f"Snakefile: {message}")
        if every_job and not plan.exists():  # an empty plan would make all of data/ look stale
            raise InputError("Snakefile: its dry run gave no plan. Run `turncredit upgrade`")
        return Plan.read(plan)


def artifact_of(target: str, scale: str) -> Path:
    """Return the artifact that the present settings give for a target. It need not exist."""
    folder = target_folder(scale, target)
    return Path(dry_run([folder], {"scale": scale}).links[str(folder)][ALL_SEEDS])


def table_status(record: Record) -> TableStatus:
    """Say whether a target's artifact is the one that its `--config` would give today."""
    scale = record["settings"]["scale"]
    overrides = shareable(record["run"]["overrides"]) | {"scale": scale}
    folder = target_folder(scale, record["stage"])
    try:
        plan = dry_run([folder], overrides)
        if Path(record["path"]) in plan.artifacts:
            return TableStatus("current", [])
        is_linked = links_in(folder).get(ALL_SEEDS) == Path(record["path"])
        is_kept = is_linked and not dry_run([folder], overrides, every_job=False).links
    except InputError as error:
        return TableStatus("outdated", [str(error)])
    causes = plan.causes or ["the present code and settings give another key"]
    return TableStatus("touched" if is_kept else "outdated", causes)
