"""Who sent a message, and which agents they may reach."""

from collections.abc import Collection
from typing import get_args

from msgspec import Struct, json

from router.agents.registry import Registry
from router.settings import Access, Settings
from router.text import compact_json

ACCESS_ORDER: tuple[Access, ...] = get_args(Access)


class Membership(Struct, frozen=True):
    """What one peer group gives a sender: these agents, with this access and these tools."""

    agents: frozenset[str]
    access: Access
    tools: tuple[str, ...] = ()
    approves: bool = False


class Sender(Struct, frozen=True):
    """The author of a message: the owner, or somebody on a channel with the groups that admit them.

    `alone` is false in a chat that other people read too.
    """

    channel: str
    id: str
    groups: tuple[Membership, ...]
    alone: bool = True
    is_owner: bool = False

    def may_use(self, *agents: str) -> bool:
        """Whether one of their groups has all these agents."""
        return self.is_owner or any(group.agents.issuperset(agents) for group in self.groups)

    def access_to(self, agent: str) -> Access:
        """The widest access of their groups that have this agent."""
        held = (group.access for group in self.groups if agent in group.agents)
        return "write" if self.is_owner else max(held, key=ACCESS_ORDER.index, default="none")

    def tools_with(self, agent: str) -> tuple[str, ...]:
        """The names, or patterns, of the tools that this agent may call for them."""
        listed = (name for group in self.groups if agent in group.agents for name in group.tools)
        return ("*",) if self.is_owner else tuple(listed)

    def approves_for(self, agent: str) -> bool:
        """Whether they may see and answer what this agent asks consent for."""
        return self.is_owner or any(g.approves and agent in g.agents for g in self.groups)

    @property
    def user(self) -> str | None:
        """Who they are to a tool or an approver; None for the owner."""
        return None if self.is_owner else self.id

    def conversation_name(self, conversation_id: str) -> str:
        return conversation_id if self.is_owner else str(json.decode(conversation_id)[-1])

    def conversation_id(self, name: str) -> str:
        """The id of their conversation of this name, which is no other sender's."""
        return name if self.is_owner else compact_json([self.channel, self.id, name])


OWNER = Sender("", "", (), is_owner=True)


def sender_on(settings: Settings, channel: str, sender: str, *, alone: bool = True) -> Sender:
    """Somebody on a channel. In a chat with others, their groups give them no access."""
    groups = (
        Membership(
            frozenset(group.agents),
            group.access if alone else "none",
            group.tools,
            # On Telegram "*" is the public, so only a listed id approves.
            group.approves and (sender in group.external_peers or channel.startswith("http")),
        )
        for group in settings.peer_groups.values()
        if group.channel == channel
        and {sender, "*"} & set(group.external_peers)
        and not {sender, "*"} & set(group.ignore)
    )
    return Sender(channel, sender, tuple(groups), alone)


def listeners(registry: Registry, channel: str) -> Collection[str]:
    """The agents that list `channel`; but while no agent lists any, the front agent."""
    profiles = registry.profiles.values()
    if any(profile.channels for profile in profiles):
        return [p.name for p in profiles if p.enabled and channel in p.channels]
    return [registry.enabled_profile(None).name] if any(p.enabled for p in profiles) else []
