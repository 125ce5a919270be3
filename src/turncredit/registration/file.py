"""Read and write config/registered/<scale>.json, the pre-registered analysis plan."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from turncredit.errors import InputError
from turncredit.formats import read_json
from turncredit.registration.earlier_formats import from_first_format, from_second_format
from turncredit.store.artifact import digest_of
from turncredit.store.atomic import write_atomically
from turncredit.store.precedence import PLAN_DIGITS, registration_file

# `claims` by id, `experiments` by name, and if a pilot gave them, `margins` by experiment.
AnalysisPlan = dict[str, dict[str, Any]]
_FORMAT = "registration/3"


@dataclass(frozen=True)
class Freeze:
    """One version of the pre-registered analysis plan, as `turncredit freeze` wrote it."""

    sha256: str
    frozen: str | None  # its time. None: the first release did not keep it
    departures: list[str] = field(default_factory=list)  # from the plan before, in words


@dataclass(frozen=True)
class Registration:
    """The pre-registered predictions and settings of one scale (a preset such as `laptop`).

    It also holds the plan's earlier versions, and which data existed when they were written.
    """

    scale: str
    plan: AnalysisPlan
    too_late: list[str]  # the claims that were registered after their data existed
    history: list[Freeze]  # the last is this plan's
    since: dict[str, int]  # by claim: the freeze, counted from 1, since which it is unchanged
    sampled_seeds: list[int] = field(default_factory=list)  # all that any freeze has seen
    measured: list[str] = field(default_factory=list)  # likewise, the data that need no seeds

    @property
    def name(self) -> str:
        """The first 16 digits of the hash of the pre-registered plan, as tables print it."""
        return self.history[-1].sha256[:PLAN_DIGITS]

    @property
    def margins(self) -> dict[str, dict[str, Any]]:
        """The equivalence margins that a pilot run set, by experiment and metric.

        A gap between two arms' scores that is within the margin counts as no difference.
        """
        return self.plan.get("margins", {})

    def plans_with(self, claim_id: str) -> set[str]:
        """Return the short hash of each pre-registration that has this prediction as it stands now.

        These are the versions of the analysis plan since the prediction was added or last changed.
        """
        return {freeze.sha256[:PLAN_DIGITS] for freeze in self.history[self.since[claim_id] - 1 :]}


def seal(plan: AnalysisPlan, too_late: list[str]) -> str:
    """Return the checksum by which a later edit to a pre-registration file is detected.

    It covers the plan, and `too_late`, the ids of predictions registered after their data existed.
    """
    return digest_of([plan, too_late])


def read_registration(scale: str) -> Registration | None:
    """Read a scale's pre-registered plan, or return None if it has none.

    A file that was edited after `turncredit freeze` wrote it is an InputError.
    """
    file = registration_file(scale)
    if not file.exists():
        return None
    stored = read_json(file, _FORMAT, ["registration/1", "registration/2"])
    with suppress(KeyError, TypeError, ValueError):
        is_first_format = "replaces" in stored
        if is_first_format or stored.pop("checksum") == digest_of(stored):
            convert = from_first_format if is_first_format else dict
            fields = from_second_format(stored) if "claims" in stored else convert(stored)
            fields.pop("sha256", None)
            fields["history"] = [Freeze(**freeze) for freeze in fields["history"]]
            if stored["sha256"] == seal(fields["plan"], fields["too_late"]):
                return Registration(**fields)
    raise InputError(f"{file}: changed since it was frozen. Restore it, or delete it")


def write_registration(registration: Registration) -> None:
    """Store a study's pre-registered predictions and settings as JSON, in config/registered/.

    Each prediction and each experiment gets one line of the file, so that git shows short diffs.
    """
    content = {"sha256": registration.history[-1].sha256, **asdict(registration)}
    text = _in_lines({"format": _FORMAT, **content, "checksum": digest_of(content)}, depth=0)
    write_atomically(registration_file(registration.scale), f"{text}\n".encode())


def _in_lines(value: Any, depth: int) -> str:
    if depth == 3 or not (value and isinstance(value, dict)):
        return json.dumps(value, allow_nan=False)
    indent = " " * depth
    lines = [f"{indent} {json.dumps(key)}: {_in_lines(value[key], depth + 1)}" for key in value]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
