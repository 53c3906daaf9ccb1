"""The earlier texts of a file."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from router.storage import files

KEPT = 20
MAX_BYTES = 100_000_000


class Versions:
    """One file's last 20 texts, in a folder of their own. Past 100 MB, only the newest are kept."""

    def __init__(self, folder: Path, suffix: str = "", *, may_be_large: bool = True) -> None:
        self._folder = folder
        self._suffix = suffix
        self._may_be_large = may_be_large

    def newest_first(self) -> list[Path]:
        return [self._folder / name for name in self._names()]

    def keep(self, file: Path) -> None:
        """Keep what `file` holds, which is about to be replaced or removed but not written to."""
        names = self._names()
        # A change that failed has kept it already, and copies would push older texts out.
        if names and _are_alike(file, self._folder / names[0]):
            return
        target = self._folder / f"{int(names[0][:8]) + 1 if names else 1:08}{self._suffix}"
        if not names:
            files.make_folder(self._folder)
        if not _linked(file, target):
            shutil.copyfile(file, partial := self._folder / ".saving.tmp")
            with files.opened(partial) as descriptor:
                os.fsync(descriptor)
            os.replace(partial, target)
        room = MAX_BYTES - target.stat().st_size
        for count, name in enumerate(names, 2):
            if self._may_be_large:
                room -= os.stat(f"{self._folder}/{name}").st_size
            if count > KEPT or room < 0:
                os.unlink(f"{self._folder}/{name}")

    def delete(self) -> None:
        for file in (*self.newest_first(), self._folder / ".saving.tmp"):
            file.unlink(missing_ok=True)
        with suppress(OSError):  # It may hold the versions of files in a folder of the same name.
            self._folder.rmdir()

    def _names(self) -> list[str]:
        is_version = re.compile(rf"\d{{8}}{re.escape(self._suffix)}").fullmatch
        with suppress(FileNotFoundError):
            return sorted(filter(is_version, os.listdir(self._folder)), reverse=True)
        return []


def _are_alike(one: Path, other: Path) -> bool:
    with suppress(OSError):
        size = one.stat().st_size
        return size == other.stat().st_size <= MAX_BYTES and one.read_bytes() == other.read_bytes()
    return False


def _linked(file: Path, target: Path) -> bool:
    """A second name costs no copy, and is safe if no third could change the text later."""
    with suppress(OSError):
        if not file.is_symlink() and file.stat().st_nlink == 1:
            os.link(file, target)
            return True
    return False
