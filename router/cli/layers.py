"""The memory layer that a command works on."""

from pathlib import Path

from router.agents.store import RegistryStore
from router.cli import people
from router.errors import ConfigError
from router.memory.entry import Entry, LayerName, find
from router.memory.layer import Layer
from router.memory.view import Memory, layer_folders
from router.scaffold import existing_project, keep_state_out_of_git
from router.secrets import Secrets
from router.settings import load_settings
from router.storage import documents


class ChosenLayer:
    """The layer that a command works on: the shared one, an agent's or a person's.

    `memory` has an agent's and the shared one. Only an import may name a person who `is_new`.
    """

    def __init__(
        self,
        project: Path | None,
        agent: str | None,
        user: str | None,
        channel: str | None,
        *,
        is_new: bool = False,
    ) -> None:
        self.layout = layout = existing_project(project)
        registry = RegistryStore(layout).current()
        keep_state_out_of_git(layout)
        folders = layer_folders(registry.profile(agent).name if agent else "")
        self.person = (people.meant if is_new else people.stored)(layout, user, channel)
        self.name: LayerName = "agent" if agent and not self.person else "shared"
        if self.person:
            self.memory = Memory.of_person("", Layer(layout.person(self.person.key) / "memory"))
        else:
            layers = {
                name: Layer(layout.root / folders[name]) for name in ("shared", str(self.name))
            }
            self.memory = Memory(agent or "", folders, layers)
        self.layer = self.memory.layer(self.name)

    def secrets(self) -> Secrets:
        return Secrets(self.layout.env, load_settings(self.layout).key_variables)

    def find(self, wanted: str, *, deleted_too: bool = False) -> Entry:
        entries = {entry.slug: entry for entry in self.layer.read()}
        entries |= {s: Entry.unreadable(s) for s in self.layer.slugs() if s not in entries}
        for slug in self.layer.slugs_with_versions() if deleted_too else ():
            if slug not in entries and (versions := self.layer.versions(slug).newest_first()):
                entries[slug] = self.summary(slug, versions[0])
        return find(list(entries.values()), wanted)

    def summary(self, slug: str, version: Path) -> Entry:
        try:
            return Entry.parse(slug, documents.read(version), version)
        except ConfigError:
            return Entry.unreadable(slug)
