"""Gives a request that is sent again the answer of its first turn, even across a restart."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from router.daemon.intake import ClosingError, Incoming, Intake
from router.daemon.outcome import Outcome
from router.errors import RouterError
from router.journal.progress import Progress
from router.storage.threads import in_thread

KEYED_SECONDS = 24 * 3600
UNDELIVERED_SECONDS = 3600
# A client may time out just as its answer is sent. It then closes the connection, and repeats.
CONFIRMED_AFTER_SECONDS = 1
UNCONFIRMED_SECONDS = 60
_NEVER = float("inf")


class KeyReusedError(RouterError):
    """An idempotency key came with another request than the one that it first named."""


class Posted(NamedTuple):
    """A request as it came. It `is_repeat` if its client says that it has tried before."""

    incoming: Incoming
    body: bytes
    streams: bool
    key: str | None
    is_repeat: bool


class Attempt:
    """One run of a request's turn, which any number of connections may wait for."""

    def __init__(
        self, intake: Intake, posted: Posted, digest: str, file: Path, earlier: Sequence[Path]
    ) -> None:
        self.file, self.digest, self.is_keyed = file, digest, posted.key is not None
        self.progress = Progress(file)
        if self.progress.get("request", str) not in (None, digest):
            raise KeyReusedError
        self.progress.put("request", digest)
        self.is_sent = False
        self._pieces: list[str] = []
        self._grown = asyncio.Event()
        on_text = self._add if posted.streams else None
        work = intake.answer(posted.incoming, on_text, self.progress, earlier)
        self.task = intake.accept(posted.incoming, work)
        self.task.add_done_callback(lambda _: self._grown.set())

    async def pieces(self) -> AsyncIterator[str]:
        """The reply from its start, as it is written."""
        given = 0
        while given < len(self._pieces) or not self.task.done():
            if given < len(self._pieces):
                yield self._pieces[given]
                given += 1
            else:
                self._grown.clear()
                await self._grown.wait()

    async def outcome(self) -> Outcome:
        if not self.task.done():
            await asyncio.wait([self.task])
        if self.task.cancelled():
            reason = f"the daemon stopped partway through this message{self.progress.account()}"
            return Outcome.failed(ClosingError, reason)
        return self.task.result()

    def _add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._grown.set()


class Retries:
    """The attempts of one channel. Those that have ended are files in `.reyn/turns/`."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._folder = intake.project.layout.turns
        self._running: dict[Path, Attempt] = {}
        self._unconfirmed: dict[Path, asyncio.TimerHandle] = {}
        self._last_sent_on: dict[object, Path] = {}
        self._undelivered: dict[str, set[Path]] = {}
        for file in self._folder.glob("*-*.jsonl"):
            self._undelivered.setdefault(_conversation_of(file), set()).add(file)

    def attempt(self, posted: Posted, connection: object) -> Attempt:
        """The running attempt at this request, or else a new one that goes on from any earlier."""
        if received := self._last_sent_on.pop(connection, None):
            self._forget(received)
        sender, agent, conversation, *_ = posted.incoming
        digest = sha256(msgspec.json.encode(conversation) + posted.body).hexdigest()
        name = _hashed(sender.channel, sender.id, posted.key or [digest])
        if conversation and posted.key is None:
            name = f"{_hashed(sender.channel, sender.id, agent, conversation)}-{name}"
        file = self._folder / f"{name}.jsonl"
        if running := self._running.get(file):
            if running.digest != digest:
                raise KeyReusedError
            return running
        sent = file.with_suffix(".sent")
        if posted.is_repeat and _age(sent) < UNCONFIRMED_SECONDS:
            os.replace(sent, file)
        self._forget(sent)
        if (UNDELIVERED_SECONDS if posted.key is None else KEYED_SECONDS) < _age(file) < _NEVER:
            file.unlink()
        (earlier := self._undelivered.get(_conversation_of(file), set())).discard(file)
        attempt = self._running[file] = Attempt(self._intake, posted, digest, file, list(earlier))
        return attempt

    def finish(self, attempt: Attempt, outcome: Outcome, to: asyncio.BaseTransport | None) -> None:
        """Note that the end of the answer is about to be sent, unless its connection is closed."""
        if attempt.is_sent or self._running.get(attempt.file, attempt) is not attempt:
            return
        self._running.pop(attempt.file, None)
        if to is None or to.is_closing() or attempt.is_keyed:
            if outcome.reply or outcome.pending:
                attempt.progress.save()
            if conversation := _conversation_of(attempt.file):
                self._undelivered.setdefault(conversation, set()).add(attempt.file)
            return
        # The conversation has moved on, so the same words are now a new message.
        for file in self._undelivered.pop(_conversation_of(attempt.file), set()) - {*self._running}:
            with suppress(OSError):
                os.replace(file, file.with_suffix(".sent"))
        attempt.is_sent, sent = True, attempt.file.with_suffix(".sent")
        with suppress(OSError):  # A turn with no effect has no file, and is harmless to repeat.
            os.replace(attempt.file, sent)
            os.utime(sent)
            later = asyncio.get_running_loop().call_later
            self._unconfirmed[sent] = later(CONFIRMED_AFTER_SECONDS, self._confirm, sent, to)
            self._last_sent_on[to] = sent

    async def sweep(self) -> None:
        """Keep deleting the files that no request can match any more."""

        def delete_old() -> None:
            for file in self._folder.glob("*"):
                limit = UNCONFIRMED_SECONDS if file.suffix == ".sent" else KEYED_SECONDS
                if limit < _age(file) < _NEVER:
                    file.unlink()

        while True:
            with suppress(OSError):
                await in_thread(delete_old)
            waiting = self._undelivered.items()
            self._undelivered = {c: files for c, files in waiting if any(map(Path.exists, files))}
            await asyncio.sleep(UNDELIVERED_SECONDS)

    def _confirm(self, sent: Path, connection: asyncio.BaseTransport) -> None:
        del self._unconfirmed[sent]
        if self._last_sent_on.get(connection) == sent:
            del self._last_sent_on[connection]
        if not connection.is_closing():
            self._forget(sent)

    def _forget(self, sent: Path) -> None:
        if timer := self._unconfirmed.pop(sent, None):
            timer.cancel()
            self._last_sent_on = {c: s for c, s in self._last_sent_on.items() if s != sent}
        with suppress(OSError):
            sent.unlink()


def _hashed(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def _conversation_of(file: Path) -> str:
    """Empty for a request that has a key, or brings its own history."""
    return file.name.rpartition("-")[0]


def _age(file: Path) -> float:
    """Seconds since it was last written, which for a missing file is never."""
    try:
        return time.time() - file.stat().st_mtime
    except OSError:
        return _NEVER
