"""The one way in which a folder's files are kept in memory and followed as they change."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Generic, TypeVar

from router.storage.files import Signature, signature
from router.storage.locks import queue
from router.storage.threads import in_thread

T = TypeVar("T")
V = TypeVar("V")
Stamp = Signature | bytes | None

SCAN_EVERY_SECONDS = 0.5
# A turn that can do with a view this old does not wait while more files than this are read.
RECENT_SECONDS = 1
BULK_FILES = 100
# File times move in ticks, so a file this fresh can change again and keep its signature.
# Until then, its content stands for it.
SETTLED_AFTER_NS = 20_000_000
_STAMP_BYTES = 65536


@dataclass(eq=False)
class FolderIndex(Generic[T, V]):
    """The parsed files of one folder. Only those that have changed are read again.

    `items` holds what `parse` made of each file, by the paths that `list_files` gives, and `view`
    what `assemble` made of them all. Both are replaced and never changed, so any thread may read.
    """

    folder: Path
    list_files: Callable[[Path], Iterable[str]]
    parse: Callable[[Path], T]
    assemble: Callable[[Mapping[str, T]], V]
    large_from: int = 64

    def __post_init__(self) -> None:
        self.items: Mapping[str, T] = {}
        self.view = self.assemble({})
        self.catching_up = False
        self._stamps: dict[str, Stamp] = {}
        self._listing: Signature | None = None
        self._checked_at = self._followed_at = -math.inf
        self._writing = threading.Lock()

    async def update(self) -> None:
        """Bring the index up to date, in a thread if there is anything to read."""
        if self.catching_up or self._is_current():
            return
        async with queue(self):
            recent = time.monotonic() - max(self._checked_at, self._followed_at) < RECENT_SECONDS
            if not self.catching_up and await in_thread(self.refresh, recent) is False:
                self.catching_up = True
                threading.Thread(target=self._catch_up, daemon=True).start()

    async def follow(self) -> None:
        """Look at the listing alone. If this is done often, no turn waits for a bulk change."""
        if signature(self.folder) != self._listing:
            await self.update()
        self._followed_at = time.monotonic()

    def refresh(self, unless_bulk: bool = False, *, rescan: bool = False) -> bool:
        """Bring the index up to date, blocking. False if it stood back from a bulk change."""
        with self._writing:
            if not rescan and self._is_current():
                return True
            if not self._stamps:
                self._restore()
            listing = signature(self.folder)
            stamps = self._scan() if listing else {}
            stale = sorted(name for name in stamps if self._has_changed(name, stamps[name]))
            if unless_bulk and len(stale) > BULK_FILES:
                return False
            # All are parsed first, so that one which raises leaves the change still to be seen.
            self._apply({name: self.parse(self.folder / name) for name in stale}, stamps)
            self._listing, self._checked_at = listing, time.monotonic()
        return True

    def record(self, written: Mapping[str, tuple[T, bytes]], deleted: str = "") -> None:
        """Note files that this process has just written or deleted, which spares a scan."""
        with self._writing:
            stamps = self._stamps | {n: data[:_STAMP_BYTES] for n, (_, data) in written.items()}
            stamps.pop(deleted, None)
            self._apply({name: item for name, (item, _) in written.items()}, stamps)

    def accept_listing(self) -> None:
        """Take every change to the folder's listing so far as recorded."""
        self._listing = signature(self.folder)

    def _has_changed(self, name: str, stamp: Stamp) -> bool:
        """A file that has only settled since it was read has not."""
        if isinstance(known := self._stamps.get(name), bytes) and len(known) < _STAMP_BYTES:
            return known != (stamp if isinstance(stamp, bytes) else _start(f"{self.folder}/{name}"))
        return known != stamp

    def _restore(self) -> None:
        """Start from what an earlier process kept, if this kind of index keeps anything."""

    def _apply(self, parsed: Mapping[str, T], stamps: dict[str, Stamp]) -> None:
        gone = self.items.keys() - stamps.keys()
        if gone or any(self.items.get(name, self) != item for name, item in parsed.items()):
            items = {**self.items, **parsed}
            items = {name: items[name] for name in sorted(stamps)}
            self.view, self.items = self.assemble(items), items
        self._stamps = stamps

    def _catch_up(self) -> None:
        try:
            self.refresh()
        finally:
            self.catching_up = False

    def _is_current(self) -> bool:
        """A large folder is trusted for half a second, if its listing is the same."""
        if (listing := signature(self.folder)) != self._listing:
            return False
        if len(self._stamps) > self.large_from:
            return time.monotonic() - self._checked_at < SCAN_EVERY_SECONDS
        if is_current := listing is None or self._scan() == self._stamps:
            self._checked_at = time.monotonic()
        return is_current

    def _scan(self) -> dict[str, Stamp]:
        stamps: dict[str, Stamp] = {}
        settled, folder = time.time_ns() - SETTLED_AFTER_NS, f"{self.folder}/"
        for name in self.list_files(self.folder):
            if current := signature(folder + name):
                stamps[name] = current if current[0] < settled else _start(folder + name) or current
        return stamps


def _start(path: str) -> bytes | None:
    """Opened so that a pipe does not block."""
    with suppress(OSError), FileIO(path, opener=lambda *_: os.open(path, os.O_NONBLOCK)) as file:
        return file.read(_STAMP_BYTES)
    return None
