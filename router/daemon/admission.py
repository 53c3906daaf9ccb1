"""Who may reach which agent on a channel."""

from collections.abc import Collection

from router.agents.registry import Registry
from router.config import Settings
from router.messages import Circle, Visitor


def listeners(registry: Registry, channel: str) -> Collection[str]:
    """The agents that list `channel`; but while no agent lists any, the front agent."""
    profiles = registry.profiles.values()
    if any(profile.channels for profile in profiles):
        return [p.name for p in profiles if p.enabled and channel in p.channels]
    return [registry.enabled_profile(None).name] if any(p.enabled for p in profiles) else []


def visitor(settings: Settings, channel: str, sender: str, *, alone: bool = True) -> Visitor:
    """A sender with the groups that admit them. In a chat with others, they get no access."""
    return Visitor(
        channel,
        sender,
        tuple(
            Circle(frozenset(group.agents), group.access if alone else "none")
            for group in settings.peer_groups.values()
            if group.channel == channel
            and {sender, "*"} & set(group.external_peers)
            and not {sender, "*"} & set(group.ignore)
        ),
        alone,
    )


def agents_for(registry: Registry, who: Visitor) -> list[str]:
    return [agent for agent in listeners(registry, who.channel) if who.shares_circle(agent)]
