"""Run one episode's tool calls on BFCL's simulated APIs (backends), by name and without `eval`."""

import copy
import datetime
import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

from turncredit.benchmarks.importing import import_from
from turncredit.benchmarks.interface import Action
from turncredit.episodes.record import Call

EVALUATION = "bfcl_eval.eval_checker.multi_turn_eval"

_MAX_DIGITS = 1000
_PLAIN = (str, int, float)


class _FrozenClock(datetime.datetime):
    """A `datetime` whose `today()` is fixed, so that BFCL's travel API gives repeatable ages."""

    @classmethod
    def today(cls) -> "_FrozenClock":
        return cls(2025, 8, 6)


class Backends:
    """The objects, such as a file system or a trading bot, whose methods are one task's tools."""

    def __init__(self, folder: Path, task: Mapping[str, Any]) -> None:
        self.instances: dict[str, Any] = {}
        self._tools: dict[str, tuple[str, inspect.Signature]] = {}  # each with its backend
        self._states: dict[str, str] = {}  # of the backends that have not been called since
        long_context = "long_context" in task["id"]
        for name in task["involved_classes"]:
            backend, signatures, has_state = _backend(folder, name)
            instance = backend()
            if has_state:
                scenario = _copied(task["initial_config"].get(name, {}))
                instance._load_scenario(scenario, long_context=long_context)
            if long_context:  # it is padded from module-level objects, which must not be shared
                instance = copy.deepcopy(instance)
            self.instances[name] = instance
            self._tools |= {tool: (name, signature) for tool, signature in signatures.items()}

    @staticmethod
    def parameters(folder: Path, task: Mapping[str, Any]) -> dict[str, list[str]]:
        """Return the names of the parameters of each of a task's tools, in order."""
        return {
            tool: list(signature.parameters)
            for name in task["involved_classes"]
            for tool, signature in _backend(folder, name)[1].items()
        }

    @cached_property
    def state_hash(self) -> str:
        """A hash of the public attributes of all the backends, which is equal for equal states."""
        return self._hash()

    def execute(self, action: Action) -> Call:
        """Run a tool call and return its record, whose `write` says if it changed any state."""
        before = self.state_hash
        result, error = self.run(action)
        self.state_hash = self._hash()
        write = before != self.state_hash
        return Call(action.name, json.dumps(action.arguments), result, error, write)

    def run(self, action: Action) -> tuple[str, bool]:
        """Run a tool call. Return its result as BFCL words it, and whether that is an error."""
        try:
            value = self._call(action)
            return _as_text(value), isinstance(value, dict) and "error" in value
        except Exception as failure:
            return f"Error during execution: {failure}", True

    def _call(self, action: Action) -> Any:
        if action.name not in self._tools:
            raise NameError(f"name {action.name!r} is not defined")
        _refuse_endless_arithmetic(action)
        backend, signature = self._tools[action.name]
        self._states.pop(backend, None)
        # `post_tweet` keeps its default lists, so a shared one would leak between episodes.
        parameters = signature.parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        tool = getattr(self.instances[backend], action.name)
        return tool(**_copied({**defaults, **action.arguments}))

    def _hash(self) -> str:
        for name in self.instances.keys() - self._states.keys():
            self._states[name] = repr((repr(name), _public(self.instances[name], set())))
        text = f"[{', '.join(sorted(self._states.values()))}]"
        return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def _backend(folder: Path, name: str) -> tuple[Any, dict[str, inspect.Signature], bool]:
    """Load the class of one of BFCL's simulated APIs, such as `TravelAPI`, by its name.

    Returns the class, the signatures of its tools (public methods), and whether it keeps state.
    """
    official = import_from(folder, f"{EVALUATION}.multi_turn_utils")
    module = import_from(folder, official.CLASS_FILE_PATH_MAPPING[name])
    if name == "TravelAPI":
        vars(module)["datetime"] = _FrozenClock
    backend = getattr(module, name)
    methods = inspect.getmembers(backend(), inspect.ismethod)
    signatures = {tool: inspect.signature(m) for tool, m in methods if not tool.startswith("_")}
    return backend, signatures, name not in official.STATELESS_CLASSES


def _copied(value: Any) -> Any:
    """Return a deep copy of a value, several times faster than `deepcopy` on JSON's types."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_copied, value))
    return value if isinstance(value, _PLAIN) else copy.deepcopy(value)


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
    """Reduce a backend to what BFCL's checker compares: its public attributes, recursively."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, dict):
        return sorted([(repr(k), _public(v, seen)) for k, v in value.items()], key=itemgetter(0))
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
