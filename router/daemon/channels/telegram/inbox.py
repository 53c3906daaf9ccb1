"""The messages that a bot has taken from Telegram, kept until they are answered."""

import time
from pathlib import Path

import msgspec

from router.errors import log
from router.storage import files

# Telegram keeps an update for a day, and after a week of silence numbers them afresh.
_REMEMBERED_SECONDS = 24 * 3600


class Item(msgspec.Struct):
    """A stored message. It is `started` before its turn runs; `parts` are left to send after."""

    number: int
    chat: int
    sender: str
    alone: bool
    topic: int | None
    text: str
    started: bool = False
    parts: list[str] | None = None


class Inbox:
    """A folder of the messages that were confirmed to Telegram and not yet answered."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last = folder / "last"

    def waiting(self) -> list[Item]:
        items = []
        for path in self._folder.glob("*.json"):
            try:
                items.append(msgspec.json.decode(path.read_bytes(), type=Item))
            except msgspec.DecodeError:
                log.warning("%s is damaged, and its message is not answered", path)
        return sorted(items, key=lambda item: item.number)

    def store(self, item: Item) -> None:
        files.replace(self._folder / f"{item.number}.json", msgspec.json.encode(item))

    def remove(self, item: Item) -> None:
        (self._folder / f"{item.number}.json").unlink(missing_ok=True)

    def mark_seen(self, number: int) -> None:
        files.replace(self._last, str(number))

    def last_seen(self) -> int | None:
        """The newest update that may come again, having been stored but not confirmed."""
        paths = [self._last, *self._folder.glob("*.json")]
        cutoff = time.time() - _REMEMBERED_SECONDS
        fresh = [path for path in paths if path.exists() and path.stat().st_mtime > cutoff]
        return max((int(p.read_text() if p == self._last else p.stem) for p in fresh), default=None)
