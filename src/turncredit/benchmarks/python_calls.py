"""Calls written as Python, such as `[cd(folder='a'), ls()]`. They are parsed, never evaluated."""

import ast
import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from turncredit.benchmarks.interface import Action

_JSON_WORDS = {"true": True, "false": False, "null": None}


def parse_python_calls(text: str, parameters: Mapping[str, Sequence[str]]) -> list[Action]:
    """Parse one Python-style tool call, or a list of them. Any other text is a ValueError.

    `parameters` lists each tool's parameter names, so that positional arguments can be named.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for "\d" in a string
            tree = ast.parse(text.strip(), mode="eval").body
        nodes = tree.elts if isinstance(tree, ast.List) else [tree]
        return [_action(node, parameters) for node in nodes]
    except (SyntaxError, RecursionError, MemoryError, TypeError, OverflowError) as error:
        raise ValueError(getattr(error, "msg", None) or str(error)) from None


def plain_arguments(arguments: Any) -> dict[str, Any]:
    """Convert a call's arguments to JSON's types. What cannot be stored raises ValueError."""
    if not isinstance(arguments, dict):
        raise ValueError("the arguments are not a mapping of names to values")
    return dict(json.loads(json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()))


def _action(node: ast.expr, parameters: Mapping[str, Sequence[str]]) -> Action:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        raise ValueError("expected name(parameter=value, ...)")
    name = node.func.id
    # An unknown tool keeps its arguments, and is refused by the environment.
    names = parameters.get(name, [f"argument{n + 1}" for n in range(len(node.args))])
    if len(node.args) > len(names):
        raise ValueError(f"{name} takes at most {len(names)} arguments")
    arguments = dict(zip(names, map(_literal, node.args), strict=False))
    for keyword in node.keywords:
        if keyword.arg is None or keyword.arg in arguments:
            raise ValueError(f"each argument of {name} must be named once")
        arguments[keyword.arg] = _literal(keyword.value)
    return Action(name, plain_arguments(arguments))


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id in _JSON_WORDS:
        return _JSON_WORDS[node.id]
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError("an argument is not a literal value") from None
