"""One agent's side of one conversation, as JSON lines."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from router.errors import log
from router.journal import now
from router.memory.entry import name_key
from router.storage import files, locks
from router.storage.layout import file_stem
from router.text import Json

Role = Literal["user", "agent"]


class PastMessage(msgspec.Struct, frozen=True):
    """An earlier message of a conversation, and the `day` on which it was sent, if that is known.

    `decision` outlines an agent's first decision. Unless it simply replied, `steps` has each of
    its decisions and what came of it.
    """

    role: Role
    text: str
    decision: Json = {}
    steps: Sequence[Json] = ()
    day: str = ""


class Line(msgspec.Struct, frozen=True):
    """One line of a history file."""

    role: Literal["user", "agent", "summary"]
    text: str
    ts: str = ""
    seq: int = 0
    meta: Json = {}

    @property
    def saved_names(self) -> set[str]:
        """The keys of the names under which its decisions saved facts."""
        decisions = (step.get("decision", {}) for step in (self.meta, *self.meta.get("steps", ())))
        return {name_key(fact["name"]) for d in decisions for fact in d.get("remember", ())}


_DECODER = msgspec.json.Decoder(Line)


class History(msgspec.Struct, frozen=True):
    """A conversation that is stored here. Its first line has its `id`, if its name cannot."""

    path: Path
    id: str = ""

    def newest_first(self) -> Generator[Line]:
        """Reads from the end, so a turn costs the same however long the history is."""
        with suppress(FileNotFoundError), open(self.path, "rb", 0) as file:
            yield from self._decode(file.fileno())

    async def append(self, lines: Sequence[Line]) -> None:
        """Number `lines` after whatever any process has stored, and add them together."""
        async with locks.locked(self.path, os.O_RDWR | os.O_APPEND) as descriptor:
            last = next((line.seq for line in self._decode(descriptor) if line.seq), 0)
            numbered = [
                Line(line.role, line.text, line.ts or now(), seq, line.meta)
                for seq, line in enumerate(lines, last + 1)
            ]
            if not last and numbered and self.id and file_stem(self.id) != self.id:
                numbered[0] = replace(numbered[0], meta=lines[0].meta | {"conversation": self.id})
            files.append_lines(descriptor, msgspec.json.Encoder().encode_lines(numbered))

    def _decode(self, descriptor: int) -> Iterator[Line]:
        for raw in files.lines_backwards(descriptor):
            if raw.strip():
                try:
                    yield _DECODER.decode(raw.removeprefix(b"\xef\xbb\xbf"))
                except (msgspec.DecodeError, UnicodeDecodeError):
                    log.warning("%s: passing over a damaged line", self.path)


class GivenHistory:
    """A conversation that is kept elsewhere: by its client, or by the agent that handed it over."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines

    @classmethod
    def of(cls, messages: Sequence[PastMessage]) -> "GivenHistory":
        """Messages in a row from one side become one."""
        lines: list[Line] = []
        for role, run in groupby((m for m in messages if m.text.strip()), lambda m: m.role):
            said = list(run)
            lines.append(Line(role, "\n\n".join(m.text for m in said), said[0].day, len(lines) + 1))
        return cls(lines)

    def newest_first(self) -> Generator[Line]:
        yield from reversed(self._lines)
