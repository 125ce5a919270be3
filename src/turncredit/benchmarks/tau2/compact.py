"""Write a retail episode in about 50 one-token words, so that a tiny model can learn it.

A word such as `order0` is a placeholder for a real value. An episode reads like this:

<customer> email0 return_delivered_order_items product0 paypal <agent>
find_user_id_by_email email0 <end>   user0 <agent>
get_user_details user0 <end>         paypal order0 order1 <agent>
get_order_details order0 <end>       product1 item0 <agent>
get_order_details order1 <end>       product2 item1 product0 item2 <agent>
return_delivered_order_items order1 item2 paypal <end>   ok <agent>
done <end>
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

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
from turncredit.benchmarks.tau2 import requests
from turncredit.benchmarks.tau2.domain import Domain, State
from turncredit.benchmarks.tau2.environment import Goal, Tau2Environment
from turncredit.benchmarks.tau2.requests import OFFERED_VARIANTS, Request, Wish
from turncredit.episodes.record import Call

SIGNATURES = {
    "find_user_id_by_email": ("email",),
    "find_user_id_by_name_zip": ("name",),
    "get_user_details": ("user",),
    "get_order_details": ("order",),
    "get_product_details": ("product",),
    requests.CANCEL: ("order", "reason"),
    requests.RETURN: ("order", "item", "payment"),
    requests.EXCHANGE: ("order", "item", "item", "payment"),
    requests.MODIFY_ITEMS: ("order", "item", "item", "payment"),
    requests.MODIFY_PAYMENT: ("order", "payment"),
    requests.MODIFY_ADDRESS: ("order", "address"),
}
VOCABULARY = Vocabulary(
    SIGNATURES,
    choices={"reason": {reason.replace(" ", "_"): reason for reason in requests.CANCEL_REASONS}},
    other_words=(),
    handles={
        "payment": ("credit_card", "gift_card", "paypal"),
        **numbered({"email": 2, "name": 2, "address": 3, "user": 2}),
        **numbered({"order": 10, "product": 32, "item": 40, "options": 12}),
    },
)
# One word stands for all the fields of these.
_FIELDS = {
    "email": ("email",),
    "name": ("first_name", "last_name", "zip"),
    "address": ("address1", "address2", "city", "state", "country", "zip"),
}
_PARAMETERS = {
    "reason": "reason",
    "user": "user_id",
    "order": "order_id",
    "product": "product_id",
    "payment": "payment_method_id",
}


class RetailRendering(Rendering):
    """Translates a retail episode to and from the small vocabulary of a tiny stand-in policy.

    The model writes calls such as `get_order_details order0`, where `order0` stands for a real id.
    """

    vocabulary = VOCABULARY
    request: Request

    def requests(self) -> Iterator[list[str]]:
        """Yield the words of the customer's only message: who they are, and what they want."""
        lookup = self.request.gold_actions[0]
        (kind,) = SIGNATURES[lookup.name]
        identity = self.handles.show(kind, lookup.arguments)
        yield [identity, *(w for wish in self.request.wishes for w in self._wish_words(wish))]

    def _wish_words(self, wish: Wish) -> Iterator[str]:
        yield wish.tool
        yield self.handles.mention("product", wish.product_id)
        if wish.options:
            yield self.handles.mention("options", wish.options)
        if wish.reason:
            yield wish.reason.replace(" ", "_")
        if wish.address:
            yield self.handles.show("address", wish.address)
        if wish.payment_source:
            yield wish.payment_source

    def arguments(self, tool: str, values: Sequence[Any]) -> dict[str, Any]:
        """Build a real retail tool's keyword arguments from the values of a tiny model's call.

        `values` has one for each word after the tool's name. An address, say, fills several
        arguments.
        """
        arguments: dict[str, Any] = {}
        for kind, value in zip(SIGNATURES[tool], values, strict=True):
            if kind in _FIELDS:
                arguments |= (
                    value if isinstance(value, dict) else dict.fromkeys(_FIELDS[kind], value)
                )
            elif kind == "item":
                arguments["new_item_ids" if "item_ids" in arguments else "item_ids"] = [value]
            else:
                arguments[_PARAMETERS[kind]] = value
        return arguments

    def result_words(self, call: Call) -> Iterator[str]:
        """Yield the words that a tiny model is shown for a successful call's result.

        They are placeholders, such as `order0`, for the ids returned, or `ok` for a change of
        state.
        """
        show = self.handles.show
        if call.write:
            yield OK
        elif call.name == "get_user_details":
            user = json.loads(call.result)
            for method in user["payment_methods"].values():
                yield self.handles.show_as("payment", method["source"], method["id"])
            yield from (show("order", order_id) for order_id in user["orders"])
        elif call.name == "get_order_details":
            for item in json.loads(call.result)["items"]:
                yield from (show("product", item["product_id"]), show("item", item["item_id"]))
        elif call.name == "get_product_details":
            in_stock = [v for v in json.loads(call.result)["variants"].values() if v["available"]]
            for variant in in_stock[:OFFERED_VARIANTS]:
                yield from (show("options", variant["options"]), show("item", variant["item_id"]))
        else:
            yield show("user", call.result)


def serve(request: Words) -> Script:
    """Play a faultless scripted retail agent, given the words of the customer's message.

    The generator yields each call as a list of words. It is sent the call that was really made, and
    the words of its result.
    """
    identity, *said = request
    wishes = _split_wishes(said)
    by_email = identity in VOCABULARY.handles["email"]
    _, user = yield ["find_user_id_by_email" if by_email else "find_user_id_by_name_zip", identity]
    if user == [ERROR]:
        return
    _, account = yield ["get_user_details", *user]
    orders = [word for word in account if word in VOCABULARY.handles["order"]]
    upcoming = 0
    while wishes and upcoming < len(orders):
        (_, order), contents = yield ["get_order_details", orders[upcoming]]
        if contents == [ERROR]:
            return
        upcoming = orders.index(order) + 1
        for product in [product for product in wishes if product in contents]:
            yield from _grant(wishes.pop(product), order, after(product, contents))


def _grant(wish: Words, order: str, item: str) -> Script:
    """Yield a scripted expert's tool calls that make one change to a retail order and item.

    Calls are lists of a tiny model's words. So is `wish`, the customer's request: a tool, a product
    and details. If it asks for another variant of the product, that is looked up first.
    """
    tool, product, *details = wish
    items = [item] if "item" in SIGNATURES[tool] else []
    if SIGNATURES[tool].count("item") == 2:
        _, variants = yield ["get_product_details", product]
        if details[0] not in variants:
            return
        items.append(after(details[0], variants))
    yield [tool, order, *items, details[-1]]


def _split_wishes(words: Words) -> dict[str, Words]:
    """Split the customer's words into the changes that they ask for, by the product of each."""
    starts = [index for index, word in enumerate(words) if word in SIGNATURES]
    return {words[a + 1]: words[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)}


def load(folder: Path) -> World:
    """Load the vocabulary, task generator and environments for tiny models on retail's tools.

    `folder` holds τ²-bench's unpacked wheel.
    """
    domain = Domain(folder, "retail")
    return World(
        vocabulary=VOCABULARY,
        writes=requests.WRITES,
        candidates=partial(requests.candidates, domain),
        gold_turns=lambda request: [request.gold_actions],
        environments=lambda request: partial(Tau2Environment, Goal(domain, request)),
        tools=lambda request: partial(domain.execute, State(domain.initial)),
        rendering=RetailRendering,
        serve=serve,
    )
