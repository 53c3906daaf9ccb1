"""The registry on disk: read as it changes, and edited under a lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from operator import is_not
from pathlib import Path

import msgspec

from router.agents import check_name
from router.agents.profile import FaultyProfile, Profile, profile_or_fault, profile_text
from router.agents.registry import Registry
from router.agents.topology import DEFAULT_TOPOLOGY, Topology, load_topology
from router.errors import ConfigError, InputError, log, suggestion
from router.storage import documents, files, locks
from router.storage.folder_index import FolderIndex
from router.storage.layout import PROFILE, Layout

# The registry is consulted several times a turn, so scanning it each time soon dominates.
_LARGE = 8


class RegistryStore:
    """A project's profiles and topologies, as files."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._profiles = FolderIndex(
            layout.agents, _profile_files, profile_or_fault, len, large_from=_LARGE
        )
        self._topologies = FolderIndex(
            layout.topologies, _topology_files, _topology_or_fault, len, large_from=_LARGE
        )
        self._sources: tuple[object, ...] = (None, None)
        self._inspected: tuple[Registry, dict[str, str]]

    def current(self) -> Registry:
        """An invalid topology stops everything, or its members would gain `_default`'s edges."""
        registry, faults = self.inspect()
        if faults:
            name, fault = min(faults.items())
            raise ConfigError(f"{fault}. Mend the file, or run `reyn topology rm {name}`")
        return registry

    def inspect(self) -> tuple[Registry, dict[str, str]]:
        """The valid part, for display only, and the fault of each invalid topology by name."""
        self._refresh()
        sources = self._profiles.items, self._topologies.items
        if any(map(is_not, sources, self._sources)):
            self._inspected, self._sources = self._assemble(), sources
        return self._inspected

    def as_last_read(self) -> tuple[dict[str, Profile | FaultyProfile], dict[str, Topology | None]]:
        """Each file by its name, unchecked against the others. None is an unreadable topology."""
        profiles = {file.partition("/")[0]: item for file, item in self._profiles.items.items()}
        topologies = {
            os.path.splitext(file)[0]: None if isinstance(item, str) else item
            for file, item in self._topologies.items.items()
        }
        return profiles, topologies

    def topology(self, name: str) -> Topology:
        registry, faults = self.inspect()
        if name in faults:
            raise ConfigError(faults[name])
        if name == DEFAULT_TOPOLOGY:
            registry = self.current()
        by_name = {topology.name: topology for topology in registry.topologies}
        if name not in by_name:
            raise InputError(f"there is no topology '{name}'{suggestion(name, by_name)}")
        return by_name[name]

    def add_agent(self, name: str, role: str = "", model: str | None = None) -> None:
        check_name(name)
        with self._editing():
            if name in self.current().profiles:
                raise InputError(f"agent '{name}' already exists")
            home = self._layout.home(name)
            if home.is_dir() and set(os.listdir(home)) - {self._layout.identity(name).name}:
                log.warning("an earlier %s left data; it is now in %s", name, self._archive(name))
            profile = Profile(name, role, _timestamp(), model)
            _write(home / PROFILE, documents.dump_yaml(msgspec.to_builtins(profile)))

    def remove_agent(self, name: str) -> Path:
        """Run the cascade, and return where the agent's data is archived."""
        with self._editing():
            before = self.current()
            after = before.without(name)
            # First, so that a crash leaves invalid topologies rather than an agent in `_default`.
            archive = self._archive(name)
            for topology in before.declared:
                if name in topology.members:
                    self._rewrite(topology.name, topology.without(name))
            for other in after.profiles:
                _drop_grants(self._layout.home(other) / PROFILE, name)
        return archive

    def add_topology(
        self, name: str, kind: str, members: list[str], leader: str | None = None
    ) -> Topology:
        topology = Topology(name, kind.lower(), tuple(members), leader, _timestamp())
        with self._editing():
            registry = self.current()
            topology.check(registry.profiles)
            if any(other.name == name for other in registry.declared):
                raise InputError(f"topology '{name}' already exists")
            data = {**msgspec.to_builtins(topology), "members": members}
            _write(self._layout.topologies / f"{name}.yaml", documents.dump_yaml(data))
        return topology

    def remove_topology(self, name: str) -> None:
        with self._editing():
            if name not in self.inspect()[1]:
                self.declared(name)
            self._rewrite(name, None)

    def add_member(self, name: str, agent: str) -> Topology:
        with self._editing():
            registry, topology = self.current(), self.declared(name)
            if registry.profile(agent).name in topology.members:
                raise InputError(f"{agent} is already in {name}")
            members = (*topology.members, agent)
            self._rewrite(name, msgspec.structs.replace(topology, members=members))
        return self.topology(name)

    def remove_member(self, name: str, agent: str) -> Topology:
        with self._editing():
            self.current()
            topology = self.declared(name)
            if agent not in topology.members:
                raise InputError(f"{agent} is not in {name}")
            if (remaining := topology.without(agent)) is None:
                reason = "leads" if agent == topology.leader else "is the last member of"
                raise InputError(f"{agent} {reason} {name}; use `reyn topology rm {name}`")
            self._rewrite(name, remaining)
        return remaining

    def declared(self, name: str) -> Topology:
        if name == DEFAULT_TOPOLOGY:
            raise InputError(f"{name} is computed from the other topologies, and cannot be edited")
        return self.topology(name)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with locks.locked_blocking(self._layout.state / ".registry.lock"):
            self._refresh(rescan=True)
            yield
            self._refresh(rescan=True)

    def _refresh(self, *, rescan: bool = False) -> None:
        self._profiles.refresh(rescan=rescan)
        self._topologies.refresh(rescan=rescan)

    def _assemble(self) -> tuple[Registry, dict[str, str]]:
        valid: dict[str, Topology] = {}
        faults: dict[str, str] = {}
        profiles: dict[str, Profile] = {}
        for name, profile in sorted(self.as_last_read()[0].items()):
            if isinstance(profile, FaultyProfile):
                raise ConfigError(profile.fault)
            profiles[name] = profile
        for file, item in sorted(self._topologies.items.items(), key=lambda pair: pair[0]):
            path = self._layout.topologies / file
            if isinstance(item, str):
                faults[path.stem] = item
                continue
            try:
                if item.name in valid:
                    raise InputError("another file has the same name")
                item.check(profiles)
                valid[item.name] = item
            except InputError as error:
                faults[path.stem] = f"{path}: {error}"
        return Registry(profiles.values(), valid.values()), faults

    def _rewrite(self, name: str, topology: Topology | None) -> None:
        file = max(file for file in self._topologies.items if Path(file).stem == name)
        path = self._layout.topologies / file
        if topology is None:
            path.unlink()
        else:
            _write(path, documents.with_value(documents.read(path), "members", [*topology.members]))

    def _archive(self, name: str) -> Path:
        files.make_folder(self._layout.archive)
        target = self._layout.archive / f"{name}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
        return self._layout.home(name).rename(target)


def _profile_files(folder: Path) -> list[str]:
    return [f"{name}/{PROFILE}" for name in os.listdir(folder) if name[0] != "."]


def _topology_files(folder: Path) -> list[str]:
    return [n for n in os.listdir(folder) if n.lower().endswith((".yaml", ".yml")) and n[0] != "."]


def _topology_or_fault(path: Path) -> Topology | str:
    try:
        return load_topology(path)
    except ConfigError as error:
        return str(error)


def _drop_grants(path: Path, removed: str) -> None:
    text = profile_text(path)
    workspace = documents.parse_yaml(text, path).get("workspace") if removed in text else None
    if not isinstance(workspace, dict):
        return
    kept = dict(workspace)
    if isinstance(access := kept.get("access"), dict):
        kept["access"] = {agent: level for agent, level in access.items() if agent != removed}
    if isinstance(sources := kept.get("read_memory_from"), list):
        kept["read_memory_from"] = [agent for agent in sources if agent != removed]
    if kept != workspace:
        _write(path, documents.with_value(text, "workspace", kept))


def _write(path: Path, text: str) -> None:
    files.replace(path, text, private=False)


def _timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
