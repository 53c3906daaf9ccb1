"""The one text index: SQLite FTS5 over a watched folder, as a cache that rebuilds itself."""

import os
import re
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from router import files
from router.watching import Watched

T = TypeVar("T")
Text = tuple[str, str]
"""A title, which weighs more, and a body."""

# Raise it when the tables, the terms or any stored item's shape change.
CACHE_VERSION = 1
KEEP_ON_DISK_FROM = 200
MAX_QUERY_TERMS = 48
MAX_QUERY_CHARACTERS = 4000
_TEXTS_PER_FILE = 1 << 16

_TEXTS = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS texts"
    " USING fts5(title, body, tokenize='porter unicode61 remove_diacritics 2')"
)
_FILES = "CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name TEXT, kept BLOB)"
_INSERT = "INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)"
_BEST = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts, 2, 1), rowid LIMIT ?"

_UNSPACED = re.compile("[\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_ONLY_HIRAGANA = re.compile("[\u3041-\u309f]+")
_STOP_WORDS = frozenset(
    """a about again am an and any are as at be been but by can could d did do does for from had has
    have he her him his how i if in is it its ll m me my of on or our please re s she should so t
    tell than that the their them then there these they this to us ve was we were what when where
    which who whom why will with would you your""".split()  # noqa: SIM905
)


def _indexed(text: str) -> str:
    """Chinese, Japanese and Korean runs become overlapping pairs, then their last character."""
    if text.isascii():
        return text

    def pairs(run: re.Match[str]) -> str:
        return "".join(f" {run[0][start : start + 2]} " for start in range(len(run[0])))

    return _UNSPACED.sub(pairs, unicodedata.normalize("NFKC", text))


def _expression(query: str) -> str:
    """Any of the query's telling words. Each is quoted, so none is taken for FTS5's syntax."""
    query = unicodedata.normalize("NFKC", query[:MAX_QUERY_CHARACTERS]).lower()
    words = re.findall(r"[^\W_]+", _UNSPACED.sub(" ", query))
    for run in _UNSPACED.findall(query):
        words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    words = [word for word in dict.fromkeys(words) if word not in _STOP_WORDS]
    words = [word for word in words if not _ONLY_HIRAGANA.fullmatch(word)] or words
    lone = {word for word in words if len(word) == 1 and _UNSPACED.match(word)}
    return " OR ".join(f'"{word}"{"*" * (word in lone)}' for word in words[:MAX_QUERY_TERMS])


def best_of(query: str, rankings: Iterable[Sequence[T]], text: Callable[[T], Text]) -> list[T]:
    """Merge the results of several indexes, whose own scores cannot be compared."""
    lists = [ranking for ranking in rankings if ranking]
    found = [item for ranking in lists for item in ranking]
    if len(lists) < 2:
        return found
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_TEXTS)
        rows = ((number, *map(_indexed, text(item))) for number, item in enumerate(found))
        database.executemany(_INSERT, rows)
        return [found[n] for (n,) in database.execute(_BEST, (_expression(query), len(found)))]


class Catalog(Generic[T]):
    """Makes the items of `watched` searchable by their `texts`.

    For a large folder it also keeps the items in `cache`, so that the next process reads only
    the files that have changed since. `shape` is the items' type.
    """

    def __init__(
        self, watched: Watched[T], cache: Path, shape: Any, texts: Callable[[T], Sequence[Text]]
    ) -> None:
        self._watched = watched
        self._path = f"{cache}.{CACHE_VERSION}.sqlite"
        self._texts = texts
        self._database: sqlite3.Connection | None = None
        if os.path.exists(self._path):
            try:
                self._load(shape)
            except (sqlite3.Error, msgspec.DecodeError, TypeError, OSError):
                self._discard()

    def refresh(self) -> bool:
        changed = self._watched.refresh()
        if self._watched.touched and len(self._watched.items) >= KEEP_ON_DISK_FROM:
            self._using(lambda database: [])
        return changed

    def search(self, query: str, limit: int) -> list[tuple[T, int]]:
        """The best items, each with the position of the text that matched."""
        items = self._watched.items
        if not items or not (expression := _expression(query)):
            return []

        def best(database: sqlite3.Connection) -> list[tuple[T, int]]:
            found = []
            for (row,) in database.execute(_BEST, (expression, limit)).fetchall():
                file, position = divmod(row, _TEXTS_PER_FILE)
                (name,) = database.execute(
                    "SELECT name FROM files WHERE id = ?", (file,)
                ).fetchone() or ("",)
                # Another process may have stored a file that this one has yet to see.
                if name in items and position < len(self._texts(items[name])):
                    found.append((items[name], position))
            return found

        return self._using(best)

    def _using(self, work: Callable[[sqlite3.Connection], list[Any]]) -> list[Any]:
        """If the cache is damaged or cannot be written, this process goes on in memory."""
        try:
            on_disk = len(self._watched.items) >= KEEP_ON_DISK_FROM
            return work(self._store_changes(self._database or self._connect(on_disk=on_disk)))
        except (sqlite3.Error, OSError):
            self._discard()
            return work(self._store_changes(self._connect(on_disk=False)))

    def _connect(self, *, on_disk: bool) -> sqlite3.Connection:
        if on_disk:
            os.close(files.open_creating(self._path, os.O_RDONLY))
        where = self._path if on_disk else ":memory:"
        self._database = sqlite3.connect(where, timeout=20, check_same_thread=False)
        self._database.executescript(f"PRAGMA synchronous=OFF; {_FILES}; {_TEXTS}")
        return self._database

    def _load(self, shape: Any) -> None:
        decode = msgspec.msgpack.Decoder(tuple[files.Signature | None, shape]).decode
        rows = self._connect(on_disk=True).execute("SELECT name, kept FROM files")
        for name, kept in rows.fetchall():
            self._watched.stamps[name], self._watched.items[name] = decode(kept)

    def _discard(self) -> None:
        if self._database:
            self._database.close()
        self._database = None
        self._watched.touched.update(self._watched.items)
        with suppress(OSError):
            os.unlink(self._path)

    def _store_changes(self, database: sqlite3.Connection) -> sqlite3.Connection:
        watched = self._watched
        if not watched.touched:
            return database
        with database:
            # Ids come from names, so that equal scores rank alike however the cache was built.
            changes = sorted((_file_id(name), name) for name in watched.touched)
            for file, _ in changes:
                if database.execute("DELETE FROM files WHERE id = ?", (file,)).rowcount:
                    span = file * _TEXTS_PER_FILE, (file + 1) * _TEXTS_PER_FILE - 1
                    database.execute("DELETE FROM texts WHERE rowid BETWEEN ? AND ?", span)
            for file, name in changes:
                # An unreadable file is not kept, so that each process warns of it.
                if item := watched.items.get(name):
                    stamp = watched.stamps[name]
                    kept = msgspec.msgpack.encode(
                        (stamp if isinstance(stamp, tuple) else None, item)
                    )
                    database.execute("INSERT INTO files VALUES (?, ?, ?)", (file, name, kept))
                    texts = enumerate(self._texts(item)[:_TEXTS_PER_FILE], file * _TEXTS_PER_FILE)
                    database.executemany(_INSERT, ((row, *map(_indexed, t)) for row, t in texts))
        watched.touched.clear()
        return database


def _file_id(name: str) -> int:
    return int.from_bytes(blake2b(os.fsencode(name), digest_size=6).digest()) >> 2
