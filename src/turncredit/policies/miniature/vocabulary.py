"""The miniature's words. Each is one token."""

from turncredit.benchmarks.tau2 import requests

CUSTOMER, AGENT, END = "<customer>", "<agent>", "<end>"
DONE, OK, ERROR = "done", "ok", "error"
UNNAMED = "…"  # stands for a value once its kind has run out of handles

# A call is a tool's name, then one word for each of these kinds of argument.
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
HANDLES = {
    kind: tuple(f"{kind}{number}" for number in range(count))
    for kind, count in {
        "email": 2,
        "name": 2,
        "address": 3,
        "user": 2,
        "payment": 5,
        "order": 10,
        "product": 32,
        "item": 40,
        "options": 12,
    }.items()
}
REASONS = {reason.replace(" ", "_"): reason for reason in requests.CANCEL_REASONS}
PAYMENT_SOURCES = ("credit_card", "gift_card", "paypal")

WORDS = (
    *(CUSTOMER, AGENT, END, DONE, OK, ERROR, UNNAMED),
    *SIGNATURES,
    *REASONS,
    *PAYMENT_SOURCES,
    *(handle for handles in HANDLES.values() for handle in handles),
)
TOKEN_IDS = {word: token_id for token_id, word in enumerate(WORDS)}
