"""The one text index: SQLite FTS5 over a watched folder, as a cache that rebuilds itself."""

import os
import re
import sqlite3
import unicodedata
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from router import files
from router.watching import Watched

T = TypeVar("T")
S = TypeVar("S", str, list[str])
Text = tuple[str, str]
"""A title, which weighs more, and a body."""

# Raise it when the tables, the terms or any stored item's shape change.
CACHE_VERSION = 1
KEEP_ON_DISK_FROM = 200
MAX_QUERY_TERMS = 64
MAX_QUERY_CHARACTERS = 4000
_TEXTS_PER_FILE = 1 << 16

_TEXTS = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS texts"
    " USING fts5(title, body, tokenize='porter unicode61 remove_diacritics 2')"
)
_FILES = "CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name TEXT, kept BLOB)"
_INSERT = "INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)"
_BEST = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts, 2, 1), rowid LIMIT ?"

# Not compiled here: that takes 7 ms, and most starts search nothing.
_UNSPACED = "[\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+"
_PARTICLES = "[のはがをにでとも]{1,2}|です|ます|すか|した|ませ|せん|いま|てい|あり|りま"
# A Chinese character between kana, after 的, or by itself.
_LONE_CHARACTER = "(?<=的)[\u3400-\u9fff]|(?<![\u3400-\u9fff])[\u3400-\u9fff](?![\u3400-\u9fff])"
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

    return re.sub(_UNSPACED, pairs, unicodedata.normalize("NFKC", text))


def _expression(query: str) -> str:
    """Any of the query's telling words. Each is quoted, so none is taken for FTS5's syntax."""
    query = unicodedata.normalize("NFKC", " ".join(_both_ends(query, MAX_QUERY_CHARACTERS)))
    terms = []
    for number, word in enumerate(re.findall(rf"{_UNSPACED}|(?:(?!{_UNSPACED})[^\W_])+", query)):
        if re.match(_UNSPACED, word):
            pairs = [word[start : start + 2] for start in range(max(len(word) - 1, 1))]
            terms += [f'"{pair}"' for pair in pairs if not re.fullmatch(_PARTICLES, pair)]
            # A word of one character starts whichever pair it stands in.
            terms += [f'"{letter}"*' for letter in re.findall(_LONE_CHARACTER, word)]
        elif word.lower() not in _STOP_WORDS or _is_name(word, first=not number):
            terms.append(f'"{word.lower()}"')
    head, tail = _both_ends(list(dict.fromkeys(terms)), MAX_QUERY_TERMS)
    return " OR ".join([*head, *tail])


def _is_name(word: str, *, first: bool) -> bool:
    """A capital can make a name of a stop word: IT, Will."""
    return len(word) > 1 and (word.isupper() or (word.istitle() and not first))


def _both_ends(whole: S, most: int) -> tuple[S, S]:
    """People paste a text and ask before it or after it."""
    return whole[: most // 2], whole[max(most // 2, len(whole) - most // 2) :]


class TextIndex:
    """A fixed list of texts, in memory."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute(_TEXTS)
        self._database.executemany(_INSERT, ((n, *map(_indexed, t)) for n, t in enumerate(texts)))

    def ranked(self, query: str, limit: int) -> list[int]:
        """The positions of the best matches."""
        expression = _expression(query)
        return (
            [n for (n,) in self._database.execute(_BEST, (expression, limit))] if expression else []
        )


def best_of(query: str, rankings: Iterable[Sequence[T]], text: Callable[[T], Text]) -> list[T]:
    """Merge the results of several indexes, whose own scores cannot be compared."""
    lists = [ranking for ranking in rankings if ranking]
    found = [item for ranking in lists for item in ranking]
    if len(lists) < 2:
        return found
    return [found[n] for n in TextIndex(map(text, found)).ranked(query, len(found))]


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
        self._database.executescript(
            f"PRAGMA synchronous=OFF; PRAGMA secure_delete=FAST; {_FILES}; {_TEXTS}"
        )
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
            database.execute("BEGIN IMMEDIATE")
            # What has changed again since it was read must not replace another process's row.
            changes = sorted(
                (_file_id(name), name) for name in watched.touched if watched.is_current(name)
            )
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
        watched.touched.difference_update(name for _, name in changes)
        return database


def _file_id(name: str) -> int:
    return int.from_bytes(blake2b(os.fsencode(name), digest_size=6).digest()) >> 2
