"""Copy finished tables to results/: `python -m turncredit.workflow.publish SOURCE TARGET...`."""

import sys
from pathlib import Path

from turncredit.errors import InputError
from turncredit.exit_status import exit_on_bad_input
from turncredit.provenance.atomic import write_atomically
from turncredit.provenance.store import RECORD_FILE, Store, read_record


def source_of(target: Path, artifact: Path) -> Path:
    return artifact / (RECORD_FILE if target.name.endswith(RECORD_FILE) else target.name)


def is_current(target: Path, artifact: Path) -> bool:
    source = source_of(target, artifact)
    return source.is_file() and source.read_bytes() == target.read_bytes()


def published_in(folder: Path, summary: str) -> list[Path]:
    """The copies that the folder's record lists."""
    try:
        names = read_record(folder / f"{summary}.{RECORD_FILE}")["files"]
    except InputError:
        return []
    return [path for path in folder.iterdir() if path.name in names]


def publish(artifact: Path, targets: list[Path]) -> None:
    Store({}).verified_record(artifact)
    for target in targets:
        write_atomically(target, source_of(target, artifact).read_bytes())


if __name__ == "__main__":
    with exit_on_bad_input():
        publish(Path(sys.argv[1]), [Path(target) for target in sys.argv[2:]])
