"""Say in words which settings or code differ between two versions of a cached output."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from turncredit.store.record import Record

_UNSET = object()


def changes_since(
    earlier: Record, settings: Mapping[str, Any], code: Mapping[str, str]
) -> list[str]:
    """Describe each setting and module that differs from those in an output's record.json.

    `code` maps modules to their hashes. Each line reads `name: old -> new` or `FILE was edited`.
    """
    changes = list(changed_values(earlier["settings"], settings))
    # A module that came or went follows from an edit to another, or from a changed setting.
    for module, digest in code.items():
        if earlier["code"].get(module, digest) != digest:
            changes.append(f"{_file_of(module, code)} was edited")
    return changes


def _file_of(module: str, code: Mapping[str, str]) -> str:
    is_package = any(other.startswith(f"{module}.") for other in code)
    file = module.replace(".", "/") + ("/__init__.py" if is_package else ".py")
    return file.removeprefix("turncredit/")


def changed_values(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Describe each value that differs between two nested settings, as `name: old -> new`."""
    before, after = _as_mapping(old), _as_mapping(new)
    name = ".".join(path)
    if old == new:
        return
    if old is _UNSET or new is _UNSET:
        yield f"{name} was {'added' if old is _UNSET else 'removed'}"
    elif _is_hash(old) and _is_hash(new):
        yield f"{name}: the contents changed"
    elif before is None or after is None:
        yield f"{name}: {_text(old)} -> {_text(new)}"
    elif before == after:
        yield f"{name} changed order"
    else:
        for key in {**before, **after}:
            yield from changed_values(before.get(key, _UNSET), after.get(key, _UNSET), (*path, key))


def _as_mapping(value: Any) -> Mapping[str, Any] | None:
    """Return a value as a mapping, if it is one. An ordered mapping is stored as pairs."""
    match value:
        case dict():
            return value
        case [[str(), _], *_]:
            return dict(value)
    return None


def _is_hash(value: Any) -> bool:
    """Whether a setting is a SHA-256, which stands for the contents of files."""
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{64}", value))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
