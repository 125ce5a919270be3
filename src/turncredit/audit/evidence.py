"""Check the hash of every file that a table was made from."""

from dataclasses import dataclass, field
from pathlib import Path

from turncredit.audit.stored_run import Failure, StoredRun
from turncredit.store.making import repair_advice
from turncredit.store.record import Record, damage_to


@dataclass
class Evidence:
    """The outcome of checking the hash of every file that a results table was made from.

    It holds the failures, and by path the record.json and the folder of each sound cached output.
    """

    run: StoredRun
    failures: list[Failure] = field(default_factory=list)
    records: dict[str, Record] = field(default_factory=dict)
    # The artifacts with no damaged file. A reference run's archive holds only a part of each.
    folders: dict[str, Path] = field(default_factory=dict)

    def is_whole(self, path: str) -> bool:
        """Whether every file of the cached output at `path` is on disk, and matches its hash."""
        return self.folders.get(path) == Path(path)


def collect_evidence(run: StoredRun) -> Evidence:
    """Check the hash of every file that a results table was made from, and collect the failures.

    For the results committed in results/reference/, only the files in their archive are needed.
    """
    evidence, archive = Evidence(run), run.archive
    for path in run.versions:
        try:
            record = evidence.records[path] = run.record_of(path)
        except Failure as failure:
            evidence.failures.append(failure)
            continue
        folder = run.folder_of(path)
        problems = [
            damage_to(folder / name, sha256)
            for name, sha256 in record["files"].items()
            if folder != archive / path or (folder / name).exists()
        ]
        evidence.failures += [Failure(p, repair_advice(Path(path))) for p in problems if p]
        if not any(problems):
            evidence.folders[path] = folder
    return evidence
