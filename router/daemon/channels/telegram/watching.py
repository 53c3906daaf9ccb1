"""Noticing that another process has changed a folder, for the price of one `stat`."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from router.storage import files

WATCH_SECONDS = 0.5
# A file system's clock may tick so slowly that two changes get the same time.
_SETTLED_NANOSECONDS = 2_000_000_000


class FolderWatch:
    """Tells whether a folder's listing may have changed since the last look."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: files.Signature | None = None
        self._is_settled = False

    def has_changed(self) -> bool:
        now = files.signature(self._folder)
        changed = now != self._seen or not self._is_settled
        self._seen = now
        self._is_settled = now is None or time.time_ns() - now[0] > _SETTLED_NANOSECONDS
        return changed

    def reset(self) -> None:
        """Make the next look count as a change."""
        self._is_settled = False


async def pause(until: asyncio.Event) -> None:
    """Wait for the next look, or less if the event is set."""
    with suppress(TimeoutError):
        await asyncio.wait_for(until.wait(), WATCH_SECONDS)
