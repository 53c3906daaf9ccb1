"""Notices which files of a folder have changed, and reads only those."""

import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from router.files import Signature, signature

T = TypeVar("T")

SCAN_EVERY_SECONDS = 0.5
# File times move in ticks, so a file this fresh can change again and keep its signature.
# Until then, its content stands for it.
SETTLED_AFTER_NS = 20_000_000
_STAMP_BYTES = 65536


class Watched(Generic[T]):
    """`items` holds the parsed files, by the relative paths that `list_files` gives.

    `touched` gathers the paths that were read or dropped, for whoever keeps a copy.
    """

    def __init__(
        self,
        folder: Path,
        list_files: Callable[[Path], Iterable[str]],
        parse: Callable[[Path], T],
        *,
        large_from: int = 64,
    ) -> None:
        self.folder = folder
        self.items: dict[str, T] = {}
        self.stamps: dict[str, Signature | bytes | None] = {}
        self.touched: set[str] = set()
        self._list_files = list_files
        self._parse = parse
        self._large_from = large_from
        self._folder_signature: Signature | None = None
        self._scanned_at = 0.0

    @property
    def exists(self) -> bool:
        """Whether the folder did, at the last refresh."""
        return self._folder_signature is not None

    def refresh(self) -> bool:
        """Bring `items` up to date, and say whether it changed.

        A large folder is scanned when its listing changes, and otherwise twice a second.
        """
        folder_signature, now = signature(self.folder), time.monotonic()
        if (
            len(self.items) > self._large_from
            and folder_signature == self._folder_signature
            and now - self._scanned_at < SCAN_EVERY_SECONDS
        ):
            return False
        stamps = self._scan() if folder_signature else {}
        changed = False
        if stamps != self.stamps:
            # All are parsed first, so that one which raises leaves the change still to be seen.
            stale = sorted(name for name, stamp in stamps.items() if self.stamps.get(name) != stamp)
            parsed = {name: self._parse(self.folder / name) for name in stale}
            gone = self.items.keys() - stamps.keys()
            changed = bool(gone) or any(self.items.get(n, self) != parsed[n] for n in stale)
            for name in gone:
                del self.items[name]
            self.items |= parsed
            self.touched.update(gone, stale)
            self.stamps = stamps
        self._folder_signature, self._scanned_at = folder_signature, now
        return changed

    def is_current(self, name: str) -> bool:
        """False if the file is known to have changed since it was read or dropped."""
        now, stamp = signature(f"{self.folder}/{name}"), self.stamps.get(name)
        return now == stamp if isinstance(stamp, tuple) else bool(now) == (name in self.items)

    def expire(self) -> None:
        """Make the next refresh scan, however large the folder."""
        self._scanned_at = -math.inf

    def put(self, name: str, item: T, content: bytes) -> None:
        """Note a file that this process just wrote, which then needs no parsing."""
        self.items[name], self.stamps[name] = item, content[:_STAMP_BYTES]
        self.touched.add(name)

    def discard(self, name: str) -> None:
        self.items.pop(name, None)
        self.stamps.pop(name, None)
        self.touched.add(name)

    def accept_listing(self) -> None:
        """This process changed the folder and reported it here, which needs no scan."""
        self._folder_signature = signature(self.folder)

    def _scan(self) -> dict[str, Signature | bytes | None]:
        stamps: dict[str, Signature | bytes | None] = {}
        settled, folder = time.time_ns() - SETTLED_AFTER_NS, f"{self.folder}/"
        for name in self._list_files(self.folder):
            if current := signature(folder + name):
                stamps[name] = current if current[0] < settled else _start(folder + name) or current
        return stamps


def _start(path: str) -> bytes | None:
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.read(descriptor, _STAMP_BYTES)
        finally:
            os.close(descriptor)
    return None
