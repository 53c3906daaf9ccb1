"""The earlier texts of a layer's entries."""

import os
from pathlib import Path

from router.storage import files

KEPT = 20


class Versions:
    """The last 20 texts of each entry, in the layer's `.versions/`."""

    def __init__(self, layer_folder: Path) -> None:
        self._folder = layer_folder / ".versions"

    def of(self, slug: str) -> list[Path]:
        """Oldest first."""
        names = os.listdir(folder) if (folder := self._folder / slug).is_dir() else []
        return [folder / n for n in sorted(names) if n.endswith(".md") and n[:-3].isdigit()]

    def slugs(self) -> list[str]:
        return sorted(os.listdir(self._folder)) if self._folder.is_dir() else []

    def keep(self, slug: str, data: bytes) -> None:
        files.replace(self._make_room(slug), data, sync=False, alone=True)

    def take(self, slug: str, entry: Path) -> None:
        """Move a deleted entry here, which works even if it cannot be read."""
        if entry.is_symlink():  # A relative link would lead nowhere from here.
            self.keep(slug, entry.read_bytes())
            entry.unlink()
        else:
            files.make_folder(self._folder / slug)
            entry.rename(self._make_room(slug))

    def _make_room(self, slug: str) -> Path:
        kept = self.of(slug)
        for path in kept[: -(KEPT - 1)]:
            path.unlink()
        return self._folder / slug / f"{int(kept[-1].stem) + 1 if kept else 1:08}.md"
