"""An agent with a refund that needs approval, and a model that calls what it is told."""

import asyncio
import json

from router import Project
from router.testing import call, reply
from tests.daemon.conftest import eventually

TOOLS = '''
import asyncio, pathlib, time
from router import ToolError, tool

ROOT = pathlib.Path(__file__).parent.parent

def block():
    (ROOT / "blocked").touch()
    while not (ROOT / "release").exists():
        time.sleep(0.01)

@tool
def refund(order: str, note: str = "") -> str:
    """Pay an order back."""
    if order == "old":
        raise ToolError("that order is too old")
    if order == "broken":
        raise KeyError("the vault's code")
    if order == "slow":
        block()
    with open(ROOT / "refunds", "a") as file:
        print(order, file=file)
    return "paid"

@tool(read_only=True)
def blocks() -> None:
    block()

@tool(read_only=True)
async def blocks_its_loop() -> None:
    block()

@tool(read_only=True)
async def blocks_a_pool() -> None:
    await asyncio.to_thread(block)

@tool(read_only=True)
def version() -> str:
    return "first edition"
'''


def open_shop(live, server):
    live.write("tools/shop.py", TOOLS)
    live.agent("default", tools=["*"])

    def obey(handler):
        """A message that is a decision is made as it stands. Any other gets "Done."."""
        last = handler.body["messages"][-1]["content"].split("\n")[-1]
        handler.complete(last if last.startswith('{"intent"') else json.dumps(reply("Done.")))

    server.answer(obey)


def use(tool, **arguments):
    return json.dumps(call(tool, **arguments))


def refund(order="7", **more):
    return use("refund", order=order, **more)


def refunds(live):
    file = live.root / "refunds"
    return file.read_text().split() if file.exists() else []


def until_blocked(live):
    eventually((live.root / "blocked").exists)


def release(live):
    live.write("release", "")


def waiting(live):
    return [approval.id for approval in Project.open(live.root).approvals()]


def decide(live, id, approved=True, reason=""):
    """Answer in this process, which is not the daemon's."""

    async def answer():
        async with Project.open(live.root) as project:
            return await project.decide(id, approved, reason)

    return asyncio.run(answer())
