"""Copy finished tables to results/: `python -m turncredit.workflow.publish SOURCE TARGET...`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from turncredit.exit_status import exit_with_message
from turncredit.provenance.atomic import write_atomically
from turncredit.provenance.inventory import published_records, record_copy
from turncredit.provenance.record import RECORD_FILE
from turncredit.provenance.store import verify_with_ancestors


@dataclass(frozen=True)
class Copies:
    """One summary's files and record, in each of some folders."""

    summary: str
    artifact: Path
    names: Sequence[str]
    folders: Sequence[Path]

    @property
    def paths(self) -> list[Path]:
        tables = [folder / name for folder in self.folders for name in self.names]
        return tables + [record_copy(folder, self.summary) for folder in self.folders]

    def are_current(self) -> bool:
        return all(map(self._is_current, self.paths))

    def withdraw_outdated(self) -> None:
        """So that no old number is left standing if the run fails. The originals stay in data/."""
        # The earlier record names the copies of experiments that have since been removed.
        earlier = [
            path
            for folder in self.folders
            for record in published_records(folder)
            for path in folder.iterdir()
            if record["stage"] == self.summary and path.name in record["files"]
        ]
        for copy in (*earlier, *self.paths):
            if not self._is_current(copy):
                copy.unlink(missing_ok=True)

    def _is_current(self, copy: Path) -> bool:
        source = _source_of(copy, self.artifact)
        return source.is_file() and copy.is_file() and source.read_bytes() == copy.read_bytes()


def publish(artifact: Path, targets: Sequence[Path]) -> None:
    verify_with_ancestors(artifact)
    for target in targets:
        write_atomically(target, _source_of(target, artifact).read_bytes())


def _source_of(copy: Path, artifact: Path) -> Path:
    return artifact / (RECORD_FILE if copy.name.endswith(RECORD_FILE) else copy.name)


if __name__ == "__main__":
    with exit_with_message():
        publish(Path(sys.argv[1]), [Path(target) for target in sys.argv[2:]])
