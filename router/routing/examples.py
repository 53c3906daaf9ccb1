"""Labelled messages, of which the nearest are shown with each incoming one."""

from collections.abc import Collection, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from router.messages import Example, clip
from router.search import TextIndex

Match = Literal["embeddings", "words"]

MAX_SHOWN_TOKENS = 100
# How many neighbours are looked through for those whose agents can be reached.
_CANDIDATES = 200


class ExamplesFile(Struct, frozen=True, kw_only=True):
    """`examples` lists messages under the agent that should handle them."""

    version: Literal[1] = 1
    match: Match = "words"
    nearest: Annotated[int, Meta(ge=1, le=50)] = 5
    examples: dict[str, list[str]]

    @property
    def uses_embeddings(self) -> bool:
        return self.match == "embeddings"


class _Index(Protocol):
    def ranked(self, query: str, limit: int) -> list[int]: ...


def embeddings_installed() -> bool:
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


class Examples:
    """The first of `sources` says how they are matched."""

    def __init__(self, sources: Sequence[ExamplesFile], cache_folder: Path) -> None:
        self._settings = sources[0]
        self._cache_folder = cache_folder
        self._all = [
            Example(clip(message, MAX_SHOWN_TOKENS), route)
            for source in sources
            for route, messages in source.examples.items()
            for message in messages
        ]
        self._messages = {example.message for example in self._all}

    def __contains__(self, message: str) -> bool:
        return clip(message, MAX_SHOWN_TOKENS) in self._messages

    def nearest(self, message: str, routes: Collection[str]) -> tuple[Example, ...]:
        """Only those labelled with one of `routes`; the nearest last."""
        ranked = self._index.ranked(message, _CANDIDATES) if self._all else []
        usable = [self._all[n] for n in ranked if self._all[n].route in routes]
        return tuple(reversed(usable[: self._settings.nearest]))

    @cached_property
    def _index(self) -> _Index:
        messages = [example.message for example in self._all]
        if not self._settings.uses_embeddings:
            return TextIndex([(message, "") for message in messages])
        from router.routing.embeddings import VectorIndex

        return VectorIndex(messages, self._cache_folder)
