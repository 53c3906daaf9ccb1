"""A layer's MEMORY.md, which is rebuilt from the entries."""

import os
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

from router.errors import log
from router.memory.entry import Entry
from router.storage import files

HEADER = "# Memory Index\n\n"


def write_index(path: Path, entries: Sequence[Entry], lock: int) -> None:
    """Make the file list `entries`, and keep a copy of it if a person has typed into it.

    To tell, the layer's `lock` file holds checksums of the last two indexes written. Two, since a
    kill may come between writing the checksum and the index.
    """
    if not (entries or path.exists()):
        return
    text = (HEADER + "".join([f"{entry.index_line()}\n" for entry in entries])).encode()
    stored = path.read_bytes() if path.exists() else b""
    new, old = (b"%08x" % zlib.crc32(data) for data in (text, stored))
    if stored != text and old not in os.pread(lock, len(new + old), 0):
        _back_up_typed_lines(path, stored, text)
    os.pwrite(lock, new + old, 0)
    if stored != text:
        files.replace(path, text, sync=False, alone=True)


def _back_up_typed_lines(path: Path, stored: bytes, rebuilt: bytes) -> None:
    typed = set(stored.removeprefix(b"\xef\xbb\xbf").splitlines()) - set(rebuilt.splitlines())
    if any(line.strip() for line in typed):
        backup = path.with_name(f"{path.name}.{time.time_ns()}.bak")
        files.replace(backup, stored)
        said = "%s is rebuilt from the entries, and held other lines; they are kept in %s"
        log.warning(said, path, backup.name)
