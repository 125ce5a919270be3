"""The compact rendering of a retail episode, about 50 tokens in place of thousands.

<customer> email0 return_delivered_order_items product0 paypal <agent>
find_user_id_by_email email0 <end>   user0 <agent>
get_user_details user0 <end>         paypal payment0 order0 order1 <agent>
get_order_details order0 <end>       product1 item0 <agent>
get_order_details order1 <end>       product2 item1 product0 item2 <agent>
return_delivered_order_items order1 item2 payment0 <end>   ok <agent>
done <end>
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.tau2.requests import OFFERED_VARIANTS, Request, Wish
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop
from turncredit.policies.interface import Context, Message, Talk
from turncredit.policies.miniature.handles import Handles
from turncredit.policies.miniature.spelling import Spelling
from turncredit.policies.miniature.vocabulary import (
    DONE,
    END,
    ERROR,
    OK,
    REASONS,
    SIGNATURES,
)

# One word stands for all the fields of these.
_FIELDS = {
    "email": ("email",),
    "name": ("first_name", "last_name", "zip"),
    "address": ("address1", "address2", "city", "state", "country", "zip"),
}
_ID_PARAMETERS = {
    "user": "user_id",
    "order": "order_id",
    "product": "product_id",
    "payment": "payment_method_id",
}


class MiniatureDialogue:
    def __init__(self, request: Request, spelling: Spelling) -> None:
        self._request, self._spelling = request, spelling
        self.handles = Handles()

    def parse(self, token_ids: Sequence[int]) -> Message:
        return self.parse_words(self._spelling.words_in(token_ids))

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> Talk[Context | Stop]:
        yield from ()  # this customer speaks once, and needs no model
        if message is None:
            return self._spelling.opening(self.request_words())
        if message.hands_over:
            return Stop.FINISHED
        return self._spelling.following(self.reply_words(message, calls), message.cut_off)

    def request_words(self) -> list[str]:
        lookup = self._request.gold_actions[0]
        (kind,) = SIGNATURES[lookup.name]
        identity = self.handles.show(kind, lookup.arguments)
        return [identity, *(w for wish in self._request.wishes for w in self._wish_words(wish))]

    def parse_words(self, words: Sequence[str]) -> Message:
        text = " ".join(words)
        if list(words) == [DONE, END]:
            return Message(text)
        if not words or words[-1] != END:
            return Message(text, parse_error=f"the message does not end with {END}", cut_off=True)
        tool, arguments = words[0], words[1:-1]
        if tool not in SIGNATURES:
            return Message(text, parse_error=f"{tool} is not a tool")
        if len(arguments) != len(SIGNATURES[tool]):
            return Message(text, parse_error=f"{tool} takes {', '.join(SIGNATURES[tool])}")
        return Message(text, actions=(Action(tool, self._arguments(tool, arguments)),))

    def reply_words(self, message: Message, calls: Sequence[Call]) -> list[str]:
        if message.parse_error:
            return [ERROR]
        return [word for call in calls for word in self._result_words(call)]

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

    def _arguments(self, tool: str, words: Sequence[str]) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for kind, word in zip(SIGNATURES[tool], words, strict=True):
            value = self.handles.resolve(kind, word)
            if kind in _FIELDS:
                arguments |= (
                    value if isinstance(value, dict) else dict.fromkeys(_FIELDS[kind], word)
                )
            elif kind == "item":
                arguments["new_item_ids" if "item_ids" in arguments else "item_ids"] = [value]
            elif kind == "reason":
                arguments["reason"] = REASONS.get(word, word)
            else:
                arguments[_ID_PARAMETERS[kind]] = value
        return arguments

    def _result_words(self, call: Call) -> Iterator[str]:
        show = self.handles.show
        if call.error:
            yield ERROR
        elif call.write:
            yield OK
        elif call.name == "get_user_details":
            user = json.loads(call.result)
            for method in user["payment_methods"].values():
                yield from (method["source"], show("payment", method["id"]))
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
