"""All that one turn may reach. What is not in its scope, a turn has no way to get at."""

import os
import zlib
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from router.access.boundary import Boundary, boundary_of
from router.access.grants import Grants, Mode, Permissions
from router.access.sender import ACCESS_ORDER, Sender
from router.agents.profile import Profile, SiblingAccess
from router.agents.registry import Registry
from router.errors import InputError
from router.journal.history import History
from router.memory.layer import Layer
from router.memory.view import Memory, layer_folders
from router.routing.tuning import Tuning, tuning_index
from router.search.documents import DocumentFolder
from router.settings import Access, Settings
from router.storage.layout import CONTEXT, Layout, agent_docs, agent_routing
from router.toolbox.base import NO_TOOLS, Context, Toolbox, ToolSet

Allowances = Mapping[str, tuple[Permissions, Mapping[str, Mode | None]]]

# So many people's layers and grants stay open, for their next turn.
OPEN_PEOPLE = 2000


class Rights(Struct, frozen=True):
    """The ops, by name, and the paths that a turn has in one phase."""

    ops: tuple[str, ...]
    grants: Grants


class Scope(Struct, frozen=True, kw_only=True, dict=True):
    """What one agent may see and do for one sender.

    `path` lists the agents of its chain down to this one. `tools` are those of the `toolbox` that
    both the agent and the sender have. `values` are what an application gave with the message. An
    agent that was sent it because it keeps the conversation `hands_back_to` the one before it.
    """

    profile: Profile
    sender: Sender
    conversation: str
    path: tuple[str, ...]
    max_depth: int
    access: Access
    rights: Mapping[str, Rights]
    registry: Registry
    history: History
    identity_file: Path
    memory: Memory
    tuning: Tuning
    toolbox: Toolbox
    tools: ToolSet
    documents: tuple[DocumentFolder, ...]
    context_file: Path | None
    values: Mapping[str, Any] = {}
    shared_workspaces: dict[str, SiblingAccess] = {}
    hands_back_to: str = ""

    @property
    def agent(self) -> str:
        return self.profile.name

    @property
    def caller(self) -> Context:
        """Who a tool is called for."""
        sender = self.sender
        name = sender.conversation_name(self.conversation)
        return Context(sender.user, self.agent, name, sender.channel, self.values)

    @cached_property
    def peers(self) -> tuple[Profile, ...]:
        """The agents that a send would reach."""
        reachable = self.registry.reachable(self.agent)
        back = [self.registry.profiles[self.hands_back_to]] if self.hands_back_to else []
        return (*(peer for peer in reachable if not self.refusal(self.registry, peer.name)), *back)

    def refusal(self, registry: Registry, to: str) -> str | None:
        """Why a message from here would not be sent. Asked for the prompt, and at each send."""
        if to in self.path:
            return "that would be a cycle"
        if not registry.permit(self.agent, to):
            is_disabled = to in registry.profiles and not registry.profiles[to].enabled
            return f"{to} is disabled" if is_disabled else "no topology permits it"
        if not self.sender.may_use(self.agent, to):
            return "no peer group of this sender has both agents"
        if len(self.path) > self.max_depth:
            return f"a chain goes at most {self.max_depth} hops deep (multi_agent.max_hop_depth)"
        return None


