"""What a refused reload still does: it takes away what the new files do, and grants nothing."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from router.access.sender import ACCESS_ORDER
from router.errors import ConfigError
from router.project import Project
from router.settings import LEVELS, ChannelSettings, PeerGroup, RiskProfile, overlay
from router.storage import documents
from router.storage.layout import SETTINGS_FILES, Layout
from router.text import Json
from router.toolbox.base import matches

T = TypeVar("T")

_SECTIONS = ("channels", "peer_groups", "risk_profiles")
_TOP_LEVEL_KEY = re.compile(r"^(?=\w)", re.MULTILINE)


def revoke(project: Project) -> Project:
    """`project`, less the tokens, channels and rights that its files no longer give."""
    old, secrets = project.settings, project.secrets
    before = {variable: secrets.get(variable) for variable in old.key_variables}
    with suppress(ConfigError):  # An unreadable `.env` gives no token.
        secrets.reload()
    seen = _legible_sections(project.layout)
    channels, groups, risks = {}, {}, dict(old.risk_profiles)
    for name, channel in old.channels.items():
        unchanged = {"tokens": channel.tokens, "token_env": channel.token_env}
        new = seen["channels"].get(name) if "channels" in seen else unchanged
        if kept := _channel(channel, _mapping(new), before, project):
            channels[name] = kept
    for name, group in old.peer_groups.items():
        if group.channel not in channels:
            continue
        if "peer_groups" not in seen:
            groups[name] = group
        elif (new := _mapping(seen["peer_groups"].get(name))).get("channel") == group.channel:
            groups[name] = _group(group, new)
    if "risk_profiles" in seen:
        risks = _risk_profiles(risks, seen["risk_profiles"])
    return project.under(replace(old, channels=channels, peer_groups=groups, risk_profiles=risks))


def _legible_sections(layout: Layout) -> dict[str, Json]:
    """The sections that grant access, unvalidated. One that cannot be read is left out."""
    merged: Json = {}
    broken: list[str] = []
    for path in (layout.root / name for name in SETTINGS_FILES):
        text = ""
        try:
            text = documents.read_optional(path)
            merged = overlay(merged, documents.parse_yaml(text, path))
        except ConfigError:
            broken.append("")
            for part in _TOP_LEVEL_KEY.split(text):
                try:
                    merged = overlay(merged, documents.parse_yaml(part, path))
                except ConfigError:
                    broken.append(part)
    legible = (name for name in _SECTIONS if not any(f"{name}:" in part for part in broken))
    return {name: _mapping(merged.get(name)) for name in legible if name in merged or not broken}


def _channel(
    old: ChannelSettings, new: Json, before: dict[str, str], project: Project
) -> ChannelSettings | None:
    """With the tokens that are as they were, and still one sender's alone. None if it is gone."""
    secret = project.secrets.get

    def is_unchanged(variable: str, now: object) -> bool:
        return before[variable] == secret(variable) == secret(str(now))

    if not new or (old.token_env and not is_unchanged(old.token_env, new.get("token_env"))):
        return None
    named = _mapping(new.get("tokens"))
    holders = Counter(secret(str(variable)) for variable in named.values())
    tokens = {
        sender: variable
        for sender, variable in old.tokens.items()
        if is_unchanged(variable, named.get(sender)) and holders[before[variable]] == 1
    }
    return replace(old, tokens=tokens)


def _group(old: PeerGroup, new: Json) -> PeerGroup:
    peers = _names(new.get("external_peers"))
    if "*" in peers:
        peers = old.external_peers
    elif "*" not in old.external_peers:
        peers = tuple(peer for peer in peers if peer in old.external_peers)
    return replace(
        old,
        agents=tuple(agent for agent in old.agents if agent in _names(new.get("agents"))),
        external_peers=peers,
        ignore=tuple(dict.fromkeys(old.ignore + _names(new.get("ignore")))),
        access=min(old.access, _one_of(ACCESS_ORDER, new.get("access")), key=ACCESS_ORDER.index),
        tools=_common_tools(old.tools, _names(new.get("tools"))),
        approves=old.approves and _is_true(new.get("approves")),
        end_users=old.end_users and _is_true(new.get("end_users")),
    )


def _common_tools(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    """The entries of each list that the other covers: `git.*` and `git.log` leave `git.log`."""

    def covered(names: tuple[str, ...], by: tuple[str, ...]) -> list[str]:
        # `a?` matches the text `a*`, but not every tool that `a*` names.
        with_stars_only = [pattern for pattern in by if not {"?", "["} & set(pattern)]
        return [name for name in names if name in by or matches(name, with_stars_only)]

    return tuple(dict.fromkeys(covered(old, new) + covered(new, old)))


def _risk_profiles(old: dict[str, RiskProfile], new: Json) -> dict[str, RiskProfile]:
    """A new one is held within all the others, so that an agent gains nothing by moving to it."""
    risks = {}
    for name in old | new:
        fields = _mapping(new.get(name))
        level = _one_of(LEVELS, fields.get("level") or RiskProfile().level)
        risk = RiskProfile(level, _names(fields.get("forbidden_paths")))
        for limit in [old[name]] if name in old else [RiskProfile(), *old.values()]:
            risk = risk.within(limit)
        risks[name] = risk
    return risks


def _one_of(narrowest_first: tuple[T, ...], value: object) -> T:
    return next((known for known in narrowest_first if known == value), narrowest_first[0])


def _is_true(value: object) -> bool:
    """As valid settings would read it. YAML's scalars come as text."""
    try:
        return msgspec.convert(value, bool, strict=False)
    except msgspec.ValidationError:
        return False


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _names(value: object) -> tuple[str, ...]:
    return tuple(str(item) for item in (value if isinstance(value, list) else [value]) if item)
