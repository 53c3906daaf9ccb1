"""Builds and wires everything from a root folder."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Self

from msgspec import to_builtins
from msgspec.structs import replace

from router import scaffold
from router.access.approval import Approval, Verdict
from router.access.boundary import Boundary
from router.access.people import Person, checked_id, namesakes
from router.access.scope import Scopes
from router.access.sender import OWNER, Sender, named_sender
from router.agents.references import CheckedRegistry
from router.agents.store import RegistryStore
from router.definitions import Agent, functions_of, write_project
from router.errors import InputError, log
from router.journal.events import Event
from router.memory.view import Memory
from router.models.allowances import Allowances
from router.models.base import Message, Model, Request
from router.models.pool import Intercept, ModelPool
from router.models.spend import Ledger
from router.phase.declaration import Phases
from router.phase.prompts import Prompts
from router.secrets import Secrets
from router.session.chain import Given
from router.session.effects import Runtime
from router.session.observers import Observer
from router.session.outbox import Outbox, can_push
from router.session.result import TurnResult
from router.session.session import Session
from router.session.waiting import WaitingTurns
from router.settings import ModelSpec, Settings, load_settings
from router.storage.layout import MAIN_CONVERSATION, Layout
from router.storage.threads import finish_in_thread, in_thread
from router.text import Json
from router.toolbox.base import Toolbox, ToolSet
from router.toolbox.modules import Functions
from router.toolbox.project_tools import ProjectTools

# Stands in requests for a Model object in a project whose settings name no model.
UNNAMED_MODEL = "custom/model"


class Project(Runtime):
    """A folder of agents, ready to chat.

    Settings, phases and prompts are read once; agents, topologies and memory as they change.
    """

    def __init__(
        self,
        layout: Layout,
        model: Model | str | None = None,
        today: Callable[[], date] = date.today,
        *,
        intercept: Intercept | None = None,
        origin: Layout | None = None,
        wrap_tools: Callable[[ProjectTools], Toolbox] | None = None,
        functions: Functions | None = None,
    ) -> None:
        """A throwaway copy takes its keys, tools and local weights from its `origin`.

        It also spends there. `intercept` and `wrap_tools` stand between it and what is live.
        `functions` are tools beside those in tools/.
        """
        settings, origin = load_settings(layout), origin or layout
        name, custom = (model, None) if isinstance(model, str | None) else (None, model)
        if custom is not None:
            settings = replace(settings, model=settings.model or UNNAMED_MODEL)
        self.layout, self.origin, self.settings, self.today = layout, origin, settings, today
        self.secrets = Secrets(origin.env, settings.key_variables)
        self.registry = CheckedRegistry(RegistryStore(layout), settings)
        self.phases = Phases(layout.root, settings, name)
        self.prompts = Prompts(layout.root, self.phases.by_name.values())
        folder = layout.tools if layout.tools.is_dir() else origin.tools
        home, timeout = layout if layout.mcp.exists() else origin, settings.limits.tools.timeout
        self.own_tools = ProjectTools(home, home.cache, self.secrets, timeout, folder, functions)
        self.toolbox = wrap_tools(self.own_tools) if wrap_tools else self.own_tools
        self.scopes = self._scopes(settings)
        self.waiting = WaitingTurns(layout.approvals)
        payer = origin if custom is None else layout
        allowances = Allowances(layout, settings.cost.per_user) if payer is layout else None
        spending = Ledger(payer.spend, settings.cost), allowances
        retries = settings.limits.llm.max_retries
        self.pool = ModelPool(origin.root, self.secrets, retries, *spending, custom, intercept)
        self.models()  # An unknown model fails now, not in mid-turn.
        profiles = self.registry.current().profiles.values()
        for docs in sorted({*settings.docs, *(f for profile in profiles for f in profile.docs)}):
            if not (layout.root / os.path.expanduser(docs)).is_dir():
                log.warning("docs: there is no folder '%s' in %s", docs, layout.root)
        for path in sorted({*settings.public, *(path for p in profiles for path in p.public)}):
            if not (layout.root / os.path.expanduser(path)).exists():
                log.warning("public: there is no '%s' in %s", path, layout.root)
        if any(p.tools for p in profiles) and "call" not in self.phases.classify.allowed_ops:
            log.warning("no tool can be called: add `call` to allowed_ops in phases/classify.md")

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | None = None,
        today: Callable[[], date] = date.today,
    ) -> Self:
        """Open the project at `path`, or the nearest one. Use it with `async with`.

        `model` answers for every agent and phase: a name as in the settings, or any Model.
        """
        layout = scaffold.existing_project(None if path is None else Path(path))
        scaffold.keep_state_out_of_git(layout)
        return cls(layout, model, today)

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        agents: Sequence[Agent],
        *,
        model: Model | str | None = None,
        topologies: Sequence[Json] = (),
        **settings: object,
    ) -> Self:
        """A project that is defined in code, and keeps its data at `path`. Use it like `open`'s.

        `settings` are those of reyn.yaml, and each topology has the keys of its file.
        """
        layout, named = Layout(Path(path)), {"model": model} if isinstance(model, str) else {}
        functions = functions_of(agent for agent in agents if isinstance(agent, Agent))
        write_project(layout, agents, topologies, named | settings)
        scaffold.keep_state_out_of_git(layout)
        return cls(layout, None if named else model, functions=functions)

    def under(self, settings: Settings) -> Self:
        """The same project with other channels, peer groups and risk profiles.

        The two share their models, so only one of them is to be closed.
        """
        other = copy.copy(self)
        other.settings = settings
        if settings.risk_profiles != self.settings.risk_profiles:
            other.registry = self.registry.with_risk_profiles(settings.risk_profiles)
            other.scopes = self._scopes(settings)
        return other

    def session(
        self,
        agent: str | None = None,
        conversation: str = MAIN_CONVERSATION,
        sender: Sender = OWNER,
        *,
        user: str | None = None,
        channel: str = "",
    ) -> Session:
        """A conversation with `agent`; with none named, `default` or the first enabled one.

        It is that of the person `user`, or with a `channel`, of whoever has that id there.
        With neither, it is the owner's.
        """
        if user is not None or channel:
            sender = named_sender(self.settings, user, channel)
        if conversation != "" or not sender.channel:  # A client that keeps its own has no id.
            checked_id(conversation, "conversation")
        # A turn reads the registry again, so an agent that was there a moment ago needs no look.
        known = self.registry.last.profiles
        if not (agent and agent in known and known[agent].enabled):
            agent = self.registry.current().enabled_profile(agent).name
        return Session(self, agent, conversation, sender)

    def approvals(self, by: Sender = OWNER) -> list[Approval]:
        """All that waits for consent, oldest first."""
        return self.waiting.approvals(by)

    async def decide(
        self,
        id: str,
        approved: bool,
        reason: str = "",
        *,
        by: Sender = OWNER,
        context: Mapping[str, Any] | None = None,
        output: type | None = None,
        on_text: Observer[str] | None = None,
        on_event: Observer[Event] | None = None,
    ) -> TurnResult:
        """Answer an approval, and run the rest of its turn under the grants as they are now.

        The model and the user read the `reason` for a refusal. The turn has the plain values of its
        message's `context` again, and any that are given here.
        """
        if not isinstance(approved, bool):
            raise InputError("`approved` is True or False")
        stopped, asked = self.waiting.find(id, by)
        sender = stopped.sender(self.settings)
        session = Session(self, stopped.agent, asked.conversation, sender)
        verdict = Verdict(approved, reason.encode(errors="replace").decode())
        given = Given.checked({**stopped.context, **(context or {})}, stopped.instructions, output)
        going_on = session.go_on(id, verdict, by, given, on_text, on_event)
        if not can_push(sender.channel):
            return await going_on
        return await Outbox(self.layout, sender.channel).keep_reply(stopped, sender, going_on)

    async def export(self, user: str, channel: str = "") -> Json:
        """All that is stored about a person, as plain data."""
        from router.records.export import export_person

        exported = await in_thread(export_person, self.layout, self._person(user, channel))
        return dict(to_builtins(exported))

    async def erase(self, user: str, channel: str = "") -> list[str]:
        """Erase all that is stored about a person. Returns what the owner should be told of it."""
        from router.records.erasure import erase_person

        return await finish_in_thread(erase_person, self.layout, self._person(user, channel))

    async def tools(self, agent: str) -> ToolSet:
        """Those that an agent can call for the owner."""
        profile = self.registry.current().profile(agent)
        return await self.scopes.tools(profile, self.boundary(agent), OWNER)

    def boundary(self, agent: str) -> Boundary:
        return self.scopes.boundary(self.registry.current(), agent)

    def memory(self, agent: str) -> Memory:
        """As the owner's messages meet it."""
        return self.scopes.memory(self.boundary(agent))

    def models(self) -> list[ModelSpec]:
        """Every model that an agent may call."""
        phases, profiles = self.phases, self.registry.current().profiles.values()
        specs = (phases.model(p, phase) for p in profiles for phase in phases.by_name.values())
        return list(dict.fromkeys(specs))

    async def ask(self, model: str, prompt: str) -> str:
        """One question to a model, outside any agent's turn."""
        spec = self.settings.choose_model(model)
        request = Request.to(spec, "", "ask", Message("user", prompt))
        completion = await (await self.pool.get(spec)).complete(request)
        return completion.text if completion.finish_reason == "stop" else ""

    async def aclose(self) -> None:
        try:
            await self.toolbox.aclose()
        finally:
            await self.pool.aclose()

    def _person(self, user: str, channel: str) -> Person:
        if (person := Person(user, channel)) not in namesakes(self.layout, user):
            raise InputError(f"nothing is stored about this user{channel and ' on '}{channel}")
        return person

    def _scopes(self, settings: Settings) -> Scopes:
        return Scopes(
            self.layout, settings, self.phases.allowances, self.origin.cache, self.toolbox
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
