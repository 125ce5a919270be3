"""Generate retail tasks (requests), on τ²-bench's real customers, orders and products.

A customer names an order only by a product in it. So the agent has to find the customer, list their
orders, read them until that product turns up, perhaps read the product, and only then make the
change.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Any

from turncredit.benchmarks.compact import RequestSettings
from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.tau2.domain import Domain, State, Task
from turncredit.seeding import seed_from

CANCEL = "cancel_pending_order"
RETURN = "return_delivered_order_items"
EXCHANGE = "exchange_delivered_order_items"
MODIFY_ITEMS = "modify_pending_order_items"
MODIFY_PAYMENT = "modify_pending_order_payment"
MODIFY_ADDRESS = "modify_pending_order_address"
CANCEL_REASONS = ("no longer needed", "ordered by mistake")
# Customers choose among a product's first few variants in stock, which keeps listings short.
OFFERED_VARIANTS = 4

_FAMILIES = ((CANCEL,), (RETURN,), (EXCHANGE,), (MODIFY_ITEMS, MODIFY_PAYMENT, MODIFY_ADDRESS))
WRITES = tuple(tool for family in _FAMILIES for tool in family)
_ATTEMPTS_PER_MIX = 2000
_MIXES_PER_REQUEST = 50


@dataclass(frozen=True)
class Wish:
    """One change to an order that the customer of a generated retail task asks for.

    It identifies the order only by a product in it, so the agent must look up the ids.
    """

    tool: str
    product_id: str
    reason: str | None = None
    options: Mapping[str, str] | None = None
    payment_source: str | None = None
    address: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Request(Task):
    """A synthetic retail task: a customer, the order changes they ask for, and a solution.

    The solution lists every call needed, including the look-ups before each change.
    """

    user_id: str
    wishes: tuple[Wish, ...]

    @property
    def content(self) -> object:
        """The key by which duplicate generated tasks are found: the customer and what they ask."""
        return self.user_id, self.wishes


def candidates(
    domain: Domain, settings: RequestSettings, customers: tuple[int, int], task_id: str
) -> Iterator[Request]:
    """Yield random generated retail tasks with this id, each of which the real tools can solve.

    `customers` is the slice [start, stop) of the shuffled users to draw from.
    """
    pool = _shuffled_users(domain, settings.seed)[slice(*customers)]
    rng = Random(seed_from("request", settings.seed, task_id))
    for _ in range(_MIXES_PER_REQUEST):
        # The tools are drawn before the customer, so that the easily satisfied do not dominate.
        writes = 2 if rng.random() < settings.two_write_share else 1
        tools = [rng.choice(rng.choice(_FAMILIES)) for _ in range(writes)]
        tools = [settings.only_write] if settings.only_write else tools
        for _ in range(_ATTEMPTS_PER_MIX):
            request = _draft(domain, settings, rng.choice(pool), tools, task_id, rng)
            if request and _is_feasible(domain, request):
                yield request


@lru_cache(maxsize=1)
def _shuffled_users(domain: Domain, seed: int) -> list[Any]:
    users = domain.initial.tables["users"]
    return [users[user_id] for user_id in sorted(users, key=lambda user: seed_from(seed, user))]


def _draft(
    domain: Domain,
    settings: RequestSettings,
    user: Any,
    tools: Sequence[str],
    task_id: str,
    rng: Random,
) -> Request | None:
    """Draw a task in which `user` wants one change by each of `tools`, on different orders.

    Returns None if the user's orders do not suit, or the solution is too short or long for
    `settings`.
    """
    if len(user.orders) < len(tools):
        return None
    orders: list[Any] = [domain.initial.tables["orders"][order_id] for order_id in user.orders]
    tool_at = dict(zip(sorted(rng.sample(range(len(orders)), len(tools))), tools, strict=True))
    if any(orders[index].status not in tool.split("_") for index, tool in tool_at.items()):
        return None

    owned = Counter(item.product_id for order in orders for item in order.items)
    chain = [_lookup(user, rng), Action("get_user_details", {"user_id": user.user_id})]
    wishes = []
    for index, order in enumerate(orders[: max(tool_at) + 1]):
        chain.append(Action("get_order_details", {"order_id": order.order_id}))
        if index in tool_at:
            item = rng.choice(order.items)
            drafted = _wish(domain, user, order, item, tool_at[index], rng)
            if drafted is None or owned[item.product_id] > 1:
                return None
            wishes.append(drafted[0])
            chain += drafted[1]
    if not settings.min_calls <= len(chain) <= settings.max_calls:
        return None
    return Request(task_id, tuple(chain), user.user_id, tuple(wishes))


def _lookup(user: Any, rng: Random) -> Action:
    if rng.random() < 0.5:
        return Action("find_user_id_by_email", {"email": user.email})
    return Action("find_user_id_by_name_zip", {**dict(user.name), "zip": user.address.zip})


def _wish(
    domain: Domain, user: Any, order: Any, item: Any, tool: str, rng: Random
) -> tuple[Wish, list[Action]] | None:
    """Draw a change to an order's `item` that `tool` can make, with the calls that make it.

    Returns None if the customer's words for it would be ambiguous, or it would change nothing.
    """
    said: dict[str, Any] = {}
    reads = []
    arguments = {"order_id": order.order_id}
    if tool in (RETURN, EXCHANGE, MODIFY_ITEMS):
        arguments["item_ids"] = [item.item_id]
    if tool in (EXCHANGE, MODIFY_ITEMS):
        product: Any = domain.initial.tables["products"][item.product_id]
        variant = rng.choice(
            [v for v in product.variants.values() if v.available][:OFFERED_VARIANTS]
        )
        if variant.item_id == item.item_id:
            return None
        said["options"], arguments["new_item_ids"] = variant.options, [variant.item_id]
        reads.append(Action("get_product_details", {"product_id": item.product_id}))
    if tool == CANCEL:
        said["reason"] = arguments["reason"] = rng.choice(CANCEL_REASONS)
    elif tool == MODIFY_ADDRESS:
        neighbour: Any = rng.choice(list(domain.initial.tables["users"].values()))
        if neighbour.address == order.address:
            return None
        said["address"] = dict(neighbour.address)
        arguments |= said["address"]
    else:
        methods = list(user.payment_methods.values())
        method = rng.choice(methods)
        if sum(other.source == method.source for other in methods) > 1:
            return None
        said["payment_source"], arguments["payment_method_id"] = method.source, method.id
    return Wish(tool, item.product_id, **said), [*reads, Action(tool, arguments)]


def _is_feasible(domain: Domain, request: Request) -> bool:
    """Whether the real tools find a generated task's customer, and accept the changes asked."""
    state = State(domain.initial)
    lookup, *rest = request.gold_actions
    writes = [action for action in rest if not action.name.startswith("get_")]
    return (
        not any(domain.execute(state, write).error for write in writes)
        and domain.execute(state, lookup).result == request.user_id
    )
