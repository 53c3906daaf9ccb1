"""A small shop for the tests of commands. Its tools note each run in the file `ran`."""

import json

from tests.toolbox.mcp_support import stdio

SOURCE = '''
import sys
from pathlib import Path
from router import Context, ToolError, tool

# Only a command that runs as its own process can keep prints out of its results.
say = str if "pytest" in sys.modules else print
say("loading the shop")

def note(text):
    with Path(__file__).parent.with_name("ran").open("a") as file:
        print(text, file=file)

@tool(read_only=True)
def order(order_id: str, context: Context) -> dict:
    """Look up an order."""
    say("looking")
    note(f"order {order_id}")
    if order_id == "0":
        raise ToolError("there is no order 0")
    return {"paid": 20, "asked_by": context.agent}

@tool
def refund(order_id: str, amount: float, why: str = "goodwill", extra: dict | None = None) -> str:
    """Pay an amount back."""
    note(f"refund {order_id}")
    return "paid"
'''


def open_shop(sandbox, **profile):
    sandbox.write("tools/shop.py", SOURCE)
    sandbox.agent("billing", role="Refunds", **{"tools": ["order", "refund"], **profile})


def add_servers(sandbox, **entries):
    sandbox.write(".mcp.json", json.dumps({"mcpServers": entries or {"kit": stdio()}}))


def ran(sandbox):
    file = sandbox.root / "ran"
    return file.read_text().splitlines() if file.exists() else []
