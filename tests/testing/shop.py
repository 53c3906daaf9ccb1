"""A module for a project's tools/, which notes each import and call in files beside that."""

SHOP = '''
import asyncio
from pathlib import Path

from router import ToolError, tool

ROOT = Path(__file__).parent.parent
(ROOT / "imported").touch()


def note(line):
    with open(ROOT / "ran", "a") as file:
        print(line, file=file)


@tool(read_only=True)
async def order(order_id: str) -> str:
    """Look up an order."""
    note(f"order {order_id}")
    if order_id == "slow":
        await asyncio.sleep(0.2)
    if order_id == "none":
        raise ToolError("there is no such order", "not_found")
    if order_id == "broken":
        raise KeyError("shelf")
    file = ROOT / f"{order_id}.txt"
    return file.read_text() if file.exists() else f"{order_id} has shipped"


@tool
def refund(order_id: str, amount: float) -> str:
    """Pay an amount back."""
    note(f"refund {order_id}")
    return "paid"
'''


def ran(project):
    file = project.root / "ran"
    return file.read_text().splitlines() if file.exists() else []