class Scopes:
    """Makes scopes. It opens each layer and folder once, for all the turns that share it.

    `phases` gives each phase's permissions, and its ops with any access that each needs.
    """

    def __init__(
        self, layout: Layout, settings: Settings, phases: Allowances, cached: Path, toolbox: Toolbox
    ) -> None:
        self._toolbox = toolbox
        self._layout = layout
        self._settings = settings
        self._phases = phases
        self._boundaries: WeakKeyDictionary[Registry, dict[str, Boundary]] = WeakKeyDictionary()
        self.rights = cache(self._rights)
        self.personal_rights = lru_cache(OPEN_PEOPLE)(self._rights_within)
        self._personal_layer = lru_cache(OPEN_PEOPLE)(Layer)
        self._layers: dict[str, Layer] = {}
        self._documents = cache(self._document_folder)
        self._tunings = cache(lambda a: tuning_index(layout.root / agent_routing(a), cached))

    async def scope_for(
        self, agents: Registry, agent: str, sender: Sender, conversation: str, parent: Scope | None
    ) -> Scope:
        """The scope of a turn. `parent` is that of the turn which asked for it, if one did.

        Access never widens along a chain. If Ana may only read with the front desk, she may only
        read with billing when the front desk asks it, though she may write to billing directly.
        """
        if not sender.may_use(agent):
            raise InputError("this agent is not open to you")
        layout = self._layout
        profile, boundary = agents.enabled_profile(agent), self.boundary(agents, agent)
        access = sender.access_to(agent)
        access = min(access, parent.access if parent else access, key=ACCESS_ORDER.index)
        await (tunings := self._tunings(agent)).update()
        public = [os.path.normpath(path) for path in (*self._settings.public, *profile.public)]
        scope = Scope(
            profile=profile,
            sender=sender,
            conversation=conversation,
            path=(*(parent.path if parent else ()), agent),
            max_depth=self._settings.multi_agent.max_hop_depth,
            access=access,
            rights=self.rights(boundary, access),
            registry=agents,
            history=self.history(agent, sender, conversation, access),
            identity_file=layout.identity(agent),
            memory=Memory(agent, layer_folders(agent), {}),
            tuning=tunings.view.public,
            toolbox=self._toolbox,
            tools=await self.tools(profile, boundary, sender),
            documents=self._documents_in(public),
            context_file=layout.context if CONTEXT in public else None,
            values=parent.values if parent else {},
        )
        # So far it holds nothing of the owner's but what is public.
        if access == "none":
            return scope
        if access == "own":
            rights = self.personal_rights(boundary, sender.key)
            return replace(scope, rights=rights, memory=self.personal_memory(agent, sender.key))
        tuning = tunings.view.private
        if access != "write":  # Private examples quote what other people said.
            tuning = tuning._replace(examples=scope.tuning.examples)
        return replace(
            scope,
            memory=self.memory(boundary),
            tuning=tuning,
            documents=self._documents_in([*self._doc_folders(profile), *public]),
            context_file=layout.context,
            shared_workspaces={sibling.agent: sibling.access for sibling in boundary.siblings},
        )

    def history(self, agent: str, sender: Sender, conversation: str, access: Access) -> History:
        """What was said under a wider access must not reach a prompt under a narrower one."""
        if access == "own":
            conversation = sender.conversation_name(conversation)
        elif not sender.is_owner:
            conversation = f"{conversation} {access}"
        return History(self._layout.history(agent, conversation, sender.key), conversation)

    def personal_memory(self, agent: str, person: str) -> Memory:
        return Memory.of_person(agent, self._personal_layer(self._layout.person(person) / "memory"))

    async def tools(self, profile: Profile, boundary: Boundary, sender: Sender) -> ToolSet:
        if not (profile.tools and (allowed := sender.tools_with(profile.name))):
            return NO_TOOLS
        listed = await self._toolbox.tools(profile.tools)
        return listed.only(allowed, read_only=boundary.level == "readonly")

    def memory(self, boundary: Boundary) -> Memory:
        folders = layer_folders(boundary.agent, boundary.reads_memory_of)
        return Memory(boundary.agent, folders, {n: self._layer(f) for n, f in folders.items()})

    def loaded_layers(self) -> list[Layer]:
        return list(self._layers.values())

    def _layer(self, folder: str) -> Layer:
        if folder not in self._layers:
            self._layers[folder] = Layer(self._layout.root / folder)
        return self._layers[folder]

    def boundary(self, registry: Registry, agent: str) -> Boundary:
        if agent not in (known := self._boundaries.setdefault(registry, {})):
            known[agent] = boundary_of(agent, registry, self._settings, self._layout)
        return known[agent]

    def _rights(self, boundary: Boundary, access: Access) -> dict[str, Rights]:
        rights = {}
        for phase, (permissions, modes) in self._phases.items():
            grants = Grants(self._layout, boundary, permissions, access)
            ops = (op for op, mode in modes.items() if not (mode and grants.mode_refusal(mode)))
            rights[phase] = Rights(tuple(ops), grants)
        return rights

    def _rights_within(self, boundary: Boundary, person: str) -> dict[str, Rights]:
        home = os.path.realpath(self._layout.person(person))
        usual = self.rights(boundary, "own").items()
        return {phase: Rights(rights.ops, rights.grants.within(home)) for phase, rights in usual}

    def _documents_in(self, paths: list[str]) -> tuple[DocumentFolder, ...]:
        return tuple(self._documents(path) for path in dict.fromkeys(paths) if path != CONTEXT)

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
