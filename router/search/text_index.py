"""A full-text index, and the merging of several."""

import sqlite3
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from router.search.terms import expression, indexed

T = TypeVar("T")
Text = tuple[str, str]
"""A title, which weighs more, and a body."""

_TEXTS = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS texts"
    " USING fts5(title, body, tokenize='porter unicode61 remove_diacritics 2')"
)
_INSERT = "INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)"
_BEST = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts, 2, 1), rowid LIMIT ?"


class TextIndex:
    """Numbered texts in a database, which is in memory unless `path` names a file."""

    def __init__(self, texts: Iterable[tuple[int, Text]] = (), path: str = ":memory:") -> None:
        self.database = sqlite3.connect(path, timeout=20, check_same_thread=False)
        weakref.finalize(self, self.database.close)
        self.database.executescript(f"PRAGMA synchronous=OFF; PRAGMA secure_delete=FAST; {_TEXTS}")
        with self.database:
            self.add(texts)

    def add(self, texts: Iterable[tuple[int, Text]]) -> None:
        if rows := [(number, *map(indexed, text)) for number, text in texts]:
            self.database.executemany(_INSERT, rows)

    def ranked(self, query: str, limit: int) -> list[int]:
        """The numbers of the best matches."""
        if not (wanted := expression(query)):
            return []
        return [number for (number,) in self.database.execute(_BEST, (wanted, limit)).fetchall()]


def best_of(query: str, rankings: Iterable[Sequence[T]], text: Callable[[T], Text]) -> list[T]:
    """Merge the results of several indexes, whose own scores cannot be compared."""
    lists = [ranking for ranking in rankings if ranking]
    found = [item for ranking in lists for item in ranking]
    if len(lists) < 2:
        return found
    return [found[n] for n in TextIndex(enumerate(map(text, found))).ranked(query, len(found))]
