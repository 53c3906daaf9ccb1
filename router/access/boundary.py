"""What the settings and the profiles together grant an agent."""

import os

from msgspec import Struct

from router.agents.profile import Profile, SiblingAccess
from router.agents.registry import Registry
from router.settings import Level, RiskProfile, Settings
from router.storage.layout import Layout


class Sibling(Struct, frozen=True):
    """Another agent's workspace, and the access that is granted to it."""

    agent: str
    access: SiblingAccess
    workspace: str


class Boundary(Struct, frozen=True, kw_only=True):
    """All that the settings grant one agent, whoever writes to it. Its paths are absolute.

    `own_folders` hold the documents and workspaces that are open to it, and `others_folders` those
    that other agents' profiles name.
    """

    agent: str
    level: Level
    jailed: bool
    workspace: str
    siblings: tuple[Sibling, ...]
    reads_memory_of: tuple[str, ...]
    forbidden: tuple[str, ...]
    own_folders: tuple[str, ...]
    others_folders: tuple[str, ...]


def boundary_of(agent: str, registry: Registry, settings: Settings, layout: Layout) -> Boundary:
    profile, everyone = registry.profile(agent), registry.profiles

    def located(path: str) -> str:
        return str(layout.root / os.path.expanduser(path))

    def workspace(of: Profile) -> str:
        moved = None if layout.confined else of.workspace.path
        return located(moved) if moved else str(layout.workspace(of.name))

    risk = settings.risk_profiles[profile.risk_profile] if profile.risk_profile else RiskProfile()
    granted = sorted(pair for pair in profile.workspace.access.items() if pair[0] in everyone)
    readable = [profile, *(everyone[name] for name, mode in granted if "read" in mode)]
    own = [*settings.docs, *profile.docs, *(p.workspace.path for p in readable)]
    others = [f for p in everyone.values() if p is not profile for f in (*p.docs, p.workspace.path)]
    return Boundary(
        agent=profile.name,
        level=risk.level,
        jailed=risk.level != "full" and not profile.workspace.unrestricted_filesystem,
        workspace=workspace(profile),
        siblings=tuple(Sibling(a, mode, workspace(everyone[a])) for a, mode in granted),
        reads_memory_of=tuple(sorted(set(profile.workspace.read_memory_from))),
        forbidden=tuple(map(located, risk.forbidden_paths)),
        own_folders=tuple(map(located, filter(None, own))),
        others_folders=tuple(map(located, filter(None, others))),
    )
