"""Decode the calls in one logged model response, in any syntax that BFCL's handlers take.

Nothing is evaluated. As in BFCL, a response that cannot be decoded as a whole holds no call.
"""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.python_calls import parse_python_calls
from turncredit.benchmarks.tau2.calculator import arithmetic

_MAX_CHARACTERS = 1_000_000
_OPENING_TAG = re.compile(r"<(tool_call|tool_calls|toolcall|function_call)>", re.IGNORECASE)
_OPENING = re.compile(
    r"^(\s|<\|\w+\|>|\[TOOL_CALLS\]|functools(?=\[)|```(json|python|tool_code)|`)*+"
)
_CLOSING = re.compile(r"<\|/?\w+\|>$")
_CALL_MARK = re.compile(r"<\|?/?(tool_?call|function|invoke)", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\s;,]*")
_UNDECODABLE = (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError)


def calls_in(response: Any) -> list[Action]:
    """List the tool calls in a model's logged response, which is text or parsed JSON.

    A response that cannot be decoded gives an empty list.
    """
    try:
        return _from_text(response) if isinstance(response, str) else _from_data(response)
    except _UNDECODABLE:
        return []


def looks_like_a_call(response: Any) -> bool:
    """Whether a response seems to attempt a tool call, whether or not it can be decoded."""
    return bool(_CALL_MARK.search(response)) if isinstance(response, str) else bool(response)


def decoded_call(text: str, parameters: Mapping[str, Sequence[str]]) -> Action:
    """Parse a tool call that a BFCL log holds as Python text, such as `cd(folder='docs')`.

    `parameters` lists each tool's parameter names, for positional arguments. Text that cannot be
    parsed gives a call to a tool that does not exist, so that it fails when it is replayed.
    """
    try:
        (action,) = parse_python_calls(text[:_MAX_CHARACTERS], parameters)
        return action
    except ValueError:
        return Action(f"{text.partition('(')[0]}(…)", {})


def _from_data(data: Any) -> list[Action]:
    match data:
        case str():
            return _from_text(data)
        case list():
            return [action for item in data for action in _from_data(item)]
        case {"tool_calls": list() as inner} | {"function": dict() as inner}:
            return _from_data(inner)
        case (
            {"name": str(name), "arguments": arguments}
            | {"name": str(name), "parameters": arguments}
            | {"function": str(name), "parameters": arguments}
            | {"tool_name": str(name), "parameters": arguments}
        ):
            return [_action(name, arguments)]
        case dict():
            return [_action(name, arguments) for name, arguments in data.items()]
    raise ValueError("not a call")


def _action(name: str, arguments: Any) -> Action:
    arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    if not isinstance(arguments, dict):
        raise ValueError("not a mapping of arguments")
    return Action(name, arguments)


def _from_text(text: str) -> list[Action]:
    """Decode the tool calls in a model's text, with or without tags such as <tool_call>.

    The whole text is tried first, since a call's arguments may themselves contain such tags.
    """
    with suppress(*_UNDECODABLE):
        return _from_bare_text(text)
    before, *tagged = _OPENING_TAG.split(text)
    if "</think>" in before or (text.lstrip().startswith("<think>") and "</think>" in text):
        return _from_text(text.partition("</think>")[2])
    blocks = zip(tagged[::2], tagged[1::2], strict=True)
    return [a for tag, rest in blocks for a in calls_in(rest.partition(f"</{tag}>")[0])]


def _from_bare_text(text: str) -> list[Action]:
    text = _CLOSING.sub("", _OPENING.sub("", text).rstrip("`\n\r\t "))
    try:
        values = _json_values(text)
    except ValueError:
        nodes = getattr(_parsed(f"[{text.removeprefix('[').removesuffix(']')}]"), "elts", [])
        if all(isinstance(node, ast.Call) for node in nodes):
            return list(map(_from_node, nodes))
        values = list(map(_value, nodes))  # JSON's shape in Python's quotes
    return _from_data([value for value in values if not isinstance(value, str)])


def _json_values(text: str) -> list[Any]:
    values, position, decoder = [], 0, json.JSONDecoder()
    while position < len(text):
        value, position = decoder.raw_decode(text, position)
        values.append(value)
        position = _SEPARATORS.match(text, position).end()  # type: ignore[union-attr]
    return values


def _parsed(text: str) -> ast.expr:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError("too long")
    with warnings.catch_warnings(action="ignore"):  # such as for "\d" in a string
        return ast.parse(text, mode="eval").body


def _from_node(node: ast.expr) -> Action:
    """Convert a parsed Python call to an action. Positional arguments are dropped, as BFCL does."""
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    arguments = {str(keyword.arg): _value(keyword.value) for keyword in node.keywords}
    json.dumps(arguments)  # raises for bytes, and for keys that no tool could take
    return Action(ast.unparse(node.func), arguments)


def _value(node: ast.expr) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return list(map(_value, items))
        case ast.Dict(keys, values):
            return {_value(k): _value(v) for k, v in zip(keys, values, strict=True) if k}
        case ast.Name() | ast.Call() | ast.Subscript():
            return ast.unparse(node)
        case ast.BinOp():
            return arithmetic(ast.unparse(node))
    return ast.literal_eval(node)
