"""A layer's MEMORY.md, which is rebuilt from the entries."""

import os
import re
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

from router.errors import ConfigError, log
from router.memory.entry import Entry
from router.storage import documents, files

HEADER = "# Memory Index\n\n"
MAX_TYPED_DESCRIPTION = 1000
_INDEX_LINE = re.compile(r"\s*[-*]\s*\[.*\]\((.+\.md)\)(?: [—–-] (.*))?")  # noqa: RUF001


def take_typed_text(path: Path, entries: Sequence[Entry], lock: int) -> str:
    """The facts that a person has typed into the index. A copy is kept of any other edit.

    To tell, the layer's `lock` file holds checksums of the last two indexes written. Two, since a
    kill may come between writing the checksum and the index.
    """
    stored = path.read_bytes() if path.exists() else b""
    if not stored or _checksum(stored) in os.pread(lock, 16, 0):
        return ""
    listed = {entry.index_line() for entry in entries} | {HEADER.strip()}
    try:
        lines = documents.decode(stored, path).splitlines()
    except ConfigError:
        lines = ["- [unreadable](MEMORY.md)"]
    added = [line for line in lines if line.strip() and line not in listed]
    typed = typed_facts(added)
    if set(added) - set(typed.split("\n")):
        files.replace(backup := path.with_name(f"{path.name}.{time.time_ns()}.bak"), stored)
        said = "%s is rebuilt from the entries, and held other lines; its text is kept in %s"
        log.warning(said, path, backup.name)
    return typed


def typed_facts(lines: Sequence[str]) -> str:
    """The lines of an index that list no entry; nothing if those are only headings."""
    typed = [x for x in lines if x.strip() and x != HEADER.strip() and not _INDEX_LINE.fullmatch(x)]
    return "\n".join(typed) if any(not line.startswith("#") for line in typed) else ""


def facts_in_a_line(typed: str) -> str:
    """A description that holds the facts themselves, so that they are in every prompt."""
    lines = (line.strip("-* ") for line in typed.split("\n") if not line.startswith("#"))
    return "; ".join(lines)[:MAX_TYPED_DESCRIPTION]


def write_index(path: Path, entries: Sequence[Entry], lock: int) -> None:
    if entries or path.exists():
        text = (HEADER + "".join([f"{entry.index_line()}\n" for entry in entries])).encode()
        stored = path.read_bytes() if path.exists() else b""
        os.pwrite(lock, _checksum(text) + _checksum(stored), 0)
        if stored != text:
            files.replace(path, text, sync=False, alone=True)


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)
