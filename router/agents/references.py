"""Checks that what the profiles and the settings name exists."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from router.agents.profile import Profile
from router.agents.registry import Registry
from router.agents.salvage import salvage
from router.agents.store import RegistryStore
from router.errors import ConfigError, log, suggestion
from router.settings import RiskProfile, Settings

_NOBODY = Registry((), ())


@dataclass(eq=False)
class CheckedRegistry:
    """The registry as it is on disk now, given out only if it agrees with the settings.

    With `keeps_last_valid`, a faulty file is logged and grants nothing new, and the others apply.
    """

    store: RegistryStore
    settings: Settings
    keeps_last_valid: bool = False
    last: Registry = _NOBODY
    _fault: str = ""
    _salvaged_from: object = None

    def current(self) -> Registry:
        try:
            if (registry := self.store.current()) is not self.last:
                check_references(registry, self.settings)
                self.last, self._fault, self._salvaged_from = registry, "", None
        except ConfigError as error:
            if not self.keeps_last_valid:
                raise
            if str(error) != self._fault:
                log.warning("passing over a faulty profile or topology: %s", error)
            self._fault = str(error)
            if (files := self.store.as_last_read()) != self._salvaged_from:
                is_sound = partial(self._is_sound, files[0])
                self.last = salvage(self.last, self.settings, *files, is_sound)
                self._salvaged_from = files
        return self.last

    def with_risk_profiles(self, risk_profiles: dict[str, RiskProfile]) -> "CheckedRegistry":
        settings = replace(self.settings, risk_profiles=risk_profiles)
        return CheckedRegistry(self.store, settings, self.keeps_last_valid, self.last)

    def _is_sound(self, on_disk: Mapping[str, object], profile: Profile) -> bool:
        """Whether all that it names exists, and it takes no bot that another agent lists."""
        if any(_profile_faults(profile, on_disk, self.settings)):
            return False
        others = (
            other if isinstance(other, Profile) else self.last.profiles.get(name)
            for name, other in on_disk.items()
            if name != profile.name
        )
        new_bots = _bots(profile) - _bots(self.last.profiles.get(profile.name))
        return not (new_bots and any(new_bots & _bots(other) for other in others))


def check_references(registry: Registry, settings: Settings) -> None:
    checks = (_agent_faults, _channel_faults, _group_faults)
    if faults := [fault for check in checks for fault in check(registry, settings)]:
        raise ConfigError("\n".join(faults))


def _bots(profile: Profile | None) -> set[str]:
    channels = profile.channels if profile and profile.enabled else ()
    return {channel for channel in channels if channel.startswith("telegram")}


def _unknown(key: str, kind: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    """A fault, by its dotted key, for each name of something that does not exist."""
    for name in names:
        if name not in known:
            yield f"{key}: there is no {kind} '{name}'{suggestion(name, known)}"


def _agent_faults(registry: Registry, settings: Settings) -> Iterator[str]:
    for profile in registry.profiles.values():
        yield from _profile_faults(profile, registry.profiles, settings)


def _profile_faults(profile: Profile, agents: Collection[str], settings: Settings) -> Iterator[str]:
    key, risk = f"agents.{profile.name}", [profile.risk_profile] if profile.risk_profile else []
    yield from _unknown(f"{key}.risk_profile", "risk profile", risk, settings.risk_profiles)
    yield from _unknown(f"{key}.channels", "channel", profile.channels, settings.channels)
    for grant in ("access", "read_memory_from"):
        others = getattr(profile.workspace, grant)
        yield from _unknown(f"{key}.workspace.{grant}", "agent", others, agents)
        if profile.name in others:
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
        elif "/" in name and name.rpartition("/")[0] in settings.channels:
            yield f"{key}: that is the name for the end users of another channel's sender"
        elif kind not in ("http", "telegram"):
            yield f"{key}: a channel's name starts with `http.` or `telegram.`"


def _group_faults(registry: Registry, settings: Settings) -> Iterator[str]:
    for name, group in settings.peer_groups.items():
        key = f"peer_groups.{name}"
        yield from _unknown(f"{key}.channel", "channel", [group.channel], settings.channels)
        yield from _unknown(f"{key}.agents", "agent", group.agents, registry.profiles)
        if group.end_users and not group.channel.startswith("http"):
            yield f"{key}.end_users: only an HTTP sender can name a user; use `access: own`"
        if channel := settings.channels.get(group.channel):
            for listed in ("external_peers", "ignore"):
                senders = [sender for sender in getattr(group, listed) if sender != "*"]
                if group.channel.startswith("http"):
                    yield from _unknown(f"{key}.{listed}", "sender", senders, channel.tokens)
                elif not all(sender.isdecimal() for sender in senders):
                    yield f"{key}.{listed}: Telegram senders are numeric ids, not names"
