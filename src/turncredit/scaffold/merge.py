"""Three-way merges of a user's file with a new release of it, from the version that both edited."""

from difflib import SequenceMatcher
from typing import Any, NamedTuple

import yaml

_ABSENT = object()


class _Edit(NamedTuple):
    """The replacement of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merge_lines(base: str, user: str, new: str) -> tuple[str, bool]:
    """Merge the user's edits of `base` with the new release's, line by line.

    Where both changed the same line in different ways, the user's edit wins. Returns the text, and
    whether there was no such conflict.
    """
    lines = base.splitlines()
    by_user = _edits(lines, user.splitlines())
    by_release = _edits(lines, new.splitlines()) - by_user
    overruled = {a for a in by_release for b in by_user if a.start < b.end and b.start < a.end}
    # From the last line up, so that the positions of the remaining edits hold.
    for edit in sorted(by_user | by_release - overruled, reverse=True):
        lines[edit.start : edit.end] = edit.lines
    return "".join(f"{line}\n" for line in lines), not overruled


def _edits(base: list[str], edited: list[str]) -> set[_Edit]:
    steps = SequenceMatcher(None, base, edited, autojunk=False).get_opcodes()
    return {_Edit(i, j, tuple(edited[k:m])) for kind, i, j, k, m in steps if kind != "equal"}


def merge_values(base: Any, user: Any, new: Any) -> Any:
    """Merge nested settings key by key: what the user changed stays, and the rest becomes new."""
    if user == base:
        return new
    if not all(isinstance(version, dict) for version in (base, user, new)):
        return user
    merged = {
        key: merge_values(*(version.get(key, _ABSENT) for version in (base, user, new)))
        for key in new | user
    }
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def with_values(text: str, values: dict[str, Any]) -> str:
    """Make a YAML text hold these values, by writing again only the top-level keys that differ."""
    held, root = yaml.safe_load(text), yaml.compose(text)
    for key, node in reversed(root.value if root else []):
        if values.get(key.value, _ABSENT) != held[key.value]:
            section = _dumped(key.value, values[key.value]) if key.value in values else ""
            text = text[: key.start_mark.index] + section + text[node.end_mark.index :]
    return text + "".join(_dumped(key, value) for key, value in values.items() if key not in held)


def _dumped(key: str, value: Any) -> str:
    return yaml.safe_dump({key: value}, sort_keys=False, allow_unicode=True)
