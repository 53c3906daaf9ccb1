"""The layer that a `reyn memory` command works on."""

from pathlib import Path

from router.agents.store import RegistryStore
from router.errors import ConfigError
from router.memory import lookup
from router.memory.entry import Entry, LayerName
from router.memory.layer import Layer
from router.memory.view import Memory, layer_folders
from router.scaffold import existing_project, keep_state_out_of_git
from router.secrets import Secrets
from router.settings import load_settings
from router.storage import documents


class ChosenLayer:
    """The shared layer, or that of `agent`. `memory` has that one and the shared one."""

    def __init__(self, project: Path | None, agent: str | None) -> None:
        self._layout = layout = existing_project(project)
        registry = RegistryStore(layout).current()
        keep_state_out_of_git(layout)
        folders = layer_folders(registry.profile(agent).name if agent else "")
        self.name: LayerName = "agent" if agent else "shared"
        layers = {name: Layer(layout.root / folders[name]) for name in ("shared", str(self.name))}
        self.layer, self.memory = layers[self.name], Memory(agent or "", folders, layers)

    def secrets(self) -> Secrets:
        return Secrets(self._layout.env, load_settings(self._layout).key_variables)

    def find(self, wanted: str, *, deleted_too: bool = False) -> Entry:
        entries = {entry.slug: entry for entry in self.layer.read()}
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
