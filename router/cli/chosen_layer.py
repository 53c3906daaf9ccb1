"""The layer that a `reyn memory` command works on."""

from pathlib import Path

from router import documents
from router.agents.store import RegistryStore
from router.config import load_settings
from router.errors import ConfigError
from router.layout import SHARED_MEMORY, agent_memory
from router.memory import lookup
from router.memory.entry import Entry
from router.memory.stores import Stores
from router.memory.view import Placed
from router.messages import LayerName
from router.scaffold import existing_project, keep_state_out_of_git
from router.secrets import Secrets


class ChosenLayer:
    def __init__(self, project: Path | None, agent: str | None) -> None:
        self._layout = existing_project(project)
        registry = RegistryStore(self._layout).current()
        keep_state_out_of_git(self._layout)
        self._agent = agent and registry.profile(agent).name
        self._stores = Stores(self._layout)
        self.name: LayerName = "agent" if agent else "shared"
        self.layer = self._stores.layer(agent_memory(agent) if agent else SHARED_MEMORY)

    def secrets(self) -> Secrets:
        return Secrets(self._layout.env, load_settings(self._layout).key_variables)

    def find(self, wanted: str, *, deleted_too: bool = False) -> Entry:
        entries = {entry.slug: entry for entry in self.layer.entries()}
        for slug in self.layer.slugs():
            if slug not in entries:
                entries[slug] = Entry.unreadable(slug)
        for slug in self.layer.versions.slugs() if deleted_too else ():
            if slug not in entries and (versions := self.layer.versions.of(slug)):
                entries[slug] = self.summary(slug, versions[-1])
        return lookup.find(list(entries.values()), wanted)

    def summary(self, slug: str, version: Path) -> Entry:
        try:
            return Entry.parse(slug, documents.read(version), version)
        except ConfigError:
            return Entry.unreadable(slug)

    def recall(self, query: str, limit: int) -> list[Placed]:
        if self._agent:
            return self._stores.memory(self._agent).recall(query, limit)
        self.layer.entries()
        return [("shared", entry) for entry in self.layer.search(query, limit)]
