"""Who sent a message, and which agents they may reach."""

from collections.abc import Collection
from functools import cached_property
from typing import get_args

from msgspec import Struct, json

from router.access.people import Person, checked_id
from router.agents.registry import Registry
from router.errors import InputError
from router.settings import Access, PeerGroup, Settings
from router.text import compact_json

ACCESS_ORDER: tuple[Access, ...] = get_args(Access)


class Membership(Struct, frozen=True):
    """What one peer group gives a sender: these agents, with this access and these tools."""

    agents: frozenset[str]
    access: Access
    tools: tuple[str, ...] = ()
    approves: bool = False


class Sender(Struct, frozen=True, dict=True):
    """The author of a message: the owner, or somebody on a channel with the groups that admit them.

    With no channel, it is the owner or a person whom the owner's program has named. `alone` is
    false in a chat that other people read too. A sender who `names_users` is a trusted backend.
    """

    channel: str
    id: str
    groups: tuple[Membership, ...]
    alone: bool = True
    is_owner: bool = False
    is_person: bool = False
    names_users: bool = False

    @cached_property
    def person(self) -> Person | None:
        return Person(self.id, self.channel) if self.is_person else None

    @property
    def key(self) -> str:
        """A person's key; empty for anybody else."""
        return self.person.key if self.person else ""

    def may_use(self, *agents: str) -> bool:
        """Whether one of their groups has all these agents."""
        return not self.channel or any(group.agents.issuperset(agents) for group in self.groups)

    def access_to(self, agent: str) -> Access:
        """The widest access of their groups that have this agent."""
        if not self.channel:
            return "write" if self.is_owner else "own"
        held = (group.access for group in self.groups if agent in group.agents)
        return max(held, key=ACCESS_ORDER.index, default="none")

    def tools_with(self, agent: str) -> tuple[str, ...]:
        """The names, or patterns, of the tools that this agent may call for them."""
        listed = (name for group in self.groups if agent in group.agents for name in group.tools)
        return tuple(listed) if self.channel else ("*",)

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
    """Somebody on a channel, or an end user of the backend that CHANNEL/SENDER names.

    With no channel, a person named by the owner. In a chat with others, nobody has any access.
    """
    if not channel:
        return Sender("", sender, (), is_person=True)
    if channel not in settings.channels and "/" in channel:
        groups = _groups_of(settings, *_backend_in(settings, channel))
        theirs = (Membership(frozenset(g.agents), "own", g.tools) for g in groups if g.end_users)
        return Sender(channel, sender, tuple(theirs), is_person=True)
    groups = _groups_of(settings, channel, sender)
    memberships = (
        Membership(
            frozenset(group.agents),
            _access_in(group) if alone else "none",
            group.tools,
            # On Telegram "*" is the public, so only a listed id approves.
            group.approves and (sender in group.external_peers or channel.startswith("http")),
        )
        for group in groups
    )
    is_person = any(_access_in(group) == "own" for group in groups)
    names_users = any(group.end_users for group in groups)
    return Sender(channel, sender, tuple(memberships), alone, False, is_person, names_users)


def named_sender(settings: Settings, user: str | None, channel: str = "") -> Sender:
    """Whom a program or a command asks to act as. With no `user`, the owner."""
    if user is None and channel:
        raise InputError("a channel goes with a user")
    if user is None:
        return OWNER
    sender = sender_on(settings, channel, checked_id(user, "user"))
    if channel and not sender.groups:
        hint = "a backend's end users are on CHANNEL/SENDER"
        raise InputError(f"no peer group admits this user on '{channel}'; {hint}")
    return sender


def channel_of(settings: Settings, sender: Sender) -> str:
    """The channel on which their messages come. An end user's is that of their backend."""
    is_direct = sender.channel in settings.channels
    return sender.channel if is_direct else _backend_in(settings, sender.channel)[0]


def _groups_of(settings: Settings, channel: str, sender: str) -> list[PeerGroup]:
    return [
        group
        for group in settings.peer_groups.values()
        if group.channel == channel
        and {sender, "*"} & set(group.external_peers)
        and not {sender, "*"} & set(group.ignore)
    ]


def _access_in(group: PeerGroup) -> Access:
    """If a backend had a memory of its own, all the users that it forgot to name would share it."""
    return "none" if group.end_users and group.access == "own" else group.access


def _backend_in(settings: Settings, address: str) -> tuple[str, str]:
    """The channel and the sender in CHANNEL/SENDER. Empty if there is no such token."""
    pairs = ((name, s) for name, channel in settings.channels.items() for s in channel.tokens)
    return next((pair for pair in pairs if "/".join(pair) == address), ("", ""))


def listeners(registry: Registry, channel: str) -> Collection[str]:
    """The agents that list `channel`; but while no agent lists any, the front agent."""
    profiles = registry.profiles.values()
    if any(profile.channels for profile in profiles):
        return [p.name for p in profiles if p.enabled and channel in p.channels]
    return [registry.enabled_profile(None).name] if any(p.enabled for p in profiles) else []
