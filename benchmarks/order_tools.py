"""The functions that every side gets as tools: the one that is called, and others beside it."""

from collections.abc import Callable

SHIPPED = "order-has-shipped"


async def lookup_order(order: str) -> str:
    """Look up an order."""
    return SHIPPED


def functions(count: int) -> list[Callable]:
    return [lookup_order, *map(_report, range(1, count))]


def _report(number: int) -> Callable:
    async def report(account: str, months: int) -> str:
        return ""

    report.__name__ = report.__qualname__ = f"report_{number}"
    report.__doc__ = f"Give report {number} for an account, over the last so many months."
    return report
