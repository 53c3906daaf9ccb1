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
        return [self._folder / slug / name for name in self._names(slug)]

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
        folder, names = self._folder / slug, self._names(slug)
        for name in names[: -(KEPT - 1)]:
            (folder / name).unlink()
        return folder / f"{int(names[-1][:-3]) + 1 if names else 1:08}.md"

    def _names(self, slug: str) -> list[str]:
        try:
            names = os.listdir(self._folder / slug)
        except FileNotFoundError:
            return []
        return sorted(name for name in names if name.endswith(".md") and name[:-3].isdigit())
