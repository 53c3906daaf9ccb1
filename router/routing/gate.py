"""A linear classifier that hands over the messages it is sure of, with no model call.

It is stored as JSON and applied here, so only its training needs scikit-learn.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from router.journal.history import PastMessage

MAX_CHARACTERS = 1000
WEIGHT_UNIT = 0.01
DIMENSIONS = 384

_LEANS_ON_HISTORY = re.compile(
    r"^\W*(and|but|or|so|then|yes|no|ok(ay)?|(what|how) about)\b"
    r"|\b(it|its|that|this|these|those|them|they|he|she|him|her|there|one|same|also|too|again"
    r"|instead|other|another|else|more|previous|earlier|above)\b",
    re.IGNORECASE,
)
_ABOUT_MEMORY = re.compile(r"\b(remember|forget)\b", re.IGNORECASE)


def needs_history(message: str, history: Sequence[PastMessage]) -> bool:
    """Errs towards yes: a short message, an answer to a question, or one not in English."""
    return bool(history) and (
        len(message.split()) < 4
        or history[-1].text.rstrip().endswith("?")
        or not all(letter.isascii() for letter in message if letter.isalpha())
        or bool(_LEANS_ON_HISTORY.search(message))
    )


def term_groups(message: str) -> tuple[Counter[str], Counter[str]]:
    """Words and pairs of words; and runs of 2 to 5 characters, marked with `~`."""
    words = re.findall(r"\w+", message[:MAX_CHARACTERS].lower())
    runs = (
        f"~{padded[start : start + size]}"
        for padded in (f" {word} " for word in words)
        for size in range(2, 6)
        for start in range(len(padded) - size + 1)
    )
    return Counter([*words, *map(" ".join, pairwise(words))]), Counter(runs)


def vector(message: str, rarity: Callable[[str], float]) -> dict[str, float]:
    """TF-IDF. Unknown terms count towards its length, which makes strange messages uncertain."""
    weighted: dict[str, float] = {}
    for counts in term_groups(message):
        group = {term: (1 + math.log(count)) * rarity(term) for term, count in counts.items()}
        length = math.hypot(*group.values())
        weighted |= {term: value / length for term, value in group.items()}
    return weighted


class Gate(Struct, frozen=True, kw_only=True):
    """A trained classifier, as gate.json stores it.

    `terms` gives each term's rarity, then its weight for each route, in hundredths. `centres` stand
    for the meanings of each route's cases. A message can share a route's words and be about
    something else, so it must also come within `min_closeness` of one.
    """

    version: Literal[1] = 1
    routes: list[str]
    threshold: float
    intercepts: list[float]
    unknown_rarity: int
    min_closeness: float = 0
    centres: dict[str, list[list[int]]] = {}
    terms: dict[str, list[int]]

    def __post_init__(self) -> None:
        sizes = {len(self.intercepts), *(len(row) - 1 for row in self.terms.values())}
        if sizes != {len(self.routes)}:
            raise ValueError("each term needs one weight for each route")
        if any({len(row) for row in rows} != {DIMENSIONS} for rows in self.centres.values()):
            raise ValueError(f"each centre needs {DIMENSIONS} numbers")

    def guess(self, message: str) -> tuple[str, float]:
        """The likeliest route, and its probability."""
        unknown, scores = [self.unknown_rarity], self.intercepts
        for term, value in vector(message, lambda t: self.terms.get(t, unknown)[0] or 1).items():
            if row := self.terms.get(term):
                scale = value * WEIGHT_UNIT
                scores = [score + scale * w for score, w in zip(scores, row[1:], strict=True)]
        best = max(scores)
        return self.routes[scores.index(best)], 1 / sum(math.exp(s - best) for s in scores)

    def route(self, message: str, history: Sequence[PastMessage]) -> tuple[str, float] | None:
        """None if the model should decide: a hand-over would also skip any save."""
        if len(message) > MAX_CHARACTERS or _ABOUT_MEMORY.search(message):
            return None
        if needs_history(message, history):
            return None
        route, confidence = self.guess(message)
        sure = confidence >= self.threshold and self._is_familiar(message, route)
        return (route, confidence) if sure else None

    def _is_familiar(self, message: str, route: str) -> bool:
        if route not in self.centres:
            return True
        from router.routing.embeddings import closeness

        return closeness(message, self.centres[route]) >= self.min_closeness
