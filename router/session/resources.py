"""What all the sessions of one project share."""

import logging
import os
from collections.abc import Callable, Iterable
from datetime import date
from functools import cache
from pathlib import Path

from router.agents.boundaries import boundary_of, check_references
from router.agents.profile import Profile
from router.agents.registry import Registry
from router.agents.store import RegistryStore
from router.config import ModelSpec, Settings
from router.errors import ConfigError
from router.layout import Layout, agent_docs, agent_routing
from router.memory.stores import Stores
from router.messages import Boundary
from router.phase.declaration import PHASES, Phase, load_phase
from router.phase.prompts import Prompts
from router.routing.tuning import Tuning
from router.secrets import Secrets
from router.workspace.grants import Grants

log = logging.getLogger("router")


class Resources:
    """`forced_model` is used whatever the profiles and phases name."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        secrets: Secrets,
        store: RegistryStore,
        forced_model: str | None,
        today: Callable[[], date],
        cache_folder: Path,
    ) -> None:
        self.layout = layout
        self.settings = settings
        self.secrets = secrets
        self.today = today
        self.phases = {name: load_phase(layout.root, name) for name in PHASES}
        self.classify, self.act, self.compact = self.phases.values()
        self.prompts = Prompts(layout.root)
        self.prompts.check(self.phases.values())
        self._forced_model = forced_model
        self._choose_model = cache(settings.choose_model)
        self.stores = Stores(layout)
        self.tuning = cache(lambda agent: Tuning(layout.root / agent_routing(agent), cache_folder))
        self.grants = cache(
            lambda boundary, phase, access: Grants(layout, boundary, phase.permissions, access)
        )
        self.keeps_last_valid = False
        self._fault = ""
        self._store = store
        self._checked: Registry | None = None
        self._boundaries: dict[str, Boundary] = {}

    def registry(self) -> Registry:
        """As it is on disk now, and only if it agrees with the settings."""
        try:
            if (registry := self._store.current()) is not self._checked:
                check_references(registry, self.settings)
                self._checked, self._boundaries, self._fault = registry, {}, ""
        except ConfigError as error:
            if not (self.keeps_last_valid and self._checked):
                raise
            if str(error) != self._fault:
                log.warning("keeping the old agents and topologies: %s", error)
            registry, self._fault = self._checked, str(error)
        return registry

    def boundary(self, agent: str, registry: Registry) -> Boundary:
        known = self._boundaries if registry is self._checked else {}
        if agent not in known:
            known[agent] = boundary_of(
                registry.profile(agent), registry, self.settings, self.layout
            )
        return known[agent]

    def doc_folders(self, profile: Profile) -> list[str]:
        """The project's, then the agent's own."""
        own = agent_docs(profile.name)
        exists = os.access(f"{self.layout.root}/{own}", os.F_OK)
        return [*self.settings.docs, *profile.docs, *([own] if exists else [])]

    def models(self, profiles: Iterable[Profile]) -> list[ModelSpec]:
        specs = (self.model(p, phase) for p in profiles for phase in self.phases.values())
        return list(dict.fromkeys(specs))

    def model(self, profile: Profile, phase: Phase) -> ModelSpec:
        if self._forced_model:
            return self._choose_model(self._forced_model, "--model")
        if phase.model:
            return self._choose_model(phase.model, f"phases/{phase.name}.md: model")
        if profile.model:
            return self._choose_model(profile.model, f"agents.{profile.name}.model")
        return self._choose_model(None, "model")
