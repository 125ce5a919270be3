"""YAML files laid over one another, remembering which file each key came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from turncredit.credentials import credentials_in
from turncredit.errors import InputError
from turncredit.text_file import read_text

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

MAX_MEGABYTES = 1
_MAX_VALUES, _MAX_DEPTH = 200_000, 100
_CONSTANTS = {"null": None, "true": True, "false": False}


@dataclass(frozen=True)
class Layer:
    source: str
    values: dict[str, Any]
    prefix: KeyPath = ()  # where `values` lie in the source

    def under(self, *keys: str) -> "Layer":
        """The section at these keys, which may be empty."""
        layer = self
        for key in keys:
            values = layer.values.get(key)
            if not isinstance(values, dict | None):
                raise blame([layer], (key,), "expected a mapping of keys to values")
            layer = Layer(self.source, values or {}, (*layer.prefix, key))
        return layer


class _StrictLoader(yaml.SafeLoader):
    """YAML lets a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value}: this key appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        """Measured first, since merge keys are expanded as it is built."""
        _require_bounded(node)
        return super().construct_document(node)


def _require_bounded(root: Any) -> None:
    """Aliases let a few lines stand for millions of values, or hold themselves."""
    waiting, size = [(root, 0)], 0
    for value, depth in waiting:
        value = value.value if isinstance(value, yaml.Node) else value
        if isinstance(value, Mapping | list | tuple):
            parts = value.items() if isinstance(value, Mapping) else value
            waiting += [(part, depth + 1) for part in parts]
        size += len(value) if isinstance(value, str) else 0
        if len(waiting) > _MAX_VALUES or size > MAX_MEGABYTES * 10**6 or depth > _MAX_DEPTH:
            raise ValueError(
                f"with its aliases written out, it passes the limit of {MAX_MEGABYTES} MB, "
                f"{_MAX_VALUES:,} values or {_MAX_DEPTH} levels"
            )


def read_layer(path: Path) -> Layer:
    """One YAML file. A key that is given twice is refused."""
    text = read_text(path, MAX_MEGABYTES)
    try:
        values = yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{path}: {line}{error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not readable as YAML ({cause})") from error
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected a mapping of keys to values")
    return without_credentials(Layer(str(path), values))


def without_credentials(layer: Layer) -> Layer:
    """The layer itself, which is refused if a value in it holds a key or a password."""
    if path := next(credentials_in(layer.values), None):
        raise InputError(
            f"{layer.source}: {'.'.join(path)}: holds a credential, and settings are stored with "
            "the results. Give it in an environment variable, such as VLLM_API_KEY or HF_TOKEN, or "
            "for a URL in ~/.netrc"
        )
    return layer


def with_constants(values: Any) -> Any:
    """Snakemake's --config leaves these three words as text."""
    try:
        _require_bounded(values)
    except ValueError as error:
        raise InputError(f"--config: {error}") from error
    if isinstance(values, Mapping):
        return {key: with_constants(value) for key, value in values.items()}
    return _CONSTANTS.get(values, values) if isinstance(values, str) else values


def validate(kind: type[T], layers: Sequence[Layer], home: Layer | None = None) -> T:
    """Merge the layers, later over earlier. A missing key is blamed on `home`."""
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = _merge(merged, layer.values)
    try:
        return TypeAdapter(kind).validate_python(merged)
    except ValidationError as invalid:
        # A misspelt key is both unknown and missing, and the first is the cause.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        path = tuple(key for key in error["loc"] if key != "[key]")
        if error["type"] == "extra_forbidden":
            cause = unknown("key", str(path[-1]), _keys_at(kind, path[:-1]))
        elif error["type"] == "missing":
            cause = "missing"
        elif error["type"] == "string_pattern_mismatch":
            cause = "a name is lower-case letters, digits and underscores, starting with a letter"
        else:
            cause = (
                error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
            )
            if isinstance(error["input"], str | int | float | None):
                cause += f" (found {error['input']!r:.60})"
        raise blame(layers, path, cause, home) from None


def blame(
    layers: Sequence[Layer], path: KeyPath, cause: str, home: Layer | None = None
) -> InputError:
    """An error that names the key, and the last layer to set it."""
    setters = [layer for layer in layers if _sets(layer.values, path)]
    layer = setters[-1] if setters else home or layers[0]
    return InputError(f"{layer.source}: {'.'.join(map(str, layer.prefix + path))}: {cause}")


def unknown(what: str, name: str, known: Sequence[str]) -> str:
    """A message that offers the nearest name, or else all."""
    if close := get_close_matches(name, known, n=1):
        return f"unknown {what} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {what} {name!r}" + (f"; choose from {', '.join(known)}" if known else "")


def _merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both_mappings = isinstance(value, Mapping) and isinstance(under.get(key), Mapping)
        merged[key] = _merge(under[key], value) if both_mappings else value
    return merged


def _sets(values: Any, path: KeyPath) -> bool:
    for key in path:
        if not isinstance(values, Mapping):
            return values is not None  # a list or a scalar replaces all that lies under it
        if key not in values:
            return False
        values = values[key]
    return True


def _keys_at(kind: Any, path: KeyPath) -> list[str]:
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return []
    if not path:
        return list(kind.model_fields)
    return _keys_at(kind.model_fields[str(path[0])].annotation, path[1:])
