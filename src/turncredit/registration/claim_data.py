"""Find the data that a pre-registered prediction (a claim) is about, and when they were made."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from turncredit.settings.study import Study
from turncredit.store.inventory import (
    DATA,
    RESULTS,
    artifacts_under,
    published_records,
    readable_records,
    reference_of,
    short_name,
    without_key,
)
from turncredit.store.precedence import first_plan, held_out_set_of
from turncredit.store.record import Record

SCHEME_TESTS = ("confirmation", "leaderboard")
_SEEDLESS = ("references", "public_logs", "logs", "synthetic")
_SEEDED = re.compile(r".*/seed(\d+)")


def scheme_of(claim_id: str) -> tuple[str, str] | None:
    """Return the test and the credit scheme that a pre-registered prediction's id names, if any.

    For example, `beyond/leaderboard/gigpo` gives `("leaderboard", "gigpo")`. Only the tests
    `confirmation` and `leaderboard` have such ids.
    """
    match claim_id.split("/"):
        case ["beyond", target, arm] if target in SCHEME_TESTS:
            return target, arm
    return None


def seedless_data(study: Study, claim_id: str, claim: Mapping[str, Any]) -> str | None:
    """Name the data that test a prediction which is not about a training experiment's seeds.

    The name is a path under data/SCALE/, such as `references/bfcl` for BFCL's replayed solutions. A
    prediction about a training experiment gives None.
    """
    if "experiment" in claim:
        return None
    if (row := study.claims.all_rows.get(claim_id)) is None:
        return claim_id
    experiment = study.experiments.get(row.experiment)
    kind = "public_logs" if claim.get("source") == "public_logs" else "references"
    return f"{kind}/{claim.get('benchmark') or (experiment and experiment.benchmark)}"


def ever_made(scale: str) -> tuple[set[int], set[str]]:
    """Return the seeds that have been run at a scale, and the names of its seedless measurements.

    Data count if they are in data/ now, or if a table in results/ was made from them.
    """
    paths = {folder.as_posix() for folder in artifacts_under(DATA / scale)}
    for record in published_records(RESULTS, RESULTS / scale, reference_of(scale)):
        paths.update(p for p in record["lineage"] if p.startswith(f"{DATA}/{scale}/"))
    names = {without_key(short_name(path)) for path in paths}
    seeds = {int(seeded[1]) for seeded in map(_SEEDED.fullmatch, names) if seeded}
    return seeds, {name for name in names if name.partition("/")[0] in _SEEDLESS}


class FirstPlans:
    """Finds which pre-registration was in git when each prediction's data were first made."""

    def __init__(self, study: Study, to_come: str | None) -> None:
        """Index the study's stored training batches by seed, to look up their pre-registrations.

        `to_come` is the hash of the pre-registration to assume for data that do not exist yet.
        """
        self._study, self._data, self._to_come = study, DATA / study.run.scale, to_come
        self._by_seed: dict[int, str | None] = {}
        self._batches = _by_seed(
            folder
            for kind in ("rollouts", "training_run")
            for folder in self._data.glob(f"{kind}/*/seed*")
        )

    def of(self, claim_id: str, claim: Mapping[str, Any]) -> set[str | None]:
        """Return the hashes of the pre-registrations under which a prediction's data were made.

        Each seed counts by its first run. None stands for data that were made under no
        registration.
        """
        if scheme := scheme_of(claim_id):
            return {self._first(self.confirming_evaluations(*scheme))}
        if name := seedless_data(self._study, claim_id, claim):
            return {self._first(readable_records(sorted(self._data.glob(f"{name}-*"))))}
        seeds = claim["seeds"] or ()
        for seed in {*seeds} - self._by_seed.keys():
            self._by_seed[seed] = self._first(readable_records(self._batches[seed]))
        return {self._by_seed[seed] for seed in seeds}

    def confirming_evaluations(self, target: str, arm: str) -> list[Record]:
        """Return the record.json of an arm's evaluations on the seeds and tasks of a final test.

        `target` names the test: `confirmation` or `leaderboard`.
        """
        experiment = self._study.beyond[target]
        folders = _by_seed((self._data / "evaluate" / arm).glob("seed*"))
        records = readable_records([f for seed in experiment.seeds for f in folders[seed]])
        return [r for r in records if held_out_set_of(r) == experiment.held_out_set]

    def _first(self, records: Iterable[Record]) -> str | None:
        return first_plan(found) if (found := list(records)) else self._to_come


def _by_seed(folders: Iterable[Path]) -> dict[int, list[Path]]:
    found = defaultdict(list)
    for folder in sorted(folders):
        if seeded := _SEEDED.fullmatch(without_key(folder.as_posix())):
            found[int(seeded[1])].append(folder)
    return found
