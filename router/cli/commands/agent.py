"""`reyn agent`."""

import asyncio
import os
from typing import Annotated

from msgspec.structs import asdict

from router.access.sender import listeners
from router.cli import output
from router.cli.commands.topology import show_changes
from router.cli.hosting import host_tools
from router.cli.options import AsJson, ModelName, ProjectDir, Yes, confirm, new_group, value
from router.cli.survey import asks_first
from router.errors import ConfigError, InputError, log
from router.project import Project
from router.scaffold import existing_project, open_store
from router.settings import load_settings
from router.storage.layout import SHARED_MEMORY, agent_memory
from router.toolbox.base import ToolSet

Role = Annotated[str, value("VALUE", "What it does. Peers route by the first line.")]

app = new_group()


@app.command("list")
def list_agents(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """List the agents."""
    profiles = open_store(project).current().profiles.values()
    rows = [
        (p.name + ("" if p.enabled else " (disabled)"), p.model or "-", output.excerpt(p.summary))
        for p in profiles
    ]
    output.show(as_json, list(map(asdict, profiles)), output.table(("NAME", "MODEL", "ROLE"), rows))


@app.command()
def new(name: str, role: Role = "", model: ModelName = None, project: ProjectDir = None) -> None:
    """Create an agent."""
    if model:
        load_settings(existing_project(project)).choose_model(model, "--model")
    open_store(project).add_agent(name, role, model)
    output.say(f"Created agent {name}.")


@app.command()
def show(name: str, as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Show an agent. Lists what it can read, write, reach and call, and why."""
    host_tools()
    opened = Project(existing_project(project))
    registry = opened.registry.current()
    profile, sends_to = registry.profile(name), [peer.name for peer in registry.reachable(name)]
    model = opened.settings.choose_model(profile.model).name
    head = f"{name}{'' if profile.enabled else ' (disabled)'}, on {model}\n{profile.role}".strip()
    data, rows = asdict(profile) | {"sends_to": sends_to}, []
    for kind, items in (rights(opened, name) | {"calls": calls(opened, name)}).items():
        data[kind] = [{"what": what, "why": why} for what, why in items.items()]
        rows += [(kind, what, why) for what, why in items.items()]
    output.show(as_json, data, f"{head}\n\n{output.table(('RIGHT', 'WHAT', 'WHY'), rows)}")


@app.command("rm")
def remove(name: str, yes: Yes = False, project: ProjectDir = None) -> None:
    """Remove an agent. It leaves every topology, and its data is archived."""
    store, groups = open_store(project), load_settings(existing_project(project)).peer_groups
    before = store.current()
    if named := [f"peer_groups.{key}.agents" for key in groups if name in groups[key].agents]:
        raise InputError(f"first take {name} out of {', '.join(named)} in the settings")
    show_changes(before, before.without(name))
    confirm(f"Remove {name}?", yes)
    output.say(f"Removed agent {name}. Its data is in {store.remove_agent(name)}")


def calls(project: Project, name: str) -> dict[str, str]:
    """Each tool that an agent can call, and whether it asks first."""
    profile = project.registry.current().profile(name)
    level = f"level {project.boundary(name).level}"

    async def find() -> ToolSet:
        async with project:
            return await project.tools(name)

    try:
        tools = asyncio.run(find())
    except ConfigError as error:
        log.warning("%s", project.secrets.redact(str(error)))
        return dict.fromkeys(profile.tools, "its tools cannot be loaded; see `reyn doctor`")
    found = {}
    for spec in tools.values():
        if spec.read_only:
            found[spec.name] = "read-only"
        elif asks_first(project, profile, spec):
            found[spec.name] = f"has effects; asks first, at {level}"
        else:
            reason = level if level == "level full" else "auto_approve"
            found[spec.name] = f"has effects; never asks, because of {reason}"
    return found


def rights(project: Project, name: str) -> dict[str, dict[str, str]]:
    """What an agent can read, write and reach: under each kind of right, each thing and why."""
    registry, boundary = project.registry.current(), project.boundary(name)
    profile, root, level = registry.profile(name), project.layout.root, f"level {boundary.level}"
    if profile.risk_profile:
        level += f", from risk profile {profile.risk_profile}"
    reasons = {
        str(root / SHARED_MEMORY): "the shared memory",
        str(root / agent_memory(name)): "its own memory",
        boundary.workspace: "its workspace",
        "/": "unrestricted_filesystem" if profile.workspace.unrestricted_filesystem else level,
        **{s.workspace: f"workspace.access to {s.agent}" for s in boundary.siblings},
        **{str(root / agent_memory(a)): "read_memory_from" for a in boundary.reads_memory_of},
    }
    reasons = {os.path.realpath(path): why for path, why in reasons.items()}
    kinds = ("reads", "writes", "never", "reaches", "ignores", "answers")
    found: dict[str, dict[str, str]] = {kind: {} for kind in kinds}
    for phase, granted in project.scopes.rights(boundary, "write").items():
        grants = granted.grants
        paths = ((a, grants.resolve(p)) for a, listed in grants.prefixes.items() for p, _ in listed)
        for access, path in paths:
            if not grants.closure(access, path):
                why = reasons.get(str(path), f"phases/{phase}.md")
                if access == "write" and grants.needs_approval(path):
                    why += f"; asks first, at {level}"
                shown = str(path.relative_to(root) if path.is_relative_to(root) else path)
                found[f"{access}s"].setdefault(shown, why)
    found["writes"] = found["writes"] or {"nothing": level}
    found["never"] = dict.fromkeys(boundary.forbidden, f"risk profile {profile.risk_profile}")
    for peer in registry.reachable(name):
        through = (t for t in registry.topologies_of(name) if peer.name in t.targets(name))
        found["reaches"][peer.name] = ", ".join(f"{t.kind} {t.name}" for t in through)
    for key, group in project.settings.peer_groups.items():
        if name in group.agents and name in listeners(registry, group.channel):
            senders = f"{', '.join(group.external_peers) or 'nobody'} on {group.channel}"
            found["answers"][senders] = f"peer group {key}, access {group.access}"
        elif name in group.agents:
            why = f"it is in peer group {key}, but its profile does not list the channel"
            found["ignores"][group.channel] = why
    return found
