"""Read YAML files and lay them over one another, so that an error can name the file at fault."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from turncredit.credentials import credentials_in
from turncredit.errors import InputError
from turncredit.text_file import read_text

T = TypeVar("T")
KeyPath = Sequence[str | int]

MAX_MEGABYTES = 1
_MAX_VALUES, _MAX_DEPTH = 200_000, 100
_CONSTANTS = {"null": None, "true": True, "false": False}


@dataclass(frozen=True)
class Layer:
    """Settings from one file or the command line, or one section of them, with their source."""

    source: str
    """The file's path, or `--config`."""
    values: dict[str, Any]
    prefix: KeyPath = ()
    """The keys that lead to `values` from the top of the source."""

    def under(self, *keys: str) -> "Layer":
        """Return the section that these nested keys lead to, or an empty one if it is absent."""
        layer = self
        for key in keys:
            values = layer.values.get(key)
            if not isinstance(values, dict | None):
                raise blame([layer], [key], "expected a mapping of keys to values")
            layer = Layer(self.source, values or {}, (*layer.prefix, key))
        return layer

    def only(self, keys: Collection[str]) -> "Layer":
        """Return a copy of these settings that holds no top-level keys but `keys`."""
        return replace(self, values={k: v for k, v in self.values.items() if k in keys})

    def without(self, *keys: str) -> "Layer":
        """Return a copy of these settings without these top-level keys."""
        return self.only(self.values.keys() - keys)


class _StrictLoader(yaml.SafeLoader):
    """A YAML loader that refuses a repeated key, and a document that expands without bound."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a key that appears twice, where PyYAML would silently keep the last value."""
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                problem = f"{key.value}: this key appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        """Check the document's size before it is built, since building expands its merge keys."""
        _require_bounded(node)
        return super().construct_document(node)


def _require_bounded(root: Any) -> None:
    """Raise ValueError if YAML aliases make these values too large, too deep or circular."""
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
    """Read one YAML file of settings. A repeated key or a credential in it is an InputError."""
    try:
        values = yaml.load(read_text(path, MAX_MEGABYTES), _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{path}: {line}{error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not readable as YAML ({cause})") from error
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected a mapping of keys to values")
    return _refusing_credentials(Layer(str(path), values))


def command_line_layer(overrides: Mapping[str, Any]) -> Layer:
    """Wrap the values of Snakemake's `--config` as settings, with the same checks as a file's."""
    try:
        _require_bounded(overrides)
    except ValueError as error:
        raise InputError(f"--config: {error}") from error
    return _refusing_credentials(Layer("--config", _with_constants(overrides)))


def _with_constants(values: Any) -> Any:
    """Convert `null`, `true` and `false`, which Snakemake's `--config` leaves as text."""
    if isinstance(values, Mapping):
        return {key: _with_constants(value) for key, value in values.items()}
    return _CONSTANTS.get(values, values) if isinstance(values, str) else values


def _refusing_credentials(layer: Layer) -> Layer:
    """Return these settings, or raise InputError if a value holds an API key or a password."""
    if path := next(credentials_in(layer.values), None):
        raise InputError(
            f"{layer.source}: {'.'.join(path)}: holds a credential, and settings are stored with "
            "the results. Give it in an environment variable, such as VLLM_API_KEY or HF_TOKEN, or "
            "for a URL in ~/.netrc"
        )
    return layer


def validate(schema: type[T], layers: Sequence[Layer], home: Layer | None = None) -> T:
    """Merge settings from several files, later over earlier, into an instance of `schema`.

    A wrong value is an InputError that names its key and the file that set it. A missing key is
    blamed on `home`, or by default on the first of `layers`.
    """
    merged = reduce(_merge, (layer.values for layer in layers))
    try:
        return TypeAdapter(schema).validate_python(merged)
    except ValidationError as invalid:
        # A misspelt key is both unknown and missing, and the first is the cause.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = [key for key in error["loc"] if key != "[key]"]
    if error["type"] == "extra_forbidden":
        cause = unknown("key", str(path[-1]), _keys_at(schema, path[:-1]))
    elif error["type"] == "missing":
        cause = "missing"
    elif error["type"] == "string_pattern_mismatch":
        cause = "a name is lower-case letters, digits and underscores, starting with a letter"
    else:
        cause = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        if isinstance(error["input"], str | int | float | None):
            cause += f" (found {error['input']!r:.60})"
    raise blame(layers, path, cause, home)


def blame(
    layers: Sequence[Layer], path: KeyPath, cause: str, home: Layer | None = None
) -> InputError:
    """Build an error that names a setting's key `path`, the last file that set it, and the cause.

    `layers` are the settings of each file. If none set the key, the error names `home`, or by
    default the first of them.
    """
    setters = [layer for layer in layers if _sets(layer.values, path)]
    layer = setters[-1] if setters else home or layers[0]
    return InputError(f"{layer.source}: {'.'.join(map(str, [*layer.prefix, *path]))}: {cause}")


def require_known(
    layers: Sequence[Layer], path: KeyPath, what: str, name: object, known: Collection[str]
) -> None:
    """Raise InputError for the setting at `path` if its value `name` is not among `known`.

    `what` is the kind of name, such as "arm", for the message.
    """
    if not isinstance(name, str) or name not in known:
        raise blame(layers, path, unknown(what, str(name), known))


def unknown(what: str, name: str, known: Collection[str]) -> str:
    """Word the message for an unknown name. It offers the nearest known name, or lists them all."""
    if close := get_close_matches(name, known, n=1):
        return f"unknown {what} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {what} {name!r}" + (f"; choose from {', '.join(known)}" if known else "")


def _merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Merge nested mappings key by key. Any other value of `over` replaces that of `under`."""
    merged = dict(under)
    for key, value in over.items():
        both_mappings = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merge(under[key], value) if both_mappings else value
    return merged


def _sets(values: Any, path: KeyPath) -> bool:
    """Whether a nested dict of settings sets the key at `path`, such as ("update", "epochs").

    A list or a scalar at a parent key counts too, since it overrides everything below that key.
    """
    for key in path:
        if not isinstance(values, Mapping):
            return values is not None  # a list or a scalar replaces all that lies under it
        if key not in values:
            return False
        values = values[key]
    return True


def _keys_at(schema: Any, path: KeyPath) -> list[str]:
    """List the keys that the schema allows in the section at `path`, if that is a plain section."""
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return []
    if not path:
        return list(schema.model_fields)
    return _keys_at(schema.model_fields[str(path[0])].annotation, path[1:])
