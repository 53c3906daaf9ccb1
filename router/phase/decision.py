"""What a model answers in the classify and act phases."""

from typing import Literal

from msgspec import Struct

from router.memory.entry import Fact
from router.tools.registry import Op

Intent = Literal["reply", "act", "delegate"]


class AgentMessage(Struct, frozen=True, forbid_unknown_fields=True):
    """A request to another agent. An empty one forwards the incoming message."""

    to: str
    request: str = ""


class Decision(Struct, frozen=True, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """What a model proposes: facts to save, ops to run, agents to ask, and a reply.

    `topic` has no effect. A small model chooses better once it has named one.
    """

    topic: str = ""
    intent: Intent
    remember: tuple[Fact, ...] = ()
    ops: tuple[Op, ...] = ()
    messages_to_agents: tuple[AgentMessage, ...] = ()
    reply_text: str = ""

    @property
    def has_effects(self) -> bool:
        return bool(self.remember or self.ops or self.messages_to_agents)
