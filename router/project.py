"""Builds and wires everything from a root folder."""

import copy
import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from router import scaffold
from router.access.boundary import Boundary
from router.access.scope import Scopes
from router.access.sender import OWNER, Sender
from router.agents.references import CheckedRegistry
from router.agents.store import RegistryStore
from router.errors import InputError, log
from router.memory.view import Memory
from router.models.base import Message, Model, Request
from router.models.pool import Intercept, ModelPool
from router.models.spend import Ledger
from router.phase.declaration import Phases
from router.phase.prompts import Prompts
from router.secrets import Secrets
from router.session.effects import Runtime
from router.session.session import Session
from router.settings import ModelSpec, Settings, load_settings
from router.storage.layout import MAIN_CONVERSATION, Layout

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
    ) -> None:
        """A throwaway copy takes its keys and local weights from its `origin`, and spends there."""
        settings, origin = load_settings(layout), origin or layout
        name, custom = (model, None) if isinstance(model, str | None) else (None, model)
        if custom is not None:
            settings = replace(settings, model=settings.model or UNNAMED_MODEL)
        self.layout, self.origin, self.settings, self.today = layout, origin, settings, today
        self.secrets = Secrets(origin.env, settings.key_variables)
        self.registry = CheckedRegistry(RegistryStore(layout), settings)
        self.phases = Phases(layout.root, settings, name)
        self.prompts = Prompts(layout.root, self.phases.by_name.values())
        self.scopes = Scopes(layout, settings, self.phases.allowances, origin.cache)
        ledger = Ledger((origin if custom is None else layout).spend, settings.cost)
        retries = settings.limits.llm.max_retries
        self.pool = ModelPool(origin.root, self.secrets, retries, ledger, custom, intercept)
        self.models()  # An unknown model fails now, not in mid-turn.
        profiles = self.registry.current().profiles.values()
        for folder in sorted({*settings.docs, *(f for profile in profiles for f in profile.docs)}):
            if not (layout.root / os.path.expanduser(folder)).is_dir():
                log.warning("docs: there is no folder '%s' in %s", folder, layout.root)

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

    def under(self, settings: Settings) -> Self:
        """The same project with other channels, peer groups and risk profiles.

        The two share their models, so only one of them is to be closed.
        """
        other = copy.copy(self)
        other.settings = settings
        if settings.risk_profiles != self.settings.risk_profiles:
            other.registry = self.registry.with_risk_profiles(settings.risk_profiles)
            other.scopes = Scopes(self.layout, settings, self.phases.allowances, self.origin.cache)
        return other

    def session(
        self,
        agent: str | None = None,
        conversation: str = MAIN_CONVERSATION,
        sender: Sender = OWNER,
    ) -> Session:
        """A conversation with `agent`; with none named, `default` or the first enabled one."""
        if sender.is_owner and not conversation.strip():
            raise InputError("the conversation id is empty")
        # A turn reads the registry again, so an agent that was there a moment ago needs no look.
        known = self.registry.last.profiles
        if not (agent and agent in known and known[agent].enabled):
            agent = self.registry.current().enabled_profile(agent).name
        return Session(self, agent, conversation, sender)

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
        await self.pool.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
