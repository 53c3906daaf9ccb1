"""A layer of memory: one folder of entries, with their versions and their index."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TypeVar

from router.errors import ConfigError, InputError, log
from router.memory.entry import Entry, Fact, MemoryChange, is_entry_file, name_key, slug_for
from router.memory.index_file import write_index
from router.memory.versions import Versions
from router.search.folder import SearchableFolder
from router.storage import documents, files, locks
from router.storage.layout import MEMORY_INDEX
from router.storage.threads import finish_in_thread, in_thread
from router.text import one_line

T = TypeVar("T")


class Entries:
    """A layer's readable entries at one moment. `all` are in the order of their files' names."""

    def __init__(self, items: Mapping[str, Entry | None]) -> None:
        self.all = list(filter(None, items.values()))

    @cached_property
    def by_name_length(self) -> dict[str, list[Entry]]:
        """Those of type `user`, those of type `feedback`, and the `other`s."""
        groups: dict[str, list[Entry]] = {"user": [], "feedback": [], "other": []}
        for entry in sorted(self.all, key=lambda entry: len(entry.name)):
            groups.get(entry.type, groups["other"]).append(entry)
        return groups


class Layer:
    """One folder of entries. A turn reads it after `update`, and alters it through `change`.

    A command, which has no other conversation to hold up, uses `read` and `locked` instead.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.versions = Versions(self.folder)
        self._lock_file = self.folder / ".lock"
        self._index_file = self.folder / MEMORY_INDEX
        self._files: SearchableFolder[Entry, Entries] = SearchableFolder(
            self.folder,
            lambda folder: filter(is_entry_file, os.listdir(folder)),
            _load,
            Entries,
            texts=lambda entry: [entry.searchable()],
            cache=self.folder / ".cache" / "entries",
            shape=Entry,
        )
        # The entries that MEMORY.md was last made from, and its signature then.
        self._indexed: tuple[Entries, files.Signature | None] = self.entries, None

    @property
    def entries(self) -> Entries:
        """As last read."""
        return self._files.view

    def slugs(self) -> list[str]:
        """As last read, and with those of unreadable entries."""
        return sorted(name[:-3] for name in self._files.items)

    def search(self, query: str, limit: int) -> list[Entry]:
        """The best matches among the entries as last read. Blocks."""
        return [entry for entry, _ in self._files.search(query, limit)]

    async def update(self) -> None:
        """Read what has changed, and mend MEMORY.md. It never waits for a writer."""
        await self._files.update()
        if not (self._files.catching_up or self._index_is_current()):
            await in_thread(self._mend_index)

    def read(self) -> list[Entry]:
        """Like `update`, but blocking. Returns the entries."""
        self._files.refresh()
        if not self._index_is_current():
            self._mend_index()
        return self.entries.all

    async def change(self, work: Callable[[], T]) -> T:
        """Run `work`, which may write and delete, in a thread that has the layer to itself."""

        def held(lock: int) -> T:
            with self._held(lock):
                return work()

        async with locks.locked(self._lock_file) as lock:
            if not self._index_is_current():  # So that no reader waits behind a bulk change.
                await self._files.update()
            return await finish_in_thread(held, lock)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Like `change`, but blocking."""
        with locks.locked_blocking(self._lock_file) as lock, self._held(lock):
            yield

    def file_for(self, fact: Fact) -> tuple[str, str]:
        """The name and text that saving `fact` gives: in place of its namesake, or a new file.

        If an entry already says it, they are that entry's own, and writing them changes nothing.
        """
        name, body = one_line(fact.name), fact.body.strip()
        description = one_line(fact.description or body.partition("\n")[0])
        key, known = name_key(name), self.entries.all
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
        old = self._files.items.get(name)
        if path.is_file() and path.read_bytes() == data:
            return MemoryChange("unchanged", entry.slug, entry.name, entry.description)
        self._keep_version(path)
        files.replace(path, data, alone=True)
        self._files.record({name: (entry, data)})
        replaced = old.gist() if old else None
        if old and old.body in ("", entry.body):
            replaced = old.description
        return MemoryChange("saved", entry.slug, entry.name, entry.description, replaced)

    def write_all(self, texts: Mapping[str, str], *, overwrite: bool) -> list[str]:
        """Write these entries, by slug, and return those written. It takes the lock itself.

        The slow part, syncing each file, comes first, so that the layer is held only briefly.
        """
        files.make_folder(self.folder)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=self.folder) as staging:
            parsed = {}
            for slug, text in texts.items():
                files.replace(Path(staging, f"{slug}.md"), text)
                parsed[f"{slug}.md"] = Entry.parse(slug, text, slug), text.encode()
            with self.locked():
                taken = set() if overwrite else {slug.casefold() for slug in self.slugs()}
                new = {n: item for n, item in parsed.items() if n[:-3].casefold() not in taken}
                for name, (_, data) in new.items():
                    self._keep_version(self.folder / name, unless=data)
                    os.replace(f"{staging}/{name}", os.path.realpath(self.folder / name))
                self._files.record(new)
        return [name[:-3] for name in new]

    def restore(self, slug: str, version: Path) -> None:
        """Bring a version back byte for byte. What it replaces becomes a version in turn."""
        data, path = version.read_bytes(), self.folder / f"{slug}.md"
        self._keep_version(path)
        files.replace(path, data, alone=True)
        self._files.refresh(rescan=True)

    def delete(self, name: str) -> MemoryChange:
        slug, path = name[:-3], self.folder / name
        if not path.is_file():
            raise FileNotFoundError(path)
        old = self._files.items.get(name) or Entry.unreadable(slug)
        self.versions.take(slug, path)
        self._files.record({}, deleted=name)
        return MemoryChange("forgot", slug, old.name, old.description)

    def _keep_version(self, path: Path, unless: bytes | None = None) -> None:
        if path.is_file() and (stored := path.read_bytes()) != unless:
            self.versions.keep(path.name[:-3], stored)

    @contextmanager
    def _held(self, lock: int) -> Iterator[None]:
        """Start from what is on disk, and leave MEMORY.md true."""
        # Another process's save shows in MEMORY.md, even within one tick of the folder's time.
        self._files.refresh(rescan=files.signature(self._index_file) != self._indexed[1])
        yield
        self._write_index(lock)

    def _mend_index(self) -> None:
        """Rewrite MEMORY.md, unless a writer holds the layer and so is about to."""
        try:
            with files.opened(self._lock_file, os.O_RDWR) as lock:
                if locks.try_lock(lock) and self._files.refresh(unless_bulk=True):
                    self._write_index(lock)
        except OSError as error:
            log.warning("%s cannot be reindexed: %s", self.folder, error.strerror)

    def _write_index(self, lock: int) -> None:
        if not self._index_is_current():
            write_index(self._index_file, (entries := self.entries).all, lock)
            self._indexed = entries, files.signature(self._index_file)
            self._files.accept_listing()

    def _index_is_current(self) -> bool:
        return self._indexed == (self.entries, files.signature(self._index_file))


def _load(path: Path) -> Entry | None:
    try:
        path.name.encode()
        return Entry.parse(path.name[:-3], documents.read(path), path)
    except UnicodeEncodeError:
        log.warning("passing over a memory entry: %s: its name is not UTF-8", path)
    except ConfigError as error:
        log.warning("passing over a memory entry: %s", error)
    return None
