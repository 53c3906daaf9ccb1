"""A project's layers and shelves, each opened once and shared by the agents that use it."""

import os
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from router.layout import Layout
from router.memory.layer import Layer
from router.memory.library import Shelf
from router.memory.view import Memory


class Stores:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.layer = cache(self._layer)
        self.memory = cache(lambda agent, others=(): Memory(agent, self.layer, others))
        self._shelves = cache(self._shelf)

    def shelves(self, folders: Sequence[str]) -> list[Shelf]:
        return [self._shelves(os.path.normpath(folder)) for folder in folders]

    def _layer(self, folder: str) -> Layer:
        """`folder` is relative to the root. The cache lies in it, and so goes where it goes."""
        return Layer(path := self._layout.root / folder, path / ".cache" / "entries")

    def _shelf(self, folder: str) -> Shelf:
        path = self._layout.root / os.path.expanduser(folder)
        inside = not folder.startswith(("/", "~", ".."))
        name = f"docs-{zlib.crc32(os.fsencode(folder)):08x}"
        return Shelf(path, folder if inside else Path(folder).name, self._layout.cache / name)
