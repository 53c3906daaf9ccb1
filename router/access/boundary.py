"""What the settings and the profiles together grant an agent."""

import os
from weakref import WeakKeyDictionary

from msgspec import Struct

from router.agents.profile import Profile, SiblingAccess
from router.agents.registry import Registry
from router.settings import Level, RiskProfile, Settings
from router.storage.layout import Layout, agent_docs


class Sibling(Struct, frozen=True):
    """Another agent's workspace, and the access that is granted to it."""

    agent: str
    access: SiblingAccess
    workspace: str


class Boundary(Struct, frozen=True, kw_only=True):
    """All that the settings grant one agent, whoever writes to it. Its paths are absolute.

    `own_folders` hold the documents and workspaces that are open to it, and `agents_folders` those
    that belong to any one agent.
    """

    agent: str
    level: Level
    jailed: bool
    workspace: str
    siblings: tuple[Sibling, ...]
    reads_memory_of: tuple[str, ...]
    forbidden: tuple[str, ...]
    own_folders: tuple[str, ...]
    agents_folders: tuple[str, ...]


# Found once for all the agents of a registry, of which there may be thousands.
_agents_folders: WeakKeyDictionary[Registry, tuple[str, ...]] = WeakKeyDictionary()


def boundary_of(agent: str, registry: Registry, settings: Settings, layout: Layout) -> Boundary:
    profile, everyone = registry.profile(agent), registry.profiles

    def located(path: str) -> str:
        return str(layout.root / os.path.expanduser(path))

    def declared(of: Profile) -> str:
        return located(of.workspace.path) if of.workspace.path else str(layout.workspace(of.name))

    def workspace(of: Profile) -> str:
        return str(layout.workspace(of.name)) if layout.confined else declared(of)

    risk = settings.risk_profiles[profile.risk_profile] if profile.risk_profile else RiskProfile()
    granted = sorted(pair for pair in profile.workspace.access.items() if pair[0] in everyone)
    readable = [profile, *(everyone[name] for name, mode in granted if "read" in mode)]
    own = [*settings.docs, *profile.docs, agent_docs(agent), *map(declared, readable)]
    own += [*settings.public, *profile.public]
    if registry not in _agents_folders:
        folders = (f for p in everyone.values() for f in (*p.docs, declared(p)))
        _agents_folders[registry] = tuple(map(located, folders))
    return Boundary(
        agent=profile.name,
        level=risk.level,
        jailed=risk.level != "full" and not profile.workspace.unrestricted_filesystem,
        workspace=workspace(profile),
        siblings=tuple(Sibling(a, mode, workspace(everyone[a])) for a, mode in granted),
        reads_memory_of=tuple(sorted(set(profile.workspace.read_memory_from))),
        forbidden=tuple(map(located, risk.forbidden_paths)),
        own_folders=tuple(map(located, own)),
        agents_folders=_agents_folders[registry],
    )
