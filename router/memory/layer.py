"""One folder of entries."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from router import documents, files
from router.errors import ConfigError, InputError
from router.layout import MEMORY_INDEX
from router.memory.entry import Entry, is_entry_file, name_key, slug_for
from router.memory.index import IndexFile
from router.memory.versions import Versions
from router.messages import Fact, MemoryChange
from router.search import Catalog
from router.watching import Watched
from router.workspace.listing import one_line

log = logging.getLogger("router")


class Layer:
    """`cache` is where its search index may be kept."""

    def __init__(self, folder: Path, cache: Path) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.versions = Versions(self.folder)
        self._lock_file = self.folder / ".lock"
        self._index = IndexFile(self.folder / MEMORY_INDEX, self._lock_file)
        self._watched = Watched(self.folder, _entry_files, _load)
        self._catalog = Catalog(
            self._watched, cache, Entry, lambda e: [e.searchable()] if e else []
        )
        self._in_order: list[Entry] | None = None
        self._by_name_length: dict[tuple[str, ...], list[Entry]] = {}
        self._lock: int | None = None

    def entries(self) -> list[Entry]:
        """In file-name order; the same list for as long as nothing changes.

        Mends the index if a person or a dead process left it behind.
        """
        self._refresh()
        if self._watched.exists and not self._index.lists(self._known()):
            try:
                self.reindex()
            except OSError as error:
                log.warning("%s cannot be reindexed: %s", self.folder, error.strerror)
        return self._known()

    def by_name_length(self, types: tuple[str, ...]) -> list[Entry]:
        """The entries of these types, as last read. Every agent of the layer shares the list."""
        known = self._known()
        if types not in self._by_name_length:
            chosen = (entry for entry in known if entry.type in types)
            self._by_name_length[types] = sorted(chosen, key=lambda entry: len(entry.name))
        return self._by_name_length[types]

    def slugs(self) -> list[str]:
        """Those of unreadable entries too."""
        self.entries()
        return sorted(name[:-3] for name in self._watched.items)

    def search(self, query: str, limit: int) -> list[Entry]:
        """Best first, among the entries as last read."""
        return [entry for entry, _ in self._catalog.search(query, limit) if entry]

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Hold the layer, freshly read, against other processes; reindex it on leaving."""
        if self._lock is not None:
            yield self._lock
            return
        with files.locked(self._lock_file) as lock:
            self._lock = lock
            try:
                if self._index.written_by_another(lock):
                    self._watched.expire()
                self._refresh()
                yield lock
                self._index.mend(self._known(), lock)
                self._watched.accept_listing()
            finally:
                self._lock = None

    def reindex(self) -> None:
        with self.locked() as lock:
            self._index.mend(self._known(), lock)

    def file_for(self, fact: Fact) -> tuple[str, str]:
        """The name and text that saving `fact` gives: in place of its namesake, or a new file.

        If an entry already says it, they are that entry's own, and writing them changes nothing.
        """
        name, body = one_line(fact.name), fact.body.strip()
        description = one_line(fact.description or body.partition("\n")[0])
        key, known = name_key(name), self._known()
        namesake = next((entry for entry in known if name_key(entry.name) == key), None)
        for entry in [namesake] if namesake else known:
            if entry.says(name, description, body):
                return f"{entry.slug}.md", (self.folder / f"{entry.slug}.md").read_bytes().decode()
        base = slug_for(fact.type, name)
        numbered = (base if n == 1 else f"{base}_{n}" for n in count(1))
        free = (slug for slug in numbered if not os.path.lexists(self.folder / f"{slug}.md"))
        slug = namesake.slug if namesake else next(free)
        return f"{slug}.md", Entry(slug, name, description, fact.type, body or description).text()

    def write(self, name: str, text: str) -> MemoryChange:
        data = text.encode()
        if len(data) > documents.MAX_DOCUMENT_BYTES:
            raise InputError(f"an entry holds at most {documents.MAX_DOCUMENT_BYTES:,} bytes")
        entry, path = Entry.parse(name[:-3], text, name), self.folder / name
        with self.locked():
            old = self._watched.items.get(name)
            if path.is_file():
                if (stored := path.read_bytes()) == data:
                    return MemoryChange("unchanged", entry.slug, entry.name, entry.description)
                self.versions.keep(entry.slug, stored)
            files.replace(path, data, alone=True)
            self._watched.put(name, entry, data)
            self._in_order = None
        replaced = old.gist() if old else None
        if old and old.body in ("", entry.body):
            replaced = old.description
        return MemoryChange("saved", entry.slug, entry.name, entry.description, replaced)

    def restore(self, slug: str, version: Path) -> None:
        """Byte for byte, readable or not. What it replaces becomes a version in turn."""
        data, path = version.read_bytes(), self.folder / f"{slug}.md"
        with self.locked():
            if path.is_file():
                self.versions.keep(slug, path.read_bytes())
            files.replace(path, data, alone=True)
            self._watched.expire()
            self._refresh()

    def delete(self, name: str) -> MemoryChange:
        slug, path = name[:-3], self.folder / name
        with self.locked():
            if not path.is_file():
                raise FileNotFoundError(path)
            old = self._watched.items.get(name) or Entry.unreadable(slug)
            self.versions.take(slug, path)
            self._watched.discard(name)
            self._in_order = None
        return MemoryChange("forgot", slug, old.name, old.description)

    def _refresh(self) -> None:
        if self._catalog.refresh():
            self._in_order = None

    def _known(self) -> list[Entry]:
        if self._in_order is None:
            items = self._watched.items
            self._by_name_length.clear()
            self._in_order = [entry for name in sorted(items) if (entry := items[name])]
        return self._in_order


def _entry_files(folder: Path) -> list[str]:
    return list(filter(is_entry_file, os.listdir(folder)))


def _load(path: Path) -> Entry | None:
    try:
        path.name.encode()
        return Entry.parse(path.name[:-3], documents.read(path), path)
    except UnicodeEncodeError:
        log.warning("passing over a memory entry: %s: its name is not UTF-8", path)
    except ConfigError as error:
        log.warning("passing over a memory entry: %s", error)
    return None
