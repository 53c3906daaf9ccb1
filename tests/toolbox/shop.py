"""A project in an ordinary folder, whose tools really run."""

import asyncio
import json
import textwrap

import yaml

from router import Project
from router.access.sender import OWNER, sender_on
from router.testing import ScriptedModel

HEADER = """\
import asyncio, json, pathlib, sys, time
from router import Context, ToolError, tool

def ran(*what):
    with open(pathlib.Path(__file__).parent.parent / "ran.jsonl", "a") as file:
        print(json.dumps(what), file=file)
"""
ORDER_AND_REFUND = """
@tool(read_only=True)
async def order(order_id: str, context: Context) -> dict:
    "Look up an order."
    ran("order", order_id, context.user)
    return {"id": order_id, "total": 30}

@tool
def refund(order_id: str, amount: float) -> str:
    "Pay an amount back."
    ran("refund", order_id, amount)
    return f"paid {amount}"
"""


class Shop:
    def __init__(self, root, code=ORDER_AND_REFUND, **profile):
        self.root = root
        self.settings()
        self.code(code)
        self.agent("default", **{"tools": ["*"], **profile})

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def code(self, code):
        self.write("tools/shop.py", HEADER + textwrap.dedent(code))

    def settings(self, **values):
        self.write("reyn.yaml", yaml.safe_dump(values))

    def agent(self, name, **profile):
        self.write(f".reyn/agents/{name}/profile.yaml", yaml.safe_dump({"name": name, **profile}))

    def guests(self, **group):
        channels = {"http.api": {"tokens": {"ana": "ANA_TOKEN", "boss": "BOSS_TOKEN"}}}
        agents = [path.name for path in (self.root / ".reyn/agents").iterdir()]
        both = {"channel": "http.api", "agents": agents}
        groups = {
            "guests": {**both, "external_peers": ["ana"], **group},
            "staff": {**both, "external_peers": ["boss"], "approves": True},
        }
        self.settings(channels=channels, peer_groups=groups)

    def send(self, *steps, text="go", user=None, agents=None, conversation="main", **options):
        """One turn, as after a restart."""

        async def turn(project):
            session = project.session(None, conversation, self.sender(project, user))
            return await session.send(text, **options)

        return self.run(turn, *steps, **agents or {})

    def decide(self, approval, approved, *steps, reason="", by=None, agents=None):
        async def turn(project):
            return await project.decide(approval.id, approved, reason, by=self.sender(project, by))

        return self.run(turn, *steps, **agents or {})

    def run(self, work, *steps, **agents):
        async def opened():
            async with Project.open(self.root, model=model) as project:
                return await work(project)

        with ScriptedModel(*steps, **agents) as model:
            self.requests = model.requests
            return asyncio.run(opened())

    def sender(self, project, user):
        return sender_on(project.settings, "http.api", user) if user else OWNER

    @property
    def approvals(self):
        return Project.open(self.root, model=ScriptedModel()).approvals()

    @property
    def ran(self):
        log = self.root / "ran.jsonl"
        return [tuple(json.loads(x)) for x in log.read_text().splitlines()] if log.exists() else []

    @property
    def last_message(self):
        return self.requests[-1].messages[-1].content
