"""What an agent can read, write and reach, and why, for `reyn agent show`."""

import os

from router.access.sender import listeners
from router.project import Project
from router.storage.layout import SHARED_MEMORY, agent_memory
from router.text import Json


def rights(project: Project, name: str) -> dict[str, list[Json]]:
    """Each item has `what` and `why`."""
    registry, boundary, root = (
        project.registry.current(),
        project.boundary(name),
        project.layout.root,
    )
    profile = registry.profile(name)
    level = f"level {boundary.level}" + (
        f", from risk profile {profile.risk_profile}" if profile.risk_profile else ""
    )
    reasons = {
        str(root / SHARED_MEMORY): "the shared memory",
        str(root / agent_memory(name)): "its own memory",
        boundary.workspace: "its workspace",
        "/": "unrestricted_filesystem" if profile.workspace.unrestricted_filesystem else level,
        **{s.workspace: f"workspace.access to {s.agent}" for s in boundary.siblings},
        **{str(root / agent_memory(a)): "read_memory_from" for a in boundary.reads_memory_of},
    }
    reasons = {os.path.realpath(path): why for path, why in reasons.items()}
    found: dict[str, dict[str, str]] = {"reads": {}, "writes": {}}
    for phase, granted in project.scopes.rights(boundary, "write").items():
        grants = granted.grants
        for access, prefixes in grants.prefixes.items():
            for prefix, _ in prefixes:
                path = grants.resolve(prefix)
                if not grants.closure(access, path):
                    why = reasons.get(str(path), f"phases/{phase}.md")
                    asks = access == "write" and grants.needs_approval(path)
                    shown = str(path.relative_to(root) if path.is_relative_to(root) else path)
                    found[f"{access}s"].setdefault(
                        shown, f"{why}; asks first, at {level}" if asks else why
                    )
    found["writes"] = found["writes"] or {"nothing": level}
    found["never"] = dict.fromkeys(boundary.forbidden, f"risk profile {profile.risk_profile}")
    found["reaches"] = {
        peer.name: ", ".join(
            f"{t.kind} {t.name}"
            for t in registry.topologies_of(name)
            if peer.name in t.targets(name)
        )
        for peer in registry.reachable(name)
    }
    found["ignores"] = {
        group.channel: f"it is in peer group {key}, but its profile does not list the channel"
        for key, group in project.settings.peer_groups.items()
        if name in group.agents and name not in listeners(registry, group.channel)
    }
    found["answers"] = {
        f"{', '.join(group.external_peers) or 'nobody'} on {group.channel}": (
            f"peer group {key}, access {group.access}"
        )
        for key, group in project.settings.peer_groups.items()
        if name in group.agents and name in listeners(registry, group.channel)
    }
    return {
        kind: [{"what": what, "why": why} for what, why in items.items()]
        for kind, items in found.items()
    }
