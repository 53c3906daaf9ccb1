"""All that one turn may reach. What is not in its scope, a turn has no way to get at."""

import os
import zlib
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from router.access.boundary import Boundary, boundary_of
from router.access.grants import Grants, Permissions
from router.access.sender import ACCESS_ORDER, Sender
from router.agents.profile import Profile, SiblingAccess
from router.agents.registry import Registry
from router.journal.history import History
from router.memory.layer import Layer
from router.memory.view import Memory, layer_folders
from router.routing.tuning import Tuning, tuning_index
from router.search.documents import DocumentFolder
from router.settings import Access, Settings
from router.storage.layout import Layout, agent_docs, agent_routing


class PhaseRules(Protocol):
    """What a phase allows to any agent."""

    @property
    def allowed_ops(self) -> tuple[str, ...]: ...
    @property
    def permissions(self) -> Permissions: ...


class Rights(Struct, frozen=True):
    """The tools, by name, and the paths that a turn has in one phase."""

    tools: tuple[str, ...]
    grants: Grants


class Position(Struct, frozen=True):
    """Where a turn stands in its chain: whom it serves, and the agents on the way to it."""

    sender: Sender
    path: tuple[str, ...]
    max_depth: int

    def refusal(self, registry: Registry, to: str) -> str | None:
        """Why a message from here would not be sent. Asked for each prompt, and at each send."""
        agent, depth = self.path[-1], len(self.path) - 1
        if to in self.path:
            return "that would be a cycle"
        if not registry.permit(agent, to):
            is_disabled = to in registry.profiles and not registry.profiles[to].enabled
            return f"{to} is disabled" if is_disabled else "no topology permits it"
        if not self.sender.may_use(agent, to):
            return "no peer group of this sender has both agents"
        if depth >= self.max_depth:
            return f"a chain goes at most {depth} hops deep (multi_agent.max_hop_depth)"
        return None


class Scope(Struct, frozen=True, kw_only=True):
    """What one agent may see and do for one sender.

    The fields with defaults are the owner's, and stay empty for a sender with no access.
    """

    profile: Profile
    position: Position
    access: Access
    rights: Mapping[str, Rights]
    peers: tuple[Profile, ...]
    known_agents: Collection[str]
    history: History
    identity_file: Path
    memory: Memory
    tuning: Tuning
    documents: tuple[DocumentFolder, ...] = ()
    context_file: Path | None = None
    shared_workspaces: dict[str, SiblingAccess] = {}

    @property
    def agent(self) -> str:
        return self.profile.name


class Scopes:
    """Makes scopes. It opens each layer and folder once, for all the turns that share it."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        phases: Mapping[str, PhaseRules],
        read_only_tools: Collection[str],
        cache_folder: Path,
    ) -> None:
        self._layout = layout
        self._settings = settings
        self._phases = phases
        self._read_only_tools = read_only_tools
        self.rights = cache(self._rights)
        self._boundaries: WeakKeyDictionary[Registry, dict[str, Boundary]] = WeakKeyDictionary()
        self.layer = cache(lambda folder: Layer(layout.root / folder))
        self._documents = cache(self._document_folder)
        self._tunings = cache(lambda a: tuning_index(layout.root / agent_routing(a), cache_folder))

    async def scope_for(
        self,
        registry: Registry,
        agent: str,
        sender: Sender,
        conversation: str,
        parent: Scope | None = None,
    ) -> Scope:
        """The scope of a turn. `parent` is that of the turn which asked for it, if one did.

        Access never widens along a chain. If Ana may only read with the front desk, she may only
        read with billing when the front desk asks it, though she may write to billing directly.
        """
        layout = self._layout
        profile, boundary = registry.enabled_profile(agent), self.boundary(registry, agent)
        access = sender.access_to(agent)
        access = min(access, parent.access if parent else access, key=ACCESS_ORDER.index)
        path = (*(parent.position.path if parent else ()), agent)
        position = Position(sender, path, self._settings.multi_agent.max_hop_depth)
        # What was said under a wider access must not reach a prompt under a narrower one.
        stored_as = conversation if sender.is_owner else f"{conversation} {access}"
        peers = (p for p in registry.reachable(agent) if not position.refusal(registry, p.name))
        await (tunings := self._tunings(agent)).update()
        scope = Scope(
            profile=profile,
            position=position,
            access=access,
            rights=self.rights(boundary, access),
            peers=tuple(peers),
            known_agents=registry.profiles,
            history=History(layout.history(agent, stored_as)),
            identity_file=layout.identity(agent),
            memory=Memory(agent, layer_folders(agent), {}),
            tuning=tunings.view.public,
        )
        if access == "none":
            return scope
        return replace(
            scope,
            memory=self.memory(boundary),
            tuning=tunings.view.private,
            documents=tuple(map(self._documents, self._doc_folders(profile))),
            context_file=layout.context,
            shared_workspaces={sibling.agent: sibling.access for sibling in boundary.siblings},
        )

    def memory(self, boundary: Boundary) -> Memory:
        folders = layer_folders(boundary.agent, boundary.reads_memory_of)
        return Memory(boundary.agent, folders, {n: self.layer(f) for n, f in folders.items()})

    def boundary(self, registry: Registry, agent: str) -> Boundary:
        if agent not in (known := self._boundaries.setdefault(registry, {})):
            profile = registry.profile(agent)
            known[agent] = boundary_of(profile, registry, self._settings, self._layout)
        return known[agent]

    def _rights(self, boundary: Boundary, access: Access) -> dict[str, Rights]:
        """By phase. A tool that does not say that it only reads needs the right to write."""
        rights = {}
        for name, phase in self._phases.items():
            grants = Grants(self._layout, boundary, phase.permissions, access)
            tools = (
                op
                for op in phase.allowed_ops
                if not grants.mode_refusal("read" if op in self._read_only_tools else "write")
            )
            rights[name] = Rights(tuple(tools), grants)
        return rights

    def _doc_folders(self, profile: Profile) -> list[str]:
        """The project's, then the agent's own."""
        folders, own = [*self._settings.docs, *profile.docs], agent_docs(profile.name)
        if os.access(f"{self._layout.root}/{own}", os.F_OK):
            folders.append(own)
        return [os.path.normpath(folder) for folder in folders]

    def _document_folder(self, folder: str) -> DocumentFolder:
        label = Path(folder).name if folder.startswith(("/", "~", "..")) else folder
        kept_in = self._layout.cache / f"docs-{zlib.crc32(os.fsencode(folder)):08x}"
        return DocumentFolder(self._layout.root / os.path.expanduser(folder), label, kept_in)
