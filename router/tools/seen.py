"""What a turn has read of each file, so that no write destroys text which it has not seen."""

import sys
from hashlib import blake2b
from pathlib import Path

from msgspec import Struct

_MISSING = ""
_UNREADABLE = "?"


class Reading(Struct):
    """One text of a file, by its digest, and the ranges of its lines that the model was given.

    It `is_news` while the decision that mended an earlier reading by it is still running.
    """

    digest: str
    ranges: list[tuple[int, int]] = []
    is_news: bool = False

    @property
    def is_whole(self) -> bool:
        reached = 0
        for start, end in sorted(self.ranges):
            reached = max(reached, end) if start <= reached else reached
        return reached == sys.maxsize


class Seen(Struct):
    """The files that one turn has tried to read. None stands for the bytes of a missing file."""

    files: dict[str, Reading] = {}

    def start_decision(self) -> None:
        """The model has now had the results of all earlier reads."""
        for reading in self.files.values():
            reading.is_news = False

    def failed(self, file: Path) -> None:
        self.files.setdefault(str(file), Reading(_UNREADABLE))

    def opened(self, file: Path, data: bytes | None) -> None:
        is_news, reading = bool(self.objection(file, data)), self.files.get(str(file))
        if not reading or reading.digest != _digest(data):
            reading = self.files[str(file)] = Reading(_digest(data))
        reading.is_news = is_news

    def shown(self, file: Path, start: int, end: int | None) -> None:
        self.files[str(file)].ranges.append((start, sys.maxsize if end is None else end))

    def forget_lines(self) -> None:
        for reading in self.files.values():
            reading.ranges = []

    def changed(self, file: Path, old: bytes | None, new: bytes | None) -> None:
        """Note the turn's own change, which does not make its reading stale."""
        if (reading := self.files.get(str(file))) and reading.digest == _digest(old):
            ranges = [(0, sys.maxsize)] if old is None or reading.is_whole else []
            self.files[str(file)] = Reading(_digest(new), ranges, reading.is_news)

    def objection(self, file: Path, data: bytes | None) -> str | None:
        """Why the turn may not replace the file, which now holds `data`."""
        if not (reading := self.files.get(str(file))):
            return None
        if reading.digest == _UNREADABLE:
            return None if data is None else "it could not be read, so its text would be lost"
        if reading.digest != _digest(data):
            return "it has changed since it was read; read it again, or use append or edit"
        if data and not reading.is_whole:
            return "only a part of it was read; read the rest, or use append or edit"
        if data and reading.is_news:
            return "it was read only now, beside this write; write it again with what it holds"
        return None


def _digest(data: bytes | None) -> str:
    return _MISSING if data is None else blake2b(data, digest_size=16).hexdigest()
