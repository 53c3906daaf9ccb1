"""What a chain has done so far, kept so that it can stop and go on without repeating an effect."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from router.storage import files
from router.storage.threads import finish_in_thread

T = TypeVar("T")


class Progress:
    """The finished steps of one user message, each under a key that is the same in every attempt.

    With a `file`, they outlive the process. Nothing is written before the first effect, so a turn
    that has none pays almost nothing. Once it is `halted`, for that reason, no effect may start.
    """

    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self.halted = ""
        self.deeds: dict[str, str] = {}
        self._records: dict[str, object] = {}
        self._unwritten: list[tuple[str, object]] = []
        if file:
            self._load(file)
        self.is_resumed = self.has_effects = bool(self._records)

    def get(self, key: str, kind: type[T]) -> T | None:
        """What an earlier attempt recorded."""
        stored = self._records.get(key)
        return msgspec.json.decode(stored, type=kind) if isinstance(stored, msgspec.Raw) else None

    def put(self, key: str, value: object) -> None:
        if self.file:
            self._unwritten.append((key, value))
            if self.has_effects:
                try:
                    self._write(self.file)
                except OSError as error:
                    self.halt(error)

    async def begin_effect(self, key: str, deed: str) -> None:
        """Record for certain that an effect is about to start, or raise OSError."""
        if self.file:
            self._unwritten.append((f"{key} began", deed))
            self._write(self.file)
            await finish_in_thread(_sync, self.file)
        self.has_effects = True

    def began(self, key: str) -> bool:
        return f"{key} began" in self._records

    def halt(self, error: OSError) -> None:
        self.halted = self.halted or f"its records cannot be written: {error.strerror or error}"

    def account(self, turn_key: str) -> str:
        """What a turn and its delegates have done, as the end of a sentence about its failure."""
        done = [deed for key, deed in self.deeds.items() if key.startswith(turn_key)]
        return f". Done before that: {'; '.join(done)}. Nothing else was done" if done else ""

    def _load(self, file: Path) -> None:
        with suppress(FileNotFoundError):
            for line in file.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):  # A crash may have cut it short.
                    key, value = msgspec.json.decode(line, type=tuple[str, msgspec.Raw])
                    self._records[key] = value

    def _write(self, file: Path) -> None:
        lines, self._unwritten = msgspec.json.Encoder().encode_lines(self._unwritten), []
        with files.opened(file, os.O_RDWR | os.O_APPEND) as descriptor:
            files.append_lines(descriptor, lines)


def _sync(file: Path) -> None:
    for path in (file, file.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
