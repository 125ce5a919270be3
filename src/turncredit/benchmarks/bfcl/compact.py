"""Write an episode on BFCL's tools in a few one-token words, so that a tiny model can learn it.

A word such as `symbol0` is a placeholder for a real value. An episode reads like this:

<customer> trade company0 buy amount0 <agent>
get_symbol_by_name company0 <end>                 symbol0 <agent>
get_stock_info symbol0 <end>                      price0 <agent>
place_order buy symbol0 price0 amount0 <end>      ok <agent>
done <end>                                        <customer> close title0 <agent>
get_user_tickets open <end>                       title1 ticket0 title0 ticket1 <agent>
close_ticket ticket1 <end>                        ok <agent>
done <end>
"""

import ast
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from turncredit.benchmarks.bfcl.backends import Backends
from turncredit.benchmarks.bfcl.environment import BfclEnvironment, GoldRun
from turncredit.benchmarks.bfcl.requests import SIDES, WRITES, Request, candidates
from turncredit.benchmarks.compact import (
    ERROR,
    OK,
    Rendering,
    Script,
    Vocabulary,
    Words,
    World,
    after,
    numbered,
)
from turncredit.benchmarks.interface import Environment
from turncredit.episodes.record import Call

# Each tool's parameters, and the kind of word that each takes.
_PARAMETERS = {
    "get_symbol_by_name": {"name": "company"},
    "get_stock_info": {"symbol": "symbol"},
    "get_user_id": {"user": "contact"},
    "get_user_tickets": {"status": "status"},
    "place_order": {"order_type": "side", "symbol": "symbol", "price": "price", "amount": "amount"},
    "add_to_watchlist": {"stock": "symbol"},
    "send_message": {"receiver_id": "user", "message": "text"},
    "close_ticket": {"ticket_id": "ticket"},
}
_KINDS = ("company", "symbol", "price", "amount", "contact", "user", "text", "title", "ticket")
VOCABULARY = Vocabulary(
    {tool: tuple(kinds.values()) for tool, kinds in _PARAMETERS.items()},
    choices={
        "side": {side.lower(): side for side in SIDES},
        "status": {"open": "Open", "closed": "Closed"},
    },
    other_words=("trade", "watch", "quote", "send", "close"),
    handles=numbered(dict.fromkeys(_KINDS, 5)),
)


class BfclRendering(Rendering):
    """Translates a BFCL episode to and from the small vocabulary of a tiny stand-in policy.

    The model writes calls such as `close_ticket ticket1`, where `ticket1` stands for a real id.
    """

    vocabulary = VOCABULARY
    request: Request

    def requests(self) -> Iterator[list[str]]:
        """Yield each user request in the short code that our tiny stand-in policies read.

        The code names the wanted action and its arguments, such as ["watch", "company0"].
        """
        for ask in self.request.asks:
            words = (
                value.lower() if kind in VOCABULARY.choices else self.handles.show(kind, value)
                for kind, value in ask.said.items()
            )
            yield [ask.verb, *words]

    def arguments(self, tool: str, values: Sequence[Any]) -> dict[str, Any]:
        """Build a BFCL tool's keyword arguments from `values`, in its parameters' order."""
        return dict(zip(_PARAMETERS[tool], values, strict=True))

    def result_words(self, call: Call) -> Iterator[str]:
        """Yield the words that a tiny model is shown for a successful call's result.

        They are placeholders, such as `symbol0`, for the values returned, or `ok` for a change of
        state.
        """
        show = self.handles.show
        if call.name in WRITES:
            yield OK
        elif call.name == "get_user_tickets":
            for ticket in ast.literal_eval(call.result):  # BFCL prints a list as Python does
                yield from (show("title", ticket["title"]), show("ticket", ticket["id"]))
        else:
            ((name, value),) = json.loads(call.result).items()
            yield ERROR if value == "Stock not found" else show(name.removesuffix("_id"), value)


def serve(asked: Words) -> Script:
    """Act as a scripted expert that answers one user message correctly, in a tiny model's words.

    For `watch company0` it looks up the company's symbol, and adds that to the watchlist. The
    generator yields each call as a list of words. It is sent the call that was really made, and the
    words of its result.
    """
    verb, subject, *details = asked
    if verb == "close":
        _, tickets = yield ["get_user_tickets", "open"]
        if subject in tickets:
            yield ["close_ticket", after(subject, tickets)]
        return
    _, found = yield ["get_user_id" if verb == "send" else "get_symbol_by_name", subject]
    if found == [ERROR]:
        return
    if verb in ("send", "watch"):
        yield ["send_message" if verb == "send" else "add_to_watchlist", *found, *details]
        return
    _, price = yield ["get_stock_info", *found]
    if verb == "trade" and price != [ERROR]:
        yield ["place_order", details[0], *found, *price, details[1]]


def _environments(folder: Path, request: Request) -> Callable[[], Environment]:
    """Return a function that starts a fresh episode of a generated task each time it is called.

    The episodes share the states that the reference solution reaches, which are costly to compute.
    """
    gold = [ask.gold for ask in request.asks]
    gold_after = cache(lambda turn: GoldRun(folder, request.task, gold).after(turn))
    return partial(BfclEnvironment, folder, request.task, gold, len(gold), gold_after)


def load(folder: Path) -> World:
    """Load the vocabulary, task generator and environments for tiny models on BFCL's tools.

    `folder` holds the benchmark's unpacked wheel.
    """
    return World(
        vocabulary=VOCABULARY,
        writes=WRITES,
        candidates=candidates,
        gold_turns=lambda request: [ask.gold for ask in request.asks],
        environments=partial(_environments, folder),
        tools=lambda request: Backends(folder, request.task).execute,
        rendering=BfclRendering,
        serve=serve,
    )
