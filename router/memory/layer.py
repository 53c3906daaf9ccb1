"""One folder of entries, and the MEMORY.md that lists them."""

import logging
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from router import documents, files
from router.errors import ConfigError, InputError
from router.layout import MEMORY_INDEX
from router.memory.entry import INDEX_HEADER, Entry, name_key, slug_for
from router.memory.versions import Versions
from router.messages import Fact, MemoryChange
from router.workspace import listing

log = logging.getLogger("router")


class Layer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.versions = Versions(self.folder)
        self._index = self.folder / MEMORY_INDEX
        self._index_signature: files.Signature | None = None
        self._watched = files.Watched(self.folder, _entry_file, _load)
        self._changed = False
        self._lock: int | None = None

    def entries(self) -> list[Entry]:
        """In file-name order. Mends the index if a person or a dead process left it behind."""
        self._changed |= self._watched.refresh()
        if self._index_is_stale():
            self.reindex()
        return self._known()

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Hold the layer, freshly read, against other processes; reindex it on leaving."""
        if self._lock is not None:
            yield self._lock
            return
        with files.locked(self.folder / ".lock") as lock:
            self._lock = lock
            try:
                self._watched.expire()
                self._changed |= self._watched.refresh()
                yield lock
                self._mend_index(lock)
            finally:
                self._lock = None

    def reindex(self) -> None:
        with self.locked() as lock:
            self._mend_index(lock)

    def entry_for(self, fact: Fact) -> Entry:
        """The entry that saving `fact` makes: in place of its namesake, or under a free slug."""
        key = name_key(fact.name)
        slug = next((e.slug for e in self._known() if name_key(e.name) == key), None)
        if slug is None:
            base = slug_for(fact.type, fact.name)
            candidates = (base if n == 1 else f"{base}_{n}" for n in count(1))
            slug = next(s for s in candidates if not os.path.lexists(self.folder / f"{s}.md"))
        body = fact.body.strip() or fact.description.strip()
        description = listing.one_line(fact.description or body.partition("\n")[0])
        return Entry(slug, listing.one_line(fact.name), description, fact.type, body)

    def write(self, name: str, text: str) -> MemoryChange:
        data = text.encode()
        if len(data) > documents.MAX_DOCUMENT_BYTES:
            raise InputError(f"an entry holds at most {documents.MAX_DOCUMENT_BYTES:,} bytes")
        entry, path = Entry.parse(name[:-3], text, name), self.folder / name
        with self.locked():
            old = self._watched.items.get(name)
            if name in self._watched.items:
                if (stored := path.read_bytes()) == data:
                    return MemoryChange("unchanged", entry.slug, entry.name, entry.description)
                self.versions.keep(entry.slug, stored)
            files.replace(path, data)
            self._watched.put(name, entry)
            self._changed = True
        replaced = old.description if old else None
        if old and replaced == entry.description:
            replaced = old.body
        return MemoryChange("saved", entry.slug, entry.name, entry.description, replaced)

    def delete(self, name: str) -> MemoryChange:
        slug, path = name[:-3], self.folder / name
        with self.locked():
            if not path.is_file():
                raise FileNotFoundError(path)
            old = self._watched.items.get(name)
            self.versions.take(slug, path)
            self._watched.discard(name)
            self._changed = True
        gone = old or Entry.parse(slug, "", name)
        return MemoryChange("forgot", slug, gone.name, gone.description)

    def _known(self) -> list[Entry]:
        return [entry for entry in self._watched.items.values() if entry]

    def _index_is_stale(self) -> bool:
        return self._changed or files.signature(self._index) != self._index_signature

    def _mend_index(self, lock: int) -> None:
        """The lock file holds a checksum of the last index written, which shows a hand edit."""
        if not self._index_is_stale():
            return
        text = listing.index_text(INDEX_HEADER, (e.index_line() for e in self._known())).encode()
        stored = self._index.read_bytes() if self._index.exists() else b""
        if stored != text:
            if os.pread(lock, 8, 0) != _checksum(stored):
                self._back_up_typed_lines(stored, text)
            files.replace(self._index, text, sync=False)
        os.pwrite(lock, _checksum(text), 0)
        self._changed, self._index_signature = False, files.signature(self._index)

    def _back_up_typed_lines(self, stored: bytes, rebuilt: bytes) -> None:
        typed = set(stored.removeprefix(b"\xef\xbb\xbf").splitlines()) - set(rebuilt.splitlines())
        if any(line.strip() for line in typed):
            backup = self.folder / f"{MEMORY_INDEX}.{time.time_ns()}.bak"
            files.replace(backup, stored)
            log.warning(
                "%s is rebuilt from the entries, and held other lines; they are kept in %s",
                self._index,
                backup.name,
            )


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)


def _entry_file(name: str) -> str | None:
    return name if listing.is_listed(name) and name.casefold() != MEMORY_INDEX.casefold() else None


def _load(path: Path) -> Entry | None:
    try:
        return Entry.parse(path.name[:-3], documents.read(path), path)
    except ConfigError as error:
        log.warning("passing over a memory entry: %s", error)
        return None
