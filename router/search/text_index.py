"""A full-text index: what it takes of a text, what it seeks of a question, and ranking."""

import re
import sqlite3
import unicodedata
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from router.text import words

T = TypeVar("T")
Text = tuple[str, str]
"""A title, which weighs more, and a body."""

# Marks are part of a word: in many scripts they are its vowels.
_TOKENS = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
_TEXTS = f'CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(title, body, tokenize="{_TOKENS}")'
_INSERT = "INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)"
_BEST = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts, 2, 1), rowid LIMIT ?"
S = TypeVar("S", str, list[str])

MAX_QUERY_TERMS = 64
MAX_QUERY_CHARACTERS = 4000

# Not compiled here: that takes 7 ms, and most starts search nothing.
_UNSPACED = "[\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+"
# Thai, Lao, Myanmar and Khmer have no spaces either, and their letters are far fewer.
_ALPHABETIC_UNSPACED = "[\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3]+"
# What writers may leave out: Hebrew's and Arabic's vowel marks, joiners, and emoji selectors.
_OPTIONAL = "[\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\ufe00-\ufe0f]"
# FTS5 passes over the accents of Latin letters only.
_UNACCENTED = str.maketrans("άέήίόύώёΆΈΉΊΌΎΏЁ", "αεηιουωеΑΕΗΙΟΥΩЕ")
_PARTICLES = "[のはがをにでとも]{1,2}|です|ます|すか|した|ませ|せん|いま|てい|あり|りま"
# A Chinese character between kana, after 的, or by itself.
_LONE_CHARACTER = "(?<=的)[\u3400-\u9fff]|(?<![\u3400-\u9fff])[\u3400-\u9fff](?![\u3400-\u9fff])"
_STOP_WORDS = frozenset(
    """a about again am an and any are as at be been but by can could d did do does for from had has
    have he her him his how i if in is it its ll m me my of on or our please re s she should so t
    tell than that the their them then there these they this to us ve was we were what when where
    which who whom why will with would you your""".split()  # noqa: SIM905
)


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


def _normal(text: str) -> str:
    return re.sub(_OPTIONAL, "", unicodedata.normalize("NFKC", text)).translate(_UNACCENTED)


def _runs(word: str, size: int, last: int) -> list[str]:
    """The overlapping runs of `size` characters, down to one of `last` at the word's end."""
    return [word[start : start + size] for start in range(max(len(word) - last + 1, 1))]


def indexed(text: str) -> str:
    """Scripts that have no spaces become overlapping pairs, or runs of three."""
    if text.isascii():
        return text
    text = re.sub(_UNSPACED, lambda run: f" {' '.join(_runs(run[0], 2, 1))} ", _normal(text))
    text = re.sub(_ALPHABETIC_UNSPACED, lambda run: f" {' '.join(_runs(run[0], 3, 2))} ", text)
    return text.casefold()


def expression(query: str) -> str:
    """Any of the query's telling words. Each is quoted, so none is taken for FTS5's syntax."""
    query = _normal(" ".join(_both_ends(query, MAX_QUERY_CHARACTERS)))
    terms = []
    apart = re.sub(f"{_UNSPACED}|{_ALPHABETIC_UNSPACED}", r" \g<0> ", query)
    for number, word in enumerate(words(apart)):
        if re.match(_UNSPACED, word):
            terms += [
                f'"{pair}"' for pair in _runs(word, 2, 2) if not re.fullmatch(_PARTICLES, pair)
            ]
            # A word of one character starts whichever pair it stands in.
            terms += [f'"{letter}"*' for letter in re.findall(_LONE_CHARACTER, word)]
        elif re.match(_ALPHABETIC_UNSPACED, word):
            terms += [f'"{run}"*' for run in _runs(word, 3, 3)]
        elif word.lower() not in _STOP_WORDS or _is_name(word, first=not number):
            terms.append(f'"{word.casefold()}"')
    head, tail = _both_ends(list(dict.fromkeys(terms)), MAX_QUERY_TERMS)
    return " OR ".join([*head, *tail])


def _is_name(word: str, *, first: bool) -> bool:
    """A capital can make a name of a stop word: IT, Will."""
    return len(word) > 1 and (word.isupper() or (word.istitle() and not first))


def _both_ends(whole: S, most: int) -> tuple[S, S]:
    """People paste a text and ask before it or after it."""
    return whole[: most // 2], whole[max(most // 2, len(whole) - most // 2) :]
