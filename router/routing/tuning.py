"""An agent's routing/ folder. An agent without one pays for a single `stat`."""

import logging
from pathlib import Path
from typing import Any

import msgspec

from router import documents
from router.errors import ConfigError
from router.routing.examples import Examples, ExamplesFile, embeddings_problem
from router.routing.gate import Gate
from router.watching import Watched

log = logging.getLogger("router")

NOTES = "notes.md"
EXAMPLES, PRIVATE_EXAMPLES = "examples.json", "examples.private.json"
GATE, PRIVATE_GATE = "gate.json", "gate.private.json"
FILES = (NOTES, EXAMPLES, PRIVATE_EXAMPLES, GATE, PRIVATE_GATE)
MAX_BYTES = 100_000_000


class Tuning:
    """Private files were made from real turns: git ignores them, and guests never see them."""

    def __init__(self, folder: Path, cache_folder: Path) -> None:
        self._watched = Watched(folder, lambda _: FILES, _load)
        self._cache_folder = cache_folder
        self._examples: dict[bool, Examples | None] = {}

    def refreshed(self) -> "Tuning":
        if self._watched.refresh():
            self._examples.clear()
        return self

    @property
    def notes(self) -> str:
        return str(self._watched.items.get(NOTES, ""))

    def gate(self, *, private: bool) -> Gate | None:
        items = self._watched.items
        gate: Gate | None = (items.get(PRIVATE_GATE) if private else None) or items.get(GATE)
        return gate

    def examples(self, *, private: bool) -> Examples | None:
        if private not in self._examples:
            items = self._watched.items
            names = (EXAMPLES, PRIVATE_EXAMPLES) if private else (EXAMPLES,)
            sources = [items[name] for name in names if name in items]
            self._examples[private] = Examples(sources, self._cache_folder) if sources else None
        return self._examples[private]


def _load(path: Path) -> Any:
    text = documents.read(path, MAX_BYTES)
    if path.name == NOTES:
        return text.strip()
    shape: type[Gate | ExamplesFile] = Gate if path.name.startswith("gate") else ExamplesFile
    try:
        loaded = msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise ConfigError(f"{path}: {error}") from None
    if isinstance(loaded, Gate) and loaded.centres and (problem := embeddings_problem()):
        log.warning("%s is set aside, so the model decides every message: %s", path.name, problem)
        return None
    return loaded
