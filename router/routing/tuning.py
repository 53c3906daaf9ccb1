"""An agent's routing/ folder. An agent without one pays for a single `stat`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from router.errors import ConfigError, log
from router.routing.examples import Examples, ExamplesFile, embeddings_problem
from router.routing.gate import Gate
from router.storage import documents
from router.storage.folder_index import FolderIndex

NOTES = "notes.md"
EXAMPLES, PRIVATE_EXAMPLES = "examples.json", "examples.private.json"
GATE, PRIVATE_GATE = "gate.json", "gate.private.json"
FILES = (NOTES, EXAMPLES, PRIVATE_EXAMPLES, GATE, PRIVATE_GATE)
MAX_BYTES = 100_000_000


class Tuning(NamedTuple):
    """The notes, examples and gate that help one agent to route."""

    notes: str
    examples: Examples | None
    gate: Gate | None


class Tunings(NamedTuple):
    """An agent's two tunings. `private` adds what was made from real turns; no guest sees it."""

    public: Tuning
    private: Tuning


def tuning_index(folder: Path, cache_folder: Path) -> FolderIndex[Any, Tunings]:
    def assemble(items: Mapping[str, Any]) -> Tunings:
        def tuning(gate: Gate | None, *names: str) -> Tuning:
            sources = [items[name] for name in names if name in items]
            examples = Examples(sources, cache_folder) if sources else None
            return Tuning(items.get(NOTES, ""), examples, gate or items.get(GATE))

        private = tuning(items.get(PRIVATE_GATE), EXAMPLES, PRIVATE_EXAMPLES)
        return Tunings(tuning(None, EXAMPLES), private)

    return FolderIndex(folder, lambda _: FILES, _load, assemble)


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
