"""The `calculate` tool. The official one passes the agent's text to `eval`; this one parses it."""

import ast
import operator
from collections.abc import Callable
from typing import Any

MAX_CHARACTERS = 1000
_MAX_POWER_BITS = 10_000

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def calculate(expression: str) -> str:
    """Work out an arithmetic expression and word it as τ²-bench's tool does, without `eval`."""
    return str(round(float(arithmetic(expression)), 2))


def arithmetic(expression: str) -> Any:
    """Return the value of an expression of numbers and operators, refusing one that is too big."""
    if not set(expression) <= set("0123456789+-*/(). "):
        raise ValueError("Invalid characters in expression")
    if len(expression) > MAX_CHARACTERS:
        raise ValueError(f"Expression is longer than {MAX_CHARACTERS} characters")
    tree = ast.parse(expression.lstrip(), filename="<string>", mode="eval")
    return _value(tree.body)


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_value(operand))
        case ast.BinOp(left, op, right):
            a, b = _value(left), _value(right)
            exact_power = isinstance(op, ast.Pow) and isinstance(a, int) and isinstance(b, int)
            if exact_power and abs(a) > 1 and a.bit_length() * b > _MAX_POWER_BITS:
                raise ValueError("Result is too large")
            return _OPERATORS[type(op)](a, b)
    raise ValueError("Invalid expression")
