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
    """The cached folders in data/ that each job is expected to use, noted before a Snakemake run.

    A job that arrives at other folders knows that code or settings were edited during the run.
    """

    links: dict[str, dict[str, str]] = field(default_factory=dict)  # output → link → artifact
    causes: list[str] = field(default_factory=list)  # why they differ from the present links
    forced: list[str] = field(default_factory=list)  # the outputs whose artifacts are made again
    git: dict[str, Any] = field(default_factory=dict)  # what records say of the checkout
    started: float = 0.0

    @property
    def artifacts(self) -> set[Path]:
        """Every cached folder in data/ that one of the run's jobs will link to."""
        return {Path(path) for links in self.links.values() for path in links.values()}

    def write(self, file: Path) -> None:
        """Store the run's planned links as JSON."""
        write_atomically(file, to_json(asdict(self), _FORMAT))

    @classmethod
    def read(cls, file: Path) -> "Plan":
        """Read a run's planned links from a JSON file. Without the file, there are none."""
        return cls(**read_json(file, _FORMAT)) if file.exists() else cls()


@dataclass(frozen=True)
class TableStatus:
    """Whether today's code and settings would make a stored table, and if not, why.

    The state "touched" means that they would not, but `snakemake --touch` has kept the table.
    """

    state: Literal["current", "touched", "outdated"]
    causes: list[str]


def last_plan_file(scale: str) -> Path:
    """Return the file that lists the outputs of the latest run at a scale, such as `laptop`."""
    return STATE / f"plan-{scale}.json"


def target_folder(scale: str, target: str) -> Path:
    """Return the folder under runs/ that links to a set of result files, such as `tables`."""
    return RUNS / scale / "shared" / target


def dry_run(outputs: Sequence[Path], overrides: Mapping[str, Any], every_job: bool = True) -> Plan:
    """Dry-run Snakemake for these outputs, and return the cached folders that its jobs need.

    `overrides` are the values of `--config`. Without `every_job`, only jobs that would run count.
    """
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
    """Return the folder in data/ that would hold a set of result files, such as `pilot`, today.

    A dry run works it out from the present code and settings, so it need not exist.
    """
    folder = target_folder(scale, target)
    return Path(dry_run([folder], {"scale": scale}).links[str(folder)][ALL_SEEDS])


def table_status(record: Record) -> TableStatus:
    """Say whether today's code and config/ would still make the tables that `record` describes."""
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
