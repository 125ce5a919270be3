"""Read the earlier formats of config/registered/<scale>.json as the present one."""

from collections.abc import Mapping
from typing import Any

from turncredit.settings.evaluations import BASE

_UNSET = "(unset)"


def from_first_format(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a pre-registration file of format 1 to the fields of a `Registration`.

    That format kept only the hashes of earlier plans, and not when each prediction was added.
    """
    history = [{"sha256": sha256, "frozen": None} for sha256 in stored["replaces"]]
    history.append({"sha256": stored["sha256"], "frozen": stored["frozen"]})
    kept = {name: stored[name] for name in ("scale", "plan", "too_late")}
    return kept | {"history": history, "since": dict.fromkeys(stored["plan"]["claims"], 1)}


def from_second_format(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a pre-registration file of format 2 to the fields of a `Registration`.

    That format stated arms and seeds once, and settings as differences from another entry's.
    """
    since = {claim_id: claim.pop("since", 1) for claim_id, claim in stored["claims"].items()}
    experiments = {name: dict(settings) for name, settings in stored["experiments"].items()}
    seeds = {name: settings.pop("seeds", None) for name, settings in experiments.items()}
    claims = _in_full(stored["claims"])
    for claim in (claim for claim in claims.values() if "experiment" in claim):
        ranges = claim.get("seeds", seeds[claim["experiment"]])
        claim["seeds"] = ranges and _from_ranges(ranges)
        compared = [claim["arm"], claim["against"]] if "against" in claim else []
        if arms := [name for name in claim.get("arms", compared) if name != BASE]:
            claim["arms"] = {name: stored["arms"][name] for name in arms}
    margins = {"margins": stored["margins"]} if "margins" in stored else {}
    return {name: stored[name] for name in ("scale", "too_late", "measured")} | {
        "plan": {"claims": claims, "experiments": _in_full(experiments), **margins},
        "history": [stored["history"][number] for number in sorted(stored["history"], key=int)],
        "since": since,
        "sampled_seeds": _from_ranges(stored["sampled_seeds"]),
    }


def _from_ranges(text: str) -> list[int]:
    """Return the seeds in a text such as `1-8, 13`."""
    runs = (run.split("-") for run in text.split(", ") if run)
    return [seed for run in runs for seed in range(int(run[0]), int(run[-1]) + 1)]


def _in_full(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Write out each entry that is only given as being `like` another, with its differences."""

    def whole(name: str) -> dict[str, Any]:
        entry = dict(entries[name])
        return _patched(whole(entry.pop("like")), entry) if "like" in entry else entry

    return {name: whole(name) for name in entries}


def _patched(old: Mapping[str, Any], difference: Mapping[str, Any]) -> dict[str, Any]:
    new = dict(old)
    for key, value in difference.items():
        are_sections = isinstance(old.get(key), dict) and isinstance(value, dict)
        new[key] = _patched(old[key], value) if are_sections else value
    return {key: value for key, value in new.items() if value != _UNSET}
