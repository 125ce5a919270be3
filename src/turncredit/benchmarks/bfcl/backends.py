"""One episode's instances of BFCL's backends, called by name and never through `eval`."""

import copy
import datetime
import hashlib
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from turncredit.benchmarks.importing import import_from
from turncredit.benchmarks.interface import Action
from turncredit.episodes.record import Call

EVALUATION = "bfcl_eval.eval_checker.multi_turn_eval"

_MAX_DIGITS = 1000


class _FrozenClock(datetime.datetime):
    """The travel backend works out ages from today's date. This is the pinned release's."""

    @classmethod
    def today(cls) -> "_FrozenClock":
        return cls(2025, 8, 6)


class Backends:
    def __init__(self, folder: Path, task: Mapping[str, Any]) -> None:
        official = import_from(folder, f"{EVALUATION}.multi_turn_utils")
        self.instances: dict[str, Any] = {}
        for name in task["involved_classes"]:
            module = import_from(folder, official.CLASS_FILE_PATH_MAPPING[name])
            if name == "TravelAPI":
                vars(module)["datetime"] = _FrozenClock
            instance = getattr(module, name)()
            if name not in official.STATELESS_CLASSES:
                scenario = copy.deepcopy(task["initial_config"].get(name, {}))
                instance._load_scenario(scenario, long_context="long_context" in task["id"])
            # Long contexts are padded from module-level objects, which episodes must not share.
            self.instances[name] = copy.deepcopy(instance)
        self._methods = {
            name: method
            for instance in self.instances.values()
            for name, method in inspect.getmembers(instance, inspect.ismethod)
            if not name.startswith("_")
        }
        self.state_hash = self._hash()

    def parameters(self) -> dict[str, list[str]]:
        return {name: list(inspect.signature(m).parameters) for name, m in self._methods.items()}

    def execute(self, action: Action) -> Call:
        """The result is worded as the official executor words it. A write is a change of state."""
        try:
            value = self._call(action)
            result, error = _as_text(value), isinstance(value, dict) and "error" in value
        except Exception as failure:
            result, error = f"Error during execution: {failure}", True
        before, self.state_hash = self.state_hash, self._hash()
        write = before != self.state_hash
        return Call(action.name, json.dumps(action.arguments), result, error, write)

    def _call(self, action: Action) -> Any:
        if action.name not in self._methods:
            raise NameError(f"name {action.name!r} is not defined")
        _refuse_endless_arithmetic(action)
        method = self._methods[action.name]
        # `post_tweet` keeps its default lists, so a shared one would leak between episodes.
        defaults = {
            name: parameter.default
            for name, parameter in inspect.signature(method).parameters.items()
            if parameter.default is not parameter.empty
        }
        return method(**copy.deepcopy({**defaults, **action.arguments}))

    def _hash(self) -> str:
        return hashlib.sha256(repr(_public(self.instances, set())).encode()).hexdigest()[:16]


def _as_text(value: Any) -> str:
    try:
        return json.dumps(value) if type(value) is dict else str(value)
    except (TypeError, ValueError):
        return str(value)


def _refuse_endless_arithmetic(action: Action) -> None:
    arguments = action.arguments
    digits = [arguments.get("precision"), arguments.get("decimal_places")]
    match action.name, arguments:
        case "power", {"base": int(base), "exponent": int(exponent)} if abs(base) > 1:
            digits.append(max(exponent, 0) * len(str(base)) // 10)
    if any(isinstance(count, int | float) and abs(count) > _MAX_DIGITS for count in digits):
        raise ValueError("the result would have too many digits")


def _public(value: Any, seen: set[int]) -> Any:
    """What the official checker compares: attributes without an underscore, all the way down."""
    if isinstance(value, dict):
        return sorted(((repr(k), _public(v, seen)) for k, v in value.items()), key=lambda p: p[0])
    if isinstance(value, list | tuple):
        return [_public(item, seen) for item in value]
    if isinstance(value, set):
        return sorted(map(repr, value))
    if not hasattr(value, "__dict__"):
        return value
    if id(value) in seen:  # a directory knows its parent
        return None
    attributes = {k: v for k, v in vars(value).items() if not k.startswith("_") and k != "parent"}
    return _public(attributes, seen | {id(value)})
