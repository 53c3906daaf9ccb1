"""The state of a chat and its slash commands, in a terminal or a pipe alike."""

import os
import re
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from router.cli import output
from router.cli.commands import cost
from router.errors import InputError, suggestion
from router.models.spend import today
from router.project import Project
from router.session.result import TurnResult
from router.session.session import Session

COMMANDS = {
    "/help": "Show this list",
    "/agents": "List the agents, and which of them this one can ask",
    "/attach": "Talk to another agent: /attach NAME",
    "/memory": "Show what this agent remembers",
    "/cost": "Show what today's model calls have cost",
    "/new": "Start a new conversation; memory stays",
    "/quit": "Leave",
}
MEMORY_TOKENS_SHOWN = 5000


@dataclass
class Chat:
    """A chat's current session. A recorder puts its own `run_turn` in place of the usual one."""

    project: Project
    session: Session
    as_json: bool
    run_turn: Callable[..., Awaitable[TurnResult]] = Session.send
    finished: bool = False

    async def send(self, text: str, **callbacks: object) -> TurnResult:
        return await self.run_turn(self.session, text, **callbacks)

    async def command(self, line: str) -> str | None:
        """Carry out a slash command and return what to show; None if `line` is a message."""
        typed = re.fullmatch(r"(/[A-Za-z]+)(?:[ \t]+(\S+))?", line.strip())
        if not typed:
            return None
        name, argument = typed[1].lower().replace("/exit", "/quit"), typed[2]
        if name not in COMMANDS:
            raise InputError(f"there is no command {name}{suggestion(name, COMMANDS)}; try /help")
        if (name == "/attach") != bool(argument):
            raise InputError(f"usage: {name}{' NAME' * (name == '/attach')}")
        agent, sender = self.session.agent, self.session.sender
        match name:
            case "/agents":
                return self._agents()
            case "/attach":
                self.session = self.project.session(argument, self.session.conversation, sender)
                return f"Now talking to {argument}."
            case "/memory":
                index = await (await self.session.memory()).merged(MEMORY_TOKENS_SHOWN)
                return index.content.rstrip()
            case "/cost":
                keys = ("agent", "model")
                return cost.table(cost.totals(self.project.origin, keys, today()), keys)
            case "/new":
                fresh = f"{datetime.now(UTC):%Y%m%d-%H%M}-{os.urandom(2).hex()}"
                self.session = self.project.session(agent, fresh, sender)
                back = ["reyn", "chat", agent, "--conversation", fresh]
                back += [] if sender.is_owner else ["--user", sender.id]
                back += ["--channel", sender.channel] if sender.channel else []
                return f"New conversation. To come back: {shlex.join(back)}"
            case "/quit":
                self.finished = True
                return ""
        return "\n".join(f"{command:9}{purpose}" for command, purpose in COMMANDS.items())

    def _agents(self) -> str:
        registry, current = self.project.registry.current(), self.session.agent
        reach = {peer.name: "yes" for peer in registry.reachable(current)} | {current: "attached"}
        rows = [
            (name, reach.get(name, "no"), output.excerpt(profile.summary))
            for name, profile in registry.profiles.items()
        ]
        return output.table(("NAME", "REACHABLE", "ROLE"), rows)
