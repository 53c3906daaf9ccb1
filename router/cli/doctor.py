"""The checks of `reyn doctor`. Each message carries its remedy."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from router.agents.store import RegistryStore
from router.config import ModelSpec
from router.daemon.supervisor import channel_faults, unreachable
from router.errors import RouterError, missing_extra
from router.layout import Layout
from router.models import prices
from router.models.gateway import is_direct
from router.phase.declaration import PHASES
from router.project import Project
from router.spend import Charge, Ledger, today

log = logging.getLogger("router")


class Finding(NamedTuple):
    area: str
    status: Literal["ok", "warning", "fault"]
    message: str = ""


def examine(layout: Layout) -> list[Finding]:
    project: Project | None = None

    def open_project() -> Iterable[str]:
        nonlocal project
        project = Project(layout)
        return ()

    findings = _check("topologies", partial(_topologies, layout))
    if findings[-1].status != "fault":
        findings += _check("settings", open_project)
    if project:
        for area, check in _CHECKS.items():
            findings += _check(area, partial(check, project))
    return findings


def _check(area: str, faults: Callable[[], Iterable[str]]) -> list[Finding]:
    """What a check logs is a warning, and what it yields or raises is a fault."""
    found: list[Finding] = []

    def collect(record: logging.LogRecord) -> bool:
        found.append(Finding(area, "warning", record.getMessage()))
        return False

    log.addFilter(collect)
    try:
        for fault in faults():
            found.append(Finding(area, "fault", fault))
    except (RouterError, OSError) as error:
        found += (Finding(area, "fault", line) for line in str(error).split("\n"))
    finally:
        log.removeFilter(collect)
    return list(dict.fromkeys(found)) or [Finding(area, "ok")]


def _topologies(layout: Layout) -> Iterator[str]:
    registry, faults = RegistryStore(layout).inspect()
    for name, profile in registry.profiles.items():
        if (
            not faults
            and not profile.role
            and any(registry.permit(other, name) for other in registry.profiles)
        ):
            log.warning("%s has no role to route by: add one to its profile", name)
    for name, fault in faults.items():
        yield f"{fault}. Mend the file, or run `reyn topology rm {name}`"


def _models(project: Project) -> Iterator[str]:
    ledger = Ledger(project.layout.spend, project.settings.cost)
    for spec in project.models():
        if spec.embedded and (advice := missing_extra(spec.name, "local")):
            yield advice
        ledger.check(Charge(today(), "", spec.name, 1, 0, prices.own_price(spec)))


def _keys(project: Project) -> Iterator[str]:
    for spec in project.models():
        if missing := [name for name in _variables(spec) if not project.secrets.get(name)]:
            yield f"{spec.name} needs {' and '.join(missing)}: set it in the environment or .env"


def _variables(spec: ModelSpec) -> list[str]:
    if spec.api_key_env or spec.embedded or spec.api_base:
        return [spec.api_key_env] if spec.api_key_env else []
    if is_direct(spec):
        return ["OPENAI_API_KEY"]
    from router.models.via_litellm import import_litellm

    return list(import_litellm().validate_environment(spec.name)["missing_keys"])


def _permissions(project: Project) -> Iterator[str]:
    layout = project.layout
    if layout.env.exists() and layout.env.stat().st_mode & 0o077:
        log.warning("others can read your keys: chmod 600 %s", layout.env)
    if not (layout.state / ".gitignore").exists():
        log.warning("git can see private state: `reyn chat` writes %s", layout.state / ".gitignore")
    for name in project.registry().profiles:
        if not project.boundary(name).jailed:
            log.warning(
                "%s can reach files outside its workspace; see `reyn agent show %s`", name, name
            )
    for name, group in project.settings.peer_groups.items():
        if "*" in group.external_peers and group.access != "none":
            log.warning(
                "peer_groups.%s gives anyone %s access: list the senders", name, group.access
            )
    if not os.access(layout.state, os.W_OK):
        yield f"{layout.state} cannot be written: run as its owner, or change its mode"


def _memory(project: Project) -> Iterable[str]:
    """Reading a layer warns of each unreadable entry, and mends its index."""
    memories = map(project.memory, project.registry().profiles)
    for layer in dict.fromkeys(layer for memory in memories for layer in memory.layers.values()):
        if bad := set(layer.slugs()) - {entry.slug for entry in layer.entries()}:
            yield f"{layer.folder}/{min(bad)}.md is unreadable: `reyn memory edit` it"


def _prompts(project: Project) -> Iterable[str]:
    for name, profile in project.registry().profiles.items():
        if profile.enabled:
            for phase in PHASES:
                project.session(name, "doctor").preview("Hello", phase)
    return ()


def _channels(project: Project) -> Iterator[str]:
    for warning in unreachable(project):
        log.warning("%s", warning)
    for name, channel in project.settings.channels.items():
        if name.startswith("http") and channel.host not in ("127.0.0.1", "::1", "localhost"):
            log.warning("%s listens on %s without TLS: put it behind a proxy", name, channel.host)
    return channel_faults(project)


_CHECKS: dict[str, Callable[[Project], Iterable[str]]] = {
    "models": _models,
    "keys": _keys,
    "permissions": _permissions,
    "memory": _memory,
    "prompts": _prompts,
    "channels": _channels,
}
