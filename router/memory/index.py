"""A layer's MEMORY.md."""

import logging
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from router import files
from router.memory.entry import Entry
from router.workspace.listing import index_text

log = logging.getLogger("router")

HEADER = "# Memory Index\n\n"
_CHECKSUM_BYTES = 8


class IndexFile:
    """The layer's lock file holds checksums of the last two indexes written.

    They show a hand edit, and another process's save. Two, since a kill may come between writing
    the checksum and the index.
    """

    def __init__(self, path: Path, lock: Path) -> None:
        self._path = path
        self._entries: list[Entry] | None = None
        self._signature: files.Signature | None = None
        self._checksum = b""
        # The entries are read after this, so what was saved before needs no second scan.
        with suppress(OSError):
            self._checksum = lock.read_bytes()[:_CHECKSUM_BYTES]

    def lists(self, entries: list[Entry]) -> bool:
        """Whether it was written from this very list, and not touched since."""
        return entries is self._entries and files.signature(self._path) == self._signature

    def written_by_another(self, lock: int) -> bool:
        return os.pread(lock, _CHECKSUM_BYTES, 0) != self._checksum

    def mend(self, entries: list[Entry], lock: int) -> None:
        if self.lists(entries) or not (entries or self._path.exists()):
            return
        text = index_text(HEADER, (entry.index_line() for entry in entries)).encode()
        stored = self._path.read_bytes() if self._path.exists() else b""
        new, old = (b"%08x" % zlib.crc32(data) for data in (text, stored))
        if stored != text and old not in os.pread(lock, 2 * _CHECKSUM_BYTES, 0):
            self._back_up_typed_lines(stored, text)
        os.pwrite(lock, new + old, 0)
        if stored != text:
            files.replace(self._path, text, sync=False, alone=True)
        self._entries, self._signature, self._checksum = entries, files.signature(self._path), new

    def _back_up_typed_lines(self, stored: bytes, rebuilt: bytes) -> None:
        typed = set(stored.removeprefix(b"\xef\xbb\xbf").splitlines()) - set(rebuilt.splitlines())
        if any(line.strip() for line in typed):
            backup = self._path.with_name(f"{self._path.name}.{time.time_ns()}.bak")
            files.replace(backup, stored)
            log.warning(
                "%s is rebuilt from the entries, and held other lines; they are kept in %s",
                self._path,
                backup.name,
            )
