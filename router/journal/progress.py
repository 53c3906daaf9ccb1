"""What a chain has done so far, kept so that it can stop and go on without repeating an effect."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from router.errors import log
from router.storage import files
from router.storage.threads import finish_in_thread

T = TypeVar("T")
_DEED = " deed"


class Progress:
    """The finished steps of one user message, each under a key that is the same in every attempt.

    With a `file`, they outlive the process. Nothing is written before the first effect, so a turn
    that has none pays almost nothing. Once it is `halted`, for that reason, no effect may start.
    `deeds` says in words what each effect did.
    """

    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self.halted = ""
        self.deeds: dict[str, str] = {}
        self._records: dict[str, msgspec.Raw] = {}
        self._unwritten: list[tuple[str, object]] = []
        if file:
            self._load(file)
        self.is_resumed = bool(self._records)
        self._number = self.get("number", int) or 0

    @property
    def has_effects(self) -> bool:
        return any(self.deeds.values())

    def get(self, key: str, kind: type[T]) -> T | None:
        """What an earlier attempt recorded."""
        stored = self._records.get(key)
        return msgspec.json.decode(stored, type=kind) if stored else None

    def put(self, key: str, value: object) -> None:
        self._unwritten.append((key, value))
        if self.file and self.deeds:
            self.save()

    def answer(self, key: str, value: object) -> None:
        """Record what came from outside, for this attempt to `get` as well as later ones."""
        self._records[key] = msgspec.Raw(msgspec.json.encode(value))
        self.put(key, value)

    def next_number(self) -> int:
        """A number that no attempt at this chain has been given."""
        self._number += 1
        self.put("number", self._number)
        return self._number

    async def keep_in(self, file: Path) -> None:
        """Make sure that `file` holds all that is recorded so far, or raise OSError."""
        if file == self.file:
            self._write(file)
            await finish_in_thread(_sync, file)
            return
        written = self.file.read_bytes() if self.file and self.file.exists() else b""
        rest = msgspec.json.Encoder().encode_lines(self._unwritten)
        await finish_in_thread(files.replace, file, written + b"\n" + rest)

    def save(self) -> None:
        try:
            if self.file and self._unwritten:
                self._write(self.file)
        except OSError as error:
            self.halt(error)

    async def begin_effect(self, key: str, deed: str) -> None:
        """Record for certain that an effect is about to start, or raise OSError."""
        if self.file:
            self._write(self.file, (key + _DEED, f"perhaps {deed}"))
            await finish_in_thread(_sync, self.file)
        self.deeds[key] = f"perhaps {deed}"

    def end_effect(self, key: str, deed: str) -> None:
        """Say what an effect turned out to do, if anything. The next `put` records it."""
        self.deeds[key] = deed
        self._unwritten.append((key + _DEED, deed))

    def halt(self, error: OSError) -> None:
        if not self.halted:
            self.halted = f"its records cannot be written: {error.strerror or error}"
            log.warning("a turn may have no more effects, since %s", self.halted)

    def account(self, prefix: str = "") -> str:
        """What was done under these keys, to follow a sentence about a failure."""
        done = [deed for key, deed in self.deeds.items() if deed and key.startswith(prefix)]
        return f". By then it {'; '.join(done)}. It did nothing else" if done else ""

    def _load(self, file: Path) -> None:
        with suppress(FileNotFoundError):
            for line in file.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):  # A crash may have cut it short.
                    key, value = msgspec.json.decode(line, type=tuple[str, msgspec.Raw])
                    self._records[key] = value
                    if key.endswith(_DEED):
                        self.deeds[key.removesuffix(_DEED)] = msgspec.json.decode(value)

    def _write(self, file: Path, *more: tuple[str, object]) -> None:
        lines = msgspec.json.Encoder().encode_lines([*self._unwritten, *more])
        with files.opened(file, os.O_RDWR | os.O_APPEND) as descriptor:
            files.append_lines(descriptor, lines)
        self._unwritten.clear()


def _sync(file: Path) -> None:
    for path in (file, file.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
