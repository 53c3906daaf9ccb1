"""The layer that a `reyn memory` command works on, and the editing of its entries."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import click

from router import documents, files
from router.agents.store import RegistryStore
from router.cli import output
from router.config import load_settings
from router.errors import ConfigError, InputError, RouterError
from router.layout import SHARED_MEMORY, agent_memory
from router.memory import lookup
from router.memory.entry import TYPES, Entry, name_key
from router.memory.stores import Stores
from router.memory.view import Placed
from router.messages import LayerName
from router.scaffold import existing_project, keep_state_out_of_git
from router.secrets import Secrets


class Chosen:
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

    def edit(self, wanted: str) -> str:
        """The editor works on a draft, which stays until its text is saved."""
        slug = self.find(wanted).slug
        path, draft = self.layer.folder / f"{slug}.md", self.layer.folder / ".drafts" / f"{slug}.md"
        before, base = path.read_bytes(), draft.with_suffix(".base")
        if draft.exists() and base.exists() and base.read_bytes() == before:
            output.note(f"Going on with your unsaved draft. To start afresh, delete {draft}")
        else:
            if draft.exists():
                stale = draft.rename(draft.with_suffix(f".{time.time_ns()}.old"))
                output.note(f"The entry has changed since your last draft, which is now {stale}")
            files.replace(base, before)
            files.replace(draft, before)
        while True:
            try:
                _run_editor(draft)
                text = None if draft.read_bytes() == before else self._checked(slug, draft)
                break
            except RouterError as error:
                if draft.exists() and draft.read_bytes().strip() in (before.strip(), b""):
                    draft.unlink()
                    base.unlink()
                    raise
                kept = f"{error}\nThe entry is unchanged, and your text is kept in {draft}"
                if not sys.stdin.isatty():
                    raise InputError(kept) from None
                output.complain(kept)
                if not click.confirm("Edit it again?", default=True, err=True):
                    sys.exit(1)
        if text is not None:
            if path.exists() and path.read_bytes() != before:
                output.note(f"It changed meanwhile; `reyn memory restore {slug}` has that text.")
            self.layer.write(path.name, text)
        draft.unlink()
        base.unlink()
        return f"{slug} is unchanged." if text is None else f"Saved {slug}."

    def _checked(self, slug: str, draft: Path) -> str:
        text = documents.read(draft)
        fields, body = documents.parse_frontmatter(text, draft)
        if not (fields or body):
            raise InputError(f"the text is empty; to remove the entry: reyn memory delete {slug}")
        typed = next((str(value) for key, value in fields.items() if key.lower() == "type"), "user")
        if typed.lower().partition(" ")[0] not in TYPES:
            raise InputError(f"type '{typed}' is not one of {', '.join(TYPES)}")
        name = name_key(Entry.parse(slug, text, draft).name)
        owners = [entry.slug for entry in self.layer.entries() if name_key(entry.name) == name]
        if owners and slug not in owners:
            raise InputError(f"{owners[0]} has that name, and a save finds an entry by its name")
        if secret := self.secrets().mentioned(text):
            raise InputError(f"the text holds the secret {secret}, which is never stored")
        return text


def _run_editor(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through a shell, as git does: the variable may hold arguments.
    if code := subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True):
        raise InputError(f"the editor `{editor}` ended with status {code}; set $EDITOR to another")
