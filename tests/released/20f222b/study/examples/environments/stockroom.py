"""A benchmark with tools: find the shelf that holds a part, and order more for that shelf.

The order is the only write, and it can be right only if the lookup before it was.
"""

from collections.abc import Mapping
from typing import Any

from turncredit.environment import Environment, ToolError

PARTS = ("bolt", "nut", "hinge", "spring", "washer", "rivet", "bracket", "pulley")


def tool(name: str, description: str, **types: str) -> dict[str, Any]:
    properties = {argument: {"type": kind} for argument, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"name": name, "description": description, "parameters": parameters}


class Stockroom(Environment):
    system = "You keep a stockroom. Use the tools, and then say that you are done."
    tools = (
        tool("find", "The shelf that holds a part.", part="string"),
        tool("order", "Order more for a shelf.", shelf="string", count="integer"),
    )
    writes = ("order",)

    def __init__(self, number: int) -> None:
        self.shelves = {part: f"S{(number * 7 + 13 * n) % 97}" for n, part in enumerate(PARTS)}
        self.part, self.count = PARTS[number % len(PARTS)], 1 + number // len(PARTS)
        self.orders: list[tuple[str, Any]] = []

    def reply(self, speech: str | None) -> str | None:
        return f"Please order {self.count} more of the {self.part}." if speech is None else None

    def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        if tool == "find":
            if (part := str(arguments["part"])) not in self.shelves:
                raise ToolError("no such part")
            return self.shelves[part]
        if arguments["shelf"] not in self.shelves.values():
            raise ToolError("no such shelf")
        self.orders.append((arguments["shelf"], arguments["count"]))
        return "ordered"

    def progress(self) -> float:
        """Half for the right shelf, and all for the right count too. A second order spoils it."""
        if len(self.orders) != 1 or self.orders[0][0] != self.shelves[self.part]:
            return 0.0
        return 1.0 if self.orders[0][1] == self.count else 0.5

    def state(self) -> str:
        return repr(self.orders)


def tasks() -> list[str]:
    return [str(number) for number in range(200)]


def start(task_id: str) -> Stockroom:
    return Stockroom(int(task_id))
