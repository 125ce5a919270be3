"""Generate tasks (requests) of several user turns, on BFCL's trading, message and ticket APIs.

A user names a company, a contact or a ticket's title, and never its symbol or id. So each call that
changes state needs a look-up before it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from turncredit.benchmarks.compact import RequestSettings
from turncredit.benchmarks.interface import Action
from turncredit.seeding import seed_from

WRITES = ("place_order", "add_to_watchlist", "send_message", "close_ticket")
SIDES = ("Buy", "Sell")

# The backend knows these symbols by name.
_SYMBOLS = {
    "Apple": "AAPL",
    "Google": "GOOG",
    "Tesla": "TSLA",
    "Microsoft": "MSFT",
    "Nvidia": "NVDA",
    "Amazon": "AMZN",
}
_CONTACTS = ("Ada", "Bo", "Cy", "Di", "Eli", "Flo")
_TITLES = ("Printer", "Password", "Refund", "Laptop", "Badge", "Invoice")
_BACKENDS = {"send": "MessageAPI", "close": "TicketAPI"}  # the other verbs trade
_VERBS = ("trade", "watch", "quote", "send", "close")
_MAX_USER_TURNS = 4
_OWNED = 4  # stocks, contacts and open tickets of each account: one for every turn
_ATTEMPTS = 2000


@dataclass(frozen=True)
class Ask:
    """One user turn of a generated task: what the user wants, and the calls that do it."""

    verb: str
    said: Mapping[str, Any]  # by kind, such as `company` and `amount`
    gold: tuple[Action, ...]


@dataclass(frozen=True)
class Request:
    """A generated task of several user turns, all about one customer's account."""

    id: str
    account: int
    task: Mapping[str, Any]  # in the shape of BFCL's own
    asks: tuple[Ask, ...]

    @property
    def gold_actions(self) -> tuple[Action, ...]:
        """The reference solution's calls for all user turns of this generated task, in order."""
        return tuple(action for ask in self.asks for action in ask.gold)

    @property
    def content(self) -> object:
        """The key by which duplicate generated tasks are found: the account and what is asked."""
        return self.account, self.asks


def candidates(
    settings: RequestSettings, customers: tuple[int, int], task_id: str
) -> Iterator[Request]:
    """Yield random synthetic tasks on BFCL's tools, as candidates for the task `task_id`.

    Each needs between `settings.min_calls` and `settings.max_calls` calls. It is about one made-up
    customer's account, whose number is drawn from the range [start, stop) in `customers`.
    """
    rng = Random(seed_from("request", settings.seed, task_id))
    for _ in range(_ATTEMPTS):
        account = rng.randrange(*customers)
        state = _account(Random(seed_from("account", settings.seed, account)))
        verbs = rng.choices(_VERBS, k=rng.randint(2, _MAX_USER_TURNS))
        # No two turns are about one thing, so that none can lean on an earlier one's reads.
        picks = rng.sample(range(_OWNED), len(verbs))
        asks = tuple(_ask(verb, state, pick, rng) for verb, pick in zip(verbs, picks, strict=True))
        calls = [action.name for ask in asks for action in ask.gold]
        if settings.min_calls <= len(calls) <= settings.max_calls and set(calls) & set(WRITES):
            backends = sorted({_BACKENDS.get(verb, "TradingBot") for verb in verbs})
            task = {"id": task_id, "involved_classes": backends, "initial_config": state}
            yield Request(task_id, account, task, asks)


def _account(rng: Random) -> dict[str, Any]:
    """Draw one customer's stocks, contacts and tickets, as the initial state of the backends."""
    prices = rng.sample(range(2000, 90000), _OWNED)
    symbols = rng.sample(sorted(_SYMBOLS.values()), _OWNED)
    contacts = zip(rng.sample(_CONTACTS, _OWNED), rng.sample(range(100, 999), _OWNED), strict=True)
    tickets = zip(rng.sample(_TITLES, _OWNED), rng.sample(range(1, 99), _OWNED), strict=True)
    return {
        "TradingBot": {
            "authenticated": True,
            "stocks": {s: {"price": price / 100} for s, price in zip(symbols, prices, strict=True)},
            "orders": {},
            "account_info": {},
            "watch_list": [],
        },
        "MessageAPI": {
            "current_user": "USR001",
            "user_map": {name: f"USR{number}" for name, number in contacts},
            "inbox": [],
        },
        "TicketAPI": {
            "current_user": "me",
            "ticket_queue": [
                {"id": number, "title": title, "status": "Open", "created_by": "me"}
                for title, number in tickets
            ],
        },
    }


def _ask(verb: str, state: Mapping[str, Any], pick: int, rng: Random) -> Ask:
    """Draw a user turn that asks to `verb` a stock, contact or ticket, with the calls that do it.

    The subject is the one at position `pick` in the account's `state`.
    """
    if verb == "send":
        contact, user_id = list(state["MessageAPI"]["user_map"].items())[pick]
        text = f"Call me at {rng.randint(1, 12)}:{pick}0."
        send = Action("send_message", {"receiver_id": user_id, "message": text})
        gold = Action("get_user_id", {"user": contact}), send
        return Ask(verb, {"contact": contact, "text": text}, gold)
    if verb == "close":
        ticket = state["TicketAPI"]["ticket_queue"][pick]
        close = Action("close_ticket", {"ticket_id": ticket["id"]})
        gold = Action("get_user_tickets", {"status": "Open"}), close
        return Ask(verb, {"title": ticket["title"]}, gold)

    symbol, stock = list(state["TradingBot"]["stocks"].items())[pick]
    company = next(name for name in _SYMBOLS if _SYMBOLS[name] == symbol)
    look_up = Action("get_symbol_by_name", {"name": company})
    if verb == "watch":
        gold = look_up, Action("add_to_watchlist", {"stock": symbol})
        return Ask(verb, {"company": company}, gold)
    reads = look_up, Action("get_stock_info", {"symbol": symbol})
    if verb == "quote":
        return Ask(verb, {"company": company}, reads)
    side, amount = rng.choice(SIDES), 10 * rng.randint(1, 20) + pick
    order = {"order_type": side, "symbol": symbol, "price": stock["price"], "amount": amount}
    said = {"company": company, "side": side, "amount": amount}
    return Ask(verb, said, (*reads, Action("place_order", order)))
