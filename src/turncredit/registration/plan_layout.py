"""An analysis plan in a form that a person can read, which states each thing once."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from turncredit.settings.claims import BASE

# `claims` by id, `experiments` by name, and if a pilot gave them, `margins` by experiment.
AnalysisPlan = dict[str, dict[str, Any]]

_UNSET = "(unset)"


def pack(plan: AnalysisPlan) -> AnalysisPlan:
    """Arms get a section, seeds go to experiments, and settings are `like` earlier ones."""
    claims = {claim_id: dict(claim) for claim_id, claim in plan["claims"].items()}
    arms: dict[str, Any] = {}
    seeds: dict[str, list[int]] = {}
    for claim in claims.values():
        arms |= claim.get("arms", {})
        if (name := claim.get("experiment")) and claim["seeds"]:
            seeds[name] = max(seeds.get(name, []), claim["seeds"], key=len)
    for claim in (claim for claim in claims.values() if "experiment" in claim):
        if (own := claim.pop("seeds")) != seeds.get(claim["experiment"]):
            claim["seeds"] = own and as_ranges(own)
        if (named := list(claim.pop("arms", ()))) != _compared(claim):
            claim["arms"] = named
    experiments = {
        name: ({"seeds": as_ranges(seeds[name])} if name in seeds else {}) | settings
        for name, settings in _as_differences(plan["experiments"]).items()
    }
    claims |= _as_differences({k: v for k, v in claims.items() if k.startswith("synthetic/")})
    margins = {"margins": plan["margins"]} if "margins" in plan else {}
    return {**margins, "arms": arms, "experiments": experiments, "claims": claims}


def unpack(packed: Mapping[str, Any]) -> AnalysisPlan:
    """The plan that `pack` was given."""
    experiments = {name: dict(settings) for name, settings in packed["experiments"].items()}
    seeds = {name: settings.pop("seeds", None) for name, settings in experiments.items()}
    claims = _in_full(packed["claims"])
    for claim in (claim for claim in claims.values() if "experiment" in claim):
        ranges = claim.get("seeds", seeds[claim["experiment"]])
        claim["seeds"] = ranges and from_ranges(ranges)
        if named := claim.get("arms", _compared(claim)):
            claim["arms"] = {name: packed["arms"][name] for name in named}
    margins = {"margins": packed["margins"]} if "margins" in packed else {}
    return {"claims": claims, "experiments": _in_full(experiments), **margins}


def as_ranges(seeds: Sequence[int]) -> str:
    """Such as `1-8, 13`, in the order given."""
    runs = ([s for _, s in run] for _, run in groupby(enumerate(seeds), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def from_ranges(text: str) -> list[int]:
    """The seeds that `as_ranges` was given."""
    runs = (run.split("-") for run in text.split(", ") if run)
    return [seed for run in runs for seed in range(int(run[0]), int(run[-1]) + 1)]


def _compared(claim: Mapping[str, Any]) -> list[str]:
    named = (claim["arm"], claim["against"]) if "against" in claim else ()
    return [name for name in named if name != BASE]


def _as_differences(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Each in the shortest form: in full, or as it differs from an earlier one."""
    short: dict[str, Any] = {}
    for name, entry in entries.items():
        forms = ({"like": other, **_difference(entries[other], entry)} for other in short)
        short[name] = min([entry, *forms], key=lambda form: len(json.dumps(form | {"like": None})))
    return short


def _in_full(entries: Mapping[str, Any]) -> dict[str, Any]:
    def whole(name: str) -> dict[str, Any]:
        entry = dict(entries[name])
        return _patched(whole(entry.pop("like")), entry) if "like" in entry else entry

    return {name: whole(name) for name in entries}


def _difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in {**old, **new}:
        before, after = old.get(key, _UNSET), new.get(key, _UNSET)
        # As text, since 1 and 1.0 are equal but hash apart.
        if json.dumps(before, sort_keys=True) != json.dumps(after, sort_keys=True):
            are_sections = isinstance(before, dict) and isinstance(after, dict)
            found[key] = _difference(before, after) if are_sections else after
    return found


def _patched(old: Mapping[str, Any], difference: Mapping[str, Any]) -> dict[str, Any]:
    new = dict(old)
    for key, value in difference.items():
        are_sections = isinstance(old.get(key), dict) and isinstance(value, dict)
        new[key] = _patched(old[key], value) if are_sections else value
    return {key: value for key, value in new.items() if value != _UNSET}
