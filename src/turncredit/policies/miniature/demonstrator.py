"""A scripted, fallible agent whose episodes warm-start the miniature.

It sees only the words that the miniature sees. Every call, read or write, has the same chance of
one wrong argument. It never retries: when a call fails, or does not show what it needs, it moves
on. So each step of the chain can lose the episode.
"""

from collections.abc import Generator
from dataclasses import dataclass
from random import Random

from turncredit.benchmarks.tau2.domain import Domain
from turncredit.benchmarks.tau2.requests import Request
from turncredit.benchmarks.tau2.state import State
from turncredit.policies.miniature.dialogue import MiniatureDialogue
from turncredit.policies.miniature.handles import Handles
from turncredit.policies.miniature.spelling import Spelling
from turncredit.policies.miniature.vocabulary import (
    DONE,
    END,
    ERROR,
    HANDLES,
    REASONS,
    SIGNATURES,
)

Words = list[str]
# Yields the call that it means to make; is sent the call that it made, and the result.
Script = Generator[Words, tuple[Words, Words], None]

_MAX_CALLS = 16  # misread order ids could otherwise send the search in circles


@dataclass(frozen=True)
class Demonstration:
    token_ids: tuple[int, ...]
    by_agent: tuple[bool, ...]


def demonstrate(
    domain: Domain, request: Request, error_rate: float, rng: Random, spelling: Spelling
) -> Demonstration:
    dialogue, state = MiniatureDialogue(request, spelling), State(domain.initial)
    asked = dialogue.request_words()
    parts = [(spelling.opening(asked).token_ids, False)]
    script = _serve(asked)
    call = next(script)
    for _ in range(_MAX_CALLS):
        if rng.random() < error_rate:
            call = _slip(call, dialogue.handles, rng)
        message = dialogue.parse_words([*call, END])
        reply = dialogue.reply_words(message, [domain.execute(state, a) for a in message.actions])
        shown = spelling.following(reply, cut_off=False)
        parts += [(spelling.turn_ids(call), True), (shown.token_ids, False)]
        try:
            call = script.send((call, reply))
        except StopIteration:
            break
    parts.append((spelling.turn_ids([DONE]), True))
    return Demonstration(
        token_ids=tuple(token for token_ids, _ in parts for token in token_ids),
        by_agent=tuple(by_agent for token_ids, by_agent in parts for _ in token_ids),
    )


def _serve(request: Words) -> Script:
    identity, *said = request
    wishes = _split_wishes(said)
    by_email = identity in HANDLES["email"]
    _, user = yield ["find_user_id_by_email" if by_email else "find_user_id_by_name_zip", identity]
    if user == [ERROR]:
        return
    _, account = yield ["get_user_details", *user]
    orders = [word for word in account if word in HANDLES["order"]]
    upcoming = 0
    while wishes and upcoming < len(orders):
        (_, order), contents = yield ["get_order_details", orders[upcoming]]
        if contents == [ERROR]:
            return
        upcoming = orders.index(order) + 1
        for product in [product for product in wishes if product in contents]:
            yield from _grant(wishes.pop(product), order, _after(product, contents), account)


def _grant(wish: Words, order: str, item: str, account: Words) -> Script:
    tool, product, *details = wish
    items = [item] if "item" in SIGNATURES[tool] else []
    if SIGNATURES[tool].count("item") == 2:
        _, variants = yield ["get_product_details", product]
        if details[0] not in variants:
            return
        items.append(_after(details[0], variants))
    pays = SIGNATURES[tool][-1] == "payment"
    yield [tool, order, *items, _after(details[-1], account) if pays else details[-1]]


def _split_wishes(words: Words) -> dict[str, Words]:
    """Each wish's words, under the product that it names."""
    starts = [index for index, word in enumerate(words) if word in SIGNATURES]
    return {words[a + 1]: words[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)}


def _after(word: str, listing: Words) -> str:
    return listing[listing.index(word) + 1]


def _slip(call: Words, handles: Handles, rng: Random) -> Words:
    """Swap one argument for another of its kind: one that was shown, or else a made-up one."""
    position = rng.randrange(1, len(call))
    kind, meant = SIGNATURES[call[0]][position - 1], call[position]
    known = list(REASONS) if kind == "reason" else handles.shown(kind)
    others = [word for word in known if word != meant]
    wrong = rng.choice(others) if others else next(h for h in HANDLES[kind] if h != meant)
    return [*call[:position], wrong, *call[position + 1 :]]
