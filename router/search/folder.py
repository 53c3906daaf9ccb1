"""A folder index that can also be searched, and that outlives its process once it is large."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from types import GenericAlias
from typing import Any, TypeVar

from msgspec import DecodeError, msgpack

from router.search.text_index import Text, TextIndex
from router.storage import files
from router.storage.folder_index import BULK_FILES, FolderIndex, Stamp

T = TypeVar("T")
V = TypeVar("V")

# Raise it when the tables, the terms or any stored item's shape change.
CACHE_VERSION = 2
KEEP_ON_DISK_FROM = 200
_TEXTS_PER_FILE = 1 << 16
_FILES = "CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name TEXT, kept BLOB)"


class _Catalog(TextIndex):
    """Files and their texts in one database, which threads take turns to use."""

    def __init__(self, path: str = ":memory:") -> None:
        super().__init__(path=path)
        self.database.execute(_FILES)
        self._using = threading.Lock()
        self._version = None

    def store(self, changes: Iterable[tuple[str, bytes | None, Sequence[Text]]]) -> None:
        """Each file's name, what to keep of it (None drops it), and its texts."""
        # Ids come from names, so that equal scores rank alike however the index was built.
        rows = sorted((_file_id(change[0]), *change) for change in changes)
        with self._using, self.database as database:
            database.execute("BEGIN IMMEDIATE")
            for file, name, kept, texts in rows:
                first = file * _TEXTS_PER_FILE
                if database.execute("DELETE FROM files WHERE id = ?", (file,)).rowcount:
                    span = first, first + _TEXTS_PER_FILE - 1
                    database.execute("DELETE FROM texts WHERE rowid BETWEEN ? AND ?", span)
                if kept is not None:
                    database.execute("INSERT INTO files VALUES (?, ?, ?)", (file, name, kept))
                    self.add(enumerate(texts[:_TEXTS_PER_FILE], first))

    def lacks(self, names: Iterable[str]) -> set[str]:
        """Those of `names` that another process has dropped since the last look."""
        with self._using:
            (version,) = self.database.execute("PRAGMA data_version").fetchone()
            if version == self._version:
                return set()
            self._version = version
            return set(names) - {
                name for (name,) in self.database.execute("SELECT name FROM files")
            }

    def search(self, query: str, limit: int) -> list[tuple[str, int]]:
        name_of = "SELECT name, ? FROM files WHERE id = ?"
        with self._using:
            rows = [divmod(row, _TEXTS_PER_FILE) for row in self.ranked(query, limit)]
            return [hit for file, at in rows for hit in self.database.execute(name_of, (at, file))]


@dataclass(eq=False, kw_only=True)
class SearchableFolder(FolderIndex[T | None, V]):
    """A folder whose items are found by their `texts`. An unreadable file's item is None.

    From 200 texts up, they and the items, whose type is `shape`, are kept in the file `cache`, and
    the next process reads only what has changed. A cache that is damaged is dropped.
    """

    texts: Callable[[T], Sequence[Text]]
    cache: Path
    shape: Any
    _on_disk: _Catalog | None = None
    _in_memory: tuple[object, _Catalog] | None = None

    @property
    def _path(self) -> str:
        return f"{self.cache}.{CACHE_VERSION}.sqlite"

    def search(self, query: str, limit: int) -> list[tuple[T, int]]:
        """The best items as last read, each with the position of its text that matched. Blocks."""
        if not (items := self.items):
            return []
        try:
            matches = (self._on_disk or self._catalog_of(items)).search(query, limit)
        except sqlite3.Error:
            self._drop_cache()
            matches = self._catalog_of(items).search(query, limit)
        # Another process may have stored a file that this one has yet to see.
        found = ((items.get(name), position) for name, position in matches)
        return [(item, at) for item, at in found if item and at < len(self.texts(item))]

    def _catalog_of(self, items: Mapping[str, T | None]) -> _Catalog:
        if not (built := self._in_memory) or built[0] is not items:
            built = items, _Catalog()
            built[1].store((name, b"", self.texts(item)) for name, item in items.items() if item)
            self._in_memory = built
        return built[1]

    def _restore(self) -> None:
        for older in range(1, CACHE_VERSION):  # It would keep the text of deleted files.
            with suppress(OSError):
                os.unlink(f"{self.cache}.{older}.sqlite")
        if os.path.exists(self._path):
            try:
                row: Any = GenericAlias(tuple, (files.Signature | None, self.shape))
                decode = msgpack.Decoder(row).decode
                catalog = _Catalog(self._path)
                rows = catalog.database.execute("SELECT name, kept FROM files").fetchall()
                kept = {name: decode(data) for name, data in rows}
            except (sqlite3.Error, DecodeError, TypeError):
                self._drop_cache()
            else:
                stamps: dict[str, Stamp] = {name: stamp for name, (stamp, _) in kept.items()}
                super()._apply({name: item for name, (_, item) in kept.items()}, stamps)
                self._on_disk = catalog

    def _apply(self, parsed: Mapping[str, T | None], stamps: dict[str, Stamp]) -> None:
        changes = {**parsed, **dict.fromkeys(self.items.keys() - stamps.keys())}
        try:
            if not (catalog := self._on_disk) and changes:
                changes = {**self.items, **changes}
                if sum(len(self.texts(x)) for x in changes.values() if x) >= KEEP_ON_DISK_FROM:
                    os.close(files.open_creating(self._path, os.O_RDONLY))
                    catalog = _Catalog(self._path)
            if catalog:
                dropped = {name: self.items[name] for name in catalog.lacks(self.items)}
                self._keep(catalog, dropped | changes, stamps)
            self._on_disk = catalog
        except (sqlite3.Error, OSError):
            self._drop_cache()
        super()._apply(parsed, stamps)

    def _keep(
        self, catalog: _Catalog, changes: Mapping[str, T | None], stamps: Mapping[str, Stamp]
    ) -> None:
        """Store the changes in batches, so that a search waits for one at most."""
        names = sorted(changes, key=_file_id)
        for start in range(0, len(names), BULK_FILES):
            batch = []
            for name in names[start : start + BULK_FILES]:
                item, stamp = changes[name], stamps.get(name)
                settled = stamp if isinstance(stamp, tuple) else None
                now = files.signature(f"{self.folder}/{name}")
                # What has changed again since it was read must not replace another process's row.
                if now == settled or (now and stamp and not settled):
                    # An unreadable file is not kept, so that each process warns of it.
                    kept = msgpack.encode((settled, item)) if item else None
                    batch.append((name, kept, self.texts(item) if item else ()))
            catalog.store(batch)

    def _drop_cache(self) -> None:
        self._on_disk = None
        with suppress(OSError):
            os.unlink(self._path)


def _file_id(name: str) -> int:
    return int.from_bytes(blake2b(os.fsencode(name), digest_size=6).digest()) >> 2
