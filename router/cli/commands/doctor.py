"""`reyn doctor`. Each message carries its remedy."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal

from msgspec import Struct

from router.agents.store import RegistryStore
from router.cli import output
from router.cli.commands.doctor_prompts import check_prompts
from router.cli.commands.doctor_tools import SurveyedTools, check_approvals
from router.cli.hosting import host_tools
from router.cli.options import AsJson, ProjectDir
from router.daemon.supervisor import channel_faults, unreachable
from router.errors import RouterError, log, missing_extra
from router.models import prices
from router.models.probe import is_small_unawares
from router.models.spend import Charge, Ledger, today
from router.models.via_litellm import import_litellm
from router.project import Project
from router.scaffold import existing_project
from router.settings import ModelSettings, ModelSpec
from router.storage.layout import DEFAULT_AGENT, Layout


class Finding(Struct, frozen=True):
    """One line of the report."""

    area: str
    status: Literal["ok", "warning", "fault"]
    message: str = ""


def run(as_json: AsJson = False, project: ProjectDir = None) -> None:
    host_tools()
    findings = examine(existing_project(project))
    output.show(as_json, findings, "\n".join(map(_line, findings)))
    if any(finding.status == "fault" for finding in findings):
        sys.exit(1)


def _line(finding: Finding) -> str:
    head = f"{finding.status:8}{finding.area:12}"
    return (head + finding.message.replace("\n", "\n" + " " * len(head))).rstrip()


def examine(layout: Layout) -> list[Finding]:
    project: Project | None = None
    tools = SurveyedTools()

    def open_project() -> Iterable[str]:
        nonlocal project
        project = Project(layout, wrap_tools=lambda own: tools)
        return ()

    findings = _check("topologies", partial(_topologies, layout))
    if findings[-1].status != "fault":
        findings += _check("settings", open_project)
    if project:
        checks: dict[str, Callable[[Project], Iterable[str]]] = {
            "models": _models,
            "keys": _keys,
            "permissions": _permissions,
            "memory": _memory,
            "tools": tools.check,
            "approvals": check_approvals,
            "prompts": check_prompts,
            "channels": _channels,
        }
        for area, check in checks.items():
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
        # The agent that `reyn init` makes takes whatever no other does, so it needs no role.
        lacks_role = not (faults or profile.role or name == DEFAULT_AGENT)
        if lacks_role and any(registry.permit(other, name) for other in registry.profiles):
            log.warning("%s has no role to route by: add one to its profile", name)
    for name, fault in faults.items():
        yield f"{fault}. Mend the file, or run `reyn topology rm {name}`"


def _models(project: Project) -> Iterator[str]:
    ledger = Ledger(project.layout.spend, project.settings.cost)
    for spec in project.models():
        if spec.runs_locally and (advice := missing_extra(spec.name, "local")):
            yield advice
        _warn_if_small(project, spec)
        ledger.check(Charge(today(), "", spec.name, 1, 0, spec.price))
        if not (spec.api_base or spec.runs_locally):
            retires = prices.listing(spec.name).deprecation_date
            if retires and str(retires) <= today():
                yield f"{spec.name} was retired on {retires}: name a current model"
            elif retires:
                log.warning("%s retires on %s: name another model by then", spec.name, retires)


def _warn_if_small(project: Project, spec: ModelSpec) -> None:
    settings = project.settings
    key, entry = spec.name, None
    for name, other in settings.models.items():
        named = other.model if isinstance(other, ModelSettings) else other
        if named == spec.name and settings.choose_model(name) == spec:
            key, entry = name, other
    if isinstance(entry, ModelSettings):
        if entry.small is not None:
            return
        advice = f"add `small: true` to models.{key}"
    else:
        advice = f'set `models: {{"{key}": {{model: "{spec.name}", small: true}}}}`'
    if is_small_unawares(spec, project.secrets):
        log.warning("%s is a small model, its server says: %s in reyn.yaml", spec.name, advice)


def _keys(project: Project) -> Iterator[str]:
    for spec in project.models():
        if missing := [name for name in _variables(spec) if not project.secrets.get(name)]:
            yield f"{spec.name} needs {' and '.join(missing)}: set it in the environment or .env"


def _variables(spec: ModelSpec) -> list[str]:
    if spec.api_key_env or spec.runs_locally or spec.api_base:
        return [spec.api_key_env] if spec.api_key_env else []
    if spec.adapter == "direct":
        return ["OPENAI_API_KEY"]
    return list(import_litellm().validate_environment(spec.name)["missing_keys"])


def _permissions(project: Project) -> Iterator[str]:
    layout = project.layout
    if layout.env.exists() and layout.env.stat().st_mode & 0o077:
        log.warning("others can read your keys: chmod 600 %s", layout.env)
    if layout.state.exists() and not (layout.state / ".gitignore").exists():
        log.warning("git can see private state: `reyn chat` writes %s", layout.state / ".gitignore")
    for name in project.registry.current().profiles:
        if not project.boundary(name).jailed:
            advice = f"see `reyn agent show {name}`"
            log.warning("%s can reach files outside its workspace; %s", name, advice)
    for name, group in project.settings.peer_groups.items():
        if "*" in group.external_peers and group.access in ("read", "write"):
            advice = "list the senders"
            log.warning("peer_groups.%s gives anyone %s access: %s", name, group.access, advice)
    writers = (g for g in project.settings.peer_groups.values() if g.access == "write")
    senders = {(g.channel, peer) for g in writers for peer in {*g.external_peers} - {*g.ignore}}
    for channel, count in Counter(channel for channel, _ in senders).items():
        if count > 1:
            shared = "so each is shown what the others saved; `access: own` keeps them apart"
            log.warning("%d senders on %s share `write` access, %s", count, channel, shared)
    folder = layout.state if layout.state.exists() else layout.root
    if not os.access(folder, os.W_OK):
        yield f"{folder} cannot be written: run as its owner, or change its mode"


def _memory(project: Project) -> Iterable[str]:
    """Reading a layer warns of each unreadable entry, and mends its index."""
    memories = map(project.memory, project.registry.current().profiles)
    for layer in dict.fromkeys(layer for memory in memories for layer in memory.layers.values()):
        readable = {entry.slug for entry in layer.read()}
        if bad := set(layer.slugs()) - readable:
            yield f"{layer.folder}/{min(bad)}.md is unreadable: `reyn memory edit` it"


def _channels(project: Project) -> Iterator[str]:
    for warning in unreachable(project):
        log.warning("%s", warning)
    for name, channel in project.settings.channels.items():
        if name.startswith("http") and channel.host not in ("127.0.0.1", "::1", "localhost"):
            log.warning("%s listens on %s without TLS: put it behind a proxy", name, channel.host)
    return channel_faults(project)
