"""The registry that a daemon goes on with while some of its files are faulty.

Each sound file applies. A faulty one stays as it last was, less what it can be seen to take away.
"""

from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from router.agents.profile import FaultyProfile, Profile
from router.agents.registry import Registry
from router.agents.topology import DEFAULT_TOPOLOGY, KINDS, Topology
from router.errors import InputError
from router.settings import RiskProfile, Settings


def salvage(
    last: Registry,
    settings: Settings,
    profiles: Mapping[str, Profile | FaultyProfile],
    topologies: Mapping[str, Topology | None],
    is_sound: Callable[[Profile], bool],
) -> Registry:
    """`profiles` and `topologies` are the files on disk, by name; None is an unreadable one."""
    kept: dict[str, Profile] = {}
    for name, new in profiles.items():
        if isinstance(new, Profile) and is_sound(new):
            kept[name] = new
        elif name in last.profiles:
            kept[name] = _narrowed(last.profiles[name], new, settings)
    agents = [_granted_only(kept, profile) for profile in kept.values()]
    declared = [t for t in topologies.values() if t and _is_valid(t, kept)]
    if faulty := topologies.keys() - {topology.name for topology in declared}:
        free = set(next(t.members for t in last.topologies if t.name == DEFAULT_TOPOLOGY))
        for name in sorted(faulty):
            written = topologies[name]
            edges = (e for e in _remaining_edges(last, name, written) if set(e) <= kept.keys())
            # Each is a pipeline of two, so that no gap left by a member joins its neighbours.
            declared += (Topology(name, "pipeline", edge) for edge in edges)
            free -= set(written.members if written else ())
        # Whoever is in no topology gets `_default`'s edges, and a faulty file may be theirs.
        declared += (Topology("", "network", (name,)) for name in kept if name not in free)
    return Registry(agents, declared)


def _narrowed(old: Profile, new: Profile | FaultyProfile, settings: Settings) -> Profile:
    old = replace(old, enabled=old.enabled and new.enabled)
    if isinstance(new, FaultyProfile):
        return old
    was, now = old.workspace, new.workspace
    access = {a: mode for a, mode in was.access.items() if mode in now.access.get(a, "")}
    access |= {a: mode for a, mode in now.access.items() if mode in was.access.get(a, "")}
    workspace = replace(
        was,
        access=access,
        read_memory_from=tuple(a for a in was.read_memory_from if a in now.read_memory_from),
        unrestricted_filesystem=was.unrestricted_filesystem and now.unrestricted_filesystem,
    )
    risks: dict[str | None, RiskProfile] = {None: RiskProfile()}
    risks.update(settings.risk_profiles.items())
    if (risk := risks.get(new.risk_profile)) and risk.within(risks[old.risk_profile]) == risk:
        old = replace(old, risk_profile=new.risk_profile)
    if new.channels and set(new.channels) <= set(old.channels):
        old = replace(old, channels=new.channels)
    lists = {
        key: tuple(item for item in getattr(old, key) if item in getattr(new, key))
        for key in ("docs", "public", "tools", "auto_approve")
    }
    return replace(old, workspace=workspace, **lists)


def _granted_only(agents: Collection[str], profile: Profile) -> Profile:
    """Without its grants on agents that are gone."""
    access = {name: mode for name, mode in profile.workspace.access.items() if name in agents}
    memories = tuple(name for name in profile.workspace.read_memory_from if name in agents)
    workspace = replace(profile.workspace, access=access, read_memory_from=memories)
    return replace(profile, workspace=workspace)


def _is_valid(topology: Topology, agents: Collection[str]) -> bool:
    try:
        topology.check(agents)
    except InputError:
        return False
    return True


def _remaining_edges(last: Registry, name: str, new: Topology | None) -> set[tuple[str, str]]:
    """Of a faulty topology's edges, those that were there before."""
    if new is None:
        return {edge for old in last.declared if old.name == name for edge in old.edges()}
    return {edge for old in last.topologies for edge in old.edges() if _may_have(new, *edge)}


def _may_have(topology: Topology, sender: str, receiver: str) -> bool:
    if sender not in topology.members:
        return False
    return receiver in (topology.targets(sender) if topology.kind in KINDS else topology.members)
