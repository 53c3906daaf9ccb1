"""What the settings and profiles together grant an agent, and whether they make sense."""

import os
from collections.abc import Collection, Iterator

from router.agents.profile import Profile
from router.agents.registry import Registry
from router.config import RiskProfile, Settings
from router.errors import ConfigError, suggestion
from router.layout import Layout
from router.messages import Boundary, Sibling


def boundary_of(
    profile: Profile, registry: Registry, settings: Settings, layout: Layout
) -> Boundary:
    def located(path: str) -> str:
        return str(layout.root / os.path.expanduser(path))

    def workspace(of: Profile) -> str:
        moved = None if layout.confined else of.workspace.path
        return located(moved) if moved else str(layout.workspace(of.name))

    risk = settings.risk_profiles[profile.risk_profile] if profile.risk_profile else RiskProfile()
    granted = sorted(profile.workspace.access.items())
    return Boundary(
        agent=profile.name,
        level=risk.level,
        jailed=risk.level != "full" and not profile.workspace.unrestricted_filesystem,
        workspace=workspace(profile),
        siblings=tuple(Sibling(a, mode, workspace(registry.profiles[a])) for a, mode in granted),
        reads_memory_of=tuple(sorted(set(profile.workspace.read_memory_from))),
        forbidden=tuple(map(located, risk.forbidden_paths)),
    )


def check_references(registry: Registry, settings: Settings) -> None:
    """Refuse, by its dotted key, whatever names something that does not exist."""
    checks = (_agent_faults, _channel_faults, _group_faults)
    if faults := [fault for check in checks for fault in check(registry, settings)]:
        raise ConfigError("\n".join(faults))


def _unknown(key: str, kind: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            yield f"{key}: there is no {kind} '{name}'{suggestion(name, known)}"


def _agent_faults(registry: Registry, settings: Settings) -> Iterator[str]:
    for name, profile in registry.profiles.items():
        key, risk = f"agents.{name}", [profile.risk_profile] if profile.risk_profile else []
        yield from _unknown(f"{key}.risk_profile", "risk profile", risk, settings.risk_profiles)
        yield from _unknown(f"{key}.channels", "channel", profile.channels, settings.channels)
        for grant in ("access", "read_memory_from"):
            others = getattr(profile.workspace, grant)
            yield from _unknown(f"{key}.workspace.{grant}", "agent", others, registry.profiles)
            if name in others:
                yield f"{key}.workspace.{grant}: an agent cannot be granted to itself"


def _channel_faults(registry: Registry, settings: Settings) -> Iterator[str]:
    for name, channel in settings.channels.items():
        key, kind = f"channels.{name}", name.partition(".")[0]
        owners = [p.name for p in registry.profiles.values() if p.enabled and name in p.channels]
        if kind == "http" and not channel.tokens:
            yield f"{key}.tokens: name an environment variable for each sender"
        elif kind == "telegram" and not channel.token_env:
            yield f"{key}.token_env: name the environment variable of the bot's token"
        elif kind == "telegram" and len(owners) > 1:
            yield f"{key}: one bot has one agent, but {' and '.join(owners)} list it"
        elif kind not in ("http", "telegram"):
            yield f"{key}: a channel's name starts with `http.` or `telegram.`"


def _group_faults(registry: Registry, settings: Settings) -> Iterator[str]:
    for name, group in settings.peer_groups.items():
        key = f"peer_groups.{name}"
        yield from _unknown(f"{key}.channel", "channel", [group.channel], settings.channels)
        yield from _unknown(f"{key}.agents", "agent", group.agents, registry.profiles)
        if channel_settings := settings.channels.get(group.channel):
            for listed in ("external_peers", "ignore"):
                senders = [sender for sender in getattr(group, listed) if sender != "*"]
                if group.channel.startswith("http"):
                    yield from _unknown(
                        f"{key}.{listed}", "sender", senders, channel_settings.tokens
                    )
                elif not all(sender.isdecimal() for sender in senders):
                    yield f"{key}.{listed}: Telegram senders are numeric ids, not names"
