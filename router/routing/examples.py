"""Labelled messages, of which the nearest are shown with each incoming one."""

from collections.abc import Collection, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from router.errors import ConfigError, extra_advice
from router.search.text_index import TextIndex
from router.text import clip

if TYPE_CHECKING:
    from router.routing.embeddings import VectorIndex

Match = Literal["embeddings", "words"]

SHOWN = 5
MAX_SHOWN_TOKENS = 100
# How many neighbours are looked through for those whose agents can be reached.
_CANDIDATES = 200


class Example(Struct, frozen=True):
    """A message, and the agent that should handle it."""

    message: str
    route: str


class ExamplesFile(Struct, frozen=True, kw_only=True):
    """The contents of examples.json: messages, under the agent that should handle them."""

    version: Literal[1] = 1
    match: Match = "words"
    examples: dict[str, list[str]]


def embeddings_installed() -> bool:
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


def embeddings_problem() -> str | None:
    """Loads the model, and says why if that fails."""
    if not embeddings_installed():
        return extra_advice("matching by embeddings", "tune")
    from router.routing.embeddings import embed

    try:
        embed("hello")
    except ConfigError as error:
        return str(error)
    return None


class Examples:
    """The examples of one or more files, matched as the first of those says."""

    def __init__(self, sources: Sequence[ExamplesFile], cache_folder: Path) -> None:
        self._match = sources[0].match
        self._cache_folder = cache_folder
        self._all = [
            Example(clip(message, MAX_SHOWN_TOKENS), route)
            for source in sources
            for route, messages in source.examples.items()
            for message in messages
        ]
        self.routes = {example.route for example in self._all}
        self._messages = {example.message for example in self._all}

    def __contains__(self, message: str) -> bool:
        return clip(message, MAX_SHOWN_TOKENS) in self._messages

    def nearest(self, message: str, routes: Collection[str]) -> tuple[Example, ...]:
        """Only those labelled with one of `routes`; the nearest last."""
        ranked = self._index.ranked(message, _CANDIDATES) if self._all else []
        usable = [self._all[n] for n in ranked if self._all[n].route in routes]
        return tuple(reversed(usable[:SHOWN]))

    @cached_property
    def _index(self) -> "TextIndex | VectorIndex":
        messages = [example.message for example in self._all]
        if self._match == "words":
            return TextIndex(enumerate((message, "") for message in messages))
        if problem := embeddings_problem():
            raise ConfigError(f'{problem}; or set "match" to "words" in routing/examples.json')
        from router.routing.embeddings import VectorIndex

        return VectorIndex(messages, self._cache_folder)
