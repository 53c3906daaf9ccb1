"""Builds and wires everything from a root folder."""

import logging
import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from router import scaffold
from router.agents.store import RegistryStore
from router.config import ModelSpec, load_settings
from router.dispatch.chain import Dispatcher
from router.dispatch.conversation import Conversation
from router.errors import InputError
from router.layout import MAIN_CONVERSATION, Layout
from router.memory.view import Memory
from router.messages import Boundary, Message, Model, Visitor
from router.models.gateway import Gateway, StandIn
from router.secrets import Secrets
from router.session.resources import Resources
from router.spend import Ledger
from router.workspace.grants import Grants

log = logging.getLogger("router")

# Stands in requests for a Model object in a project whose settings name no model.
UNNAMED_MODEL = "custom/model"


class Project:
    """Settings, phases and prompts are read once; agents, topologies and memory as they change."""

    def __init__(
        self,
        layout: Layout,
        model: Model | str | None = None,
        today: Callable[[], date] = date.today,
        *,
        stand_in: StandIn | None = None,
        origin: Layout | None = None,
    ) -> None:
        """A throwaway copy takes its keys and local weights from its `origin`."""
        settings, origin = load_settings(layout), origin or layout
        name = model if isinstance(model, str) else None
        if isinstance(model, str | None):
            ledger = Ledger(origin.spend, settings.cost)
        else:
            ledger = Ledger(layout.spend, settings.cost)  # What it spends is not the origin's.
            stand_in = lambda spec, _, *asked: ledger.call(spec, model, *asked)  # noqa: E731
            settings = replace(settings, model=settings.model or UNNAMED_MODEL)
        self.layout = layout
        self.origin = origin
        self.settings = settings
        self.secrets = Secrets(origin.env, settings.key_variables)
        self.agents = RegistryStore(layout)
        self._resources = Resources(
            layout, settings, self.secrets, self.agents, name, today, origin.cache
        )
        self.registry = self._resources.registry
        profiles = self.registry().profiles.values()
        self._resources.models(profiles)  # An unknown model fails now, not in mid-turn.
        folders = {*settings.docs, *(folder for profile in profiles for folder in profile.docs)}
        for folder in sorted(folders):
            if not (layout.root / os.path.expanduser(folder)).is_dir():
                log.warning("docs: there is no folder '%s' in %s", folder, layout.root)
        self._gateway = Gateway(
            origin.root, self.secrets, settings.limits.llm.max_retries, ledger.call, stand_in
        )
        self._dispatcher = Dispatcher(self._resources, self._gateway)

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

    def session(
        self,
        agent: str | None = None,
        conversation: str = MAIN_CONVERSATION,
        visitor: Visitor | None = None,
    ) -> Conversation:
        """With no `agent`: `default`, or else the first enabled one. No `visitor` is the owner."""
        if not conversation.strip():
            raise InputError("the conversation id is empty")
        name = self.registry().enabled_profile(agent).name
        return Conversation(self._dispatcher, name, conversation, visitor)

    def keep_last_valid_agents(self) -> None:
        """From now on, a faulty edit of a profile or topology is logged and passed over."""
        self._resources.keeps_last_valid = True

    def memory(self, agent: str) -> Memory:
        return self._resources.stores.memory(agent, self.boundary(agent).reads_memory_of)

    def boundary(self, agent: str) -> Boundary:
        return self._resources.boundary(agent, self.registry())

    def grants(self, agent: str) -> dict[str, Grants]:
        """By phase, for the owner's messages."""
        resources, boundary = self._resources, self.boundary(agent)
        return {
            name: resources.grants(boundary, phase, "write")
            for name, phase in resources.phases.items()
        }

    def models(self) -> list[ModelSpec]:
        """Every model that an agent may call."""
        return self._resources.models(self.registry().profiles.values())

    async def ask(self, model: str, prompt: str) -> str:
        """One question to a model, outside any agent's turn."""
        spec = self.settings.choose_model(model)
        request = spec.request("", "ask", (Message("user", prompt),))
        completion = await self._gateway.complete(spec, request)
        return completion.text if completion.finish_reason == "stop" else ""

    async def aclose(self) -> None:
        await self._gateway.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
