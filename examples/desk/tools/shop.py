"""The shop's tools. The orders are made up, and a refund is a line in a file."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from router import Context, ToolError, tool

ORDERS: dict[str, dict[str, Any]] = {
    "1001": {"item": "Headphones", "paid": 89.00, "status": "delivered 3 days ago"},
    "1002": {"item": "Kettle", "paid": 34.50, "status": "delivered 45 days ago"},
    "1003": {"item": "Desk lamp", "paid": 42.00, "status": "shipped, due tomorrow"},
    "1004": {"item": "Speaker", "paid": 120.00, "status": "returned to us"},
    "1005": {"item": "Wi-Fi router", "paid": 75.00, "status": "being packed"},
}

CUSTOMERS = {"1001": "ana", "1002": "ana", "1003": "ben", "1004": "ana", "1005": "ben"}

# Tools run in threads, and two refunds at once must not both pass the check of what is left.
_one_refund_at_a_time = threading.Lock()


@tool(read_only=True)
def order(order_id: str, context: Context) -> dict[str, Any]:
    """Look up an order: its item and status, and the dollars paid and refunded.

    Args:
        order_id: The order's number, such as 1001.
    """
    if not _may_see(context, order_id):
        return {"status": "there is no such order"}
    lines = _ledger().read_text().splitlines() if _ledger().exists() else []
    amounts = [r["amount"] for r in map(json.loads, lines) if r["order_id"] == order_id]
    return {**ORDERS[order_id], "refunded": round(sum(amounts), 2)}


@tool
def refund(order_id: str, amount: float, context: Context) -> str:
    """Pay back all or part of an order.

    Args:
        order_id: The order's number, such as 1001.
        amount: Dollars, at most what was paid and is not yet refunded.
    """
    if amount <= 0 or amount != round(amount, 2):
        raise ToolError("the amount must be above 0, in whole cents")
    if not _may_see(context, order_id):
        raise ToolError(f"there is no order {order_id}")
    with _one_refund_at_a_time:
        found = order(order_id, context)
        left = round(found["paid"] - found["refunded"], 2)
        if amount > left:
            raise ToolError(f"only ${left:.2f} of order {order_id} is left to refund")
        record = {"order_id": order_id, "amount": amount, "user": context.user}
        with _ledger().open("a") as ledger:
            print(json.dumps(record), file=ledger)
    return f"Refunded ${amount:.2f} of order {order_id}."


def _may_see(context: Context, order_id: str) -> bool:
    """A customer has their own orders, and the owner all. The model has no say in who asks."""
    return order_id in ORDERS and context.user in (None, CUSTOMERS[order_id])


def _ledger() -> Path:
    """Git ignores the usual place. Tests name another in SHOP_LEDGER."""
    usual = Path(__file__).parent.parent / ".reyn" / "refunds.jsonl"
    return Path(os.environ.get("SHOP_LEDGER", usual))
