"""config/registered/<scale>.json: a frozen plan, and the freezes that led to it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from turncredit.errors import InputError
from turncredit.formats import read_json
from turncredit.registration.plan_layout import AnalysisPlan, as_ranges, from_ranges, pack, unpack
from turncredit.store.artifact import digest_of
from turncredit.store.atomic import write_atomically
from turncredit.store.precedence import PLAN_DIGITS, registration_file

_FORMAT = "registration/2"
_EARLIER = ["registration/1"]  # the plan in full, and of earlier plans only their hashes


@dataclass(frozen=True)
class Freeze:
    sha256: str
    frozen: str | None  # None: the first release did not keep it
    departures: list[str] = field(default_factory=list)  # from the plan before, in words


@dataclass(frozen=True)
class Registration:
    scale: str
    plan: AnalysisPlan
    too_late: list[str]
    history: list[Freeze]  # the last is this plan's
    since: dict[str, int]  # by claim: the freeze, counted from 1, since which it is unchanged
    sampled_seeds: list[int] = field(default_factory=list)  # all that any freeze has seen
    measured: list[str] = field(default_factory=list)  # likewise, the data that need no seeds

    @property
    def name(self) -> str:
        """The hash that tables and records print."""
        return self.history[-1].sha256[:PLAN_DIGITS]

    @property
    def margins(self) -> dict[str, dict[str, Any]]:
        """Those that were taken from a pilot."""
        return self.plan.get("margins", {})

    def plans_with(self, claim_id: str) -> set[str]:
        """The names of those that hold the claim as it stands."""
        return {each.sha256[:PLAN_DIGITS] for each in self.history[self.since[claim_id] - 1 :]}


def seal(plan: AnalysisPlan, too_late: list[str]) -> str:
    """The hash that identifies a plan, however its file is laid out."""
    return digest_of([plan, too_late])


def read_registration(scale: str) -> Registration | None:
    """None, if the scale was never frozen. One that was edited is refused."""
    if not (file := registration_file(scale)).exists():
        return None
    stored = read_json(file, _FORMAT, _EARLIER)
    try:
        found = _first_format(stored) if "plan" in stored else _present_format(stored)
        if found and stored["sha256"] == seal(found.plan, found.too_late):
            return found
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{file}: changed since it was frozen. Restore it, or delete it")


def write_registration(registration: Registration) -> None:
    """With a line for each claim, arm and experiment."""
    packed, latest = pack(registration.plan), registration.history[-1]
    for claim_id, since in registration.since.items():
        packed["claims"][claim_id] |= {"since": since} if since > 1 else {}
    content = {
        "scale": registration.scale,
        "frozen": latest.frozen,
        "sha256": latest.sha256,
        "history": {str(n): asdict(each) for n, each in enumerate(registration.history, 1)},
        "too_late": registration.too_late,
        "sampled_seeds": as_ranges(registration.sampled_seeds),
        "measured": registration.measured,
        **packed,
    }
    whole = {"format": _FORMAT, **content, "checksum": digest_of(content)}
    depths = dict.fromkeys(packed, 1) | {"history": 3}
    lines = (f' "{key}": {_lines(value, depths.get(key, 0), 1)}' for key, value in whole.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    write_atomically(registration_file(registration.scale), text.encode())


def _lines(value: Any, depth: int, indent: int) -> str:
    """JSON that is broken into lines only to this depth."""
    if not (depth and value and isinstance(value, dict | list)):
        return json.dumps(value, allow_nan=False)
    if isinstance(value, list):
        (opening, closing), items = ("[", "]"), [("", item) for item in value]
    else:
        (opening, closing), items = (
            ("{", "}"),
            [(f"{json.dumps(k)}: ", v) for k, v in value.items()],
        )
    lines = (" " * (indent + 1) + key + _lines(item, depth - 1, indent + 1) for key, item in items)
    return f"{opening}\n" + ",\n".join(lines) + f"\n{' ' * indent}{closing}"


def _present_format(stored: dict[str, Any]) -> Registration | None:
    if stored.pop("checksum") != digest_of(stored):
        return None
    since = {claim_id: claim.pop("since", 1) for claim_id, claim in stored["claims"].items()}
    history = [Freeze(**stored["history"][number]) for number in sorted(stored["history"], key=int)]
    seen = from_ranges(stored["sampled_seeds"]), stored["measured"]
    return Registration(stored["scale"], unpack(stored), stored["too_late"], history, since, *seen)


def _first_format(stored: dict[str, Any]) -> Registration:
    """It does not say when a claim last changed, so its own `too_late` is trusted for that."""
    history = [Freeze(sha256, None) for sha256 in stored["replaces"]]
    history.append(Freeze(stored["sha256"], stored["frozen"]))
    since = dict.fromkeys(stored["plan"]["claims"], 1)
    return Registration(stored["scale"], stored["plan"], stored["too_late"], history, since)
