"""What all the sessions of one project share."""

from collections.abc import Callable
from datetime import date
from functools import cache

from router.agents.profile import Profile
from router.config import ModelSpec, Settings
from router.layout import Layout
from router.memory.layer import Layer
from router.memory.view import Memory
from router.phase.declaration import PHASES, Phase, load_phase
from router.phase.prompts import Prompts
from router.secrets import Secrets
from router.workspace.grants import Grants


class Resources:
    """`forced_model` is used whatever the profiles and phases name."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        secrets: Secrets,
        forced_model: str | None,
        today: Callable[[], date],
    ) -> None:
        self.layout = layout
        self.settings = settings
        self.secrets = secrets
        self.today = today
        self.phases = {name: load_phase(layout.root, name) for name in PHASES}
        self.classify, self.act = self.phases["classify"], self.phases["act"]
        self.prompts = Prompts(layout.root)
        self.prompts.check(self.phases.values())
        self._forced_model = forced_model
        self._choose_model = cache(settings.choose_model)
        layer_at = cache(Layer)
        self.memory = cache(lambda agent: Memory(layout.root, agent, layer_at))
        self.grants = cache(lambda agent, phase: Grants(layout, agent, phase.permissions))

    def model(self, profile: Profile, phase: Phase) -> ModelSpec:
        if self._forced_model:
            return self._choose_model(self._forced_model, "--model")
        if phase.model:
            return self._choose_model(phase.model, f"phases/{phase.name}.md: model")
        if profile.model:
            return self._choose_model(profile.model, f"agents.{profile.name}.model")
        return self._choose_model(None, "model")
