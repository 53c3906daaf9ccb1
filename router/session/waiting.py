"""The turns that wait for approval. They are files, so any process can make one go on."""

import os
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from router.access.approval import Approval
from router.access.sender import OWNER, Sender, sender_on
from router.errors import LimitError, NotWaitingError, log
from router.journal.history import PastMessage
from router.journal.progress import Progress
from router.settings import Settings
from router.storage import files, locks
from router.storage.threads import finish_in_thread, in_thread
from router.text import Json
from router.tools.consent import CHAIN_ID_LENGTH

MAX_WAITING = 10_000
_ID = re.compile(rf"[0-9a-f]{{{CHAIN_ID_LENGTH}}}-\d+")


class WaitingTurn(Struct, frozen=True):
    """A turn of `agent` that has stopped, with the history that its caller brought, if any.

    `alone` is as for its sender, and `context` and `instructions` as its message had them.
    """

    agent: str
    approvals: tuple[Approval, ...]
    alone: bool
    history: Sequence[PastMessage] | None
    context: Json = {}
    instructions: str = ""

    def sender(self, settings: Settings) -> Sender:
        """Whose turn it is, with the groups that they have now."""
        channel, user = self.approvals[0].channel, self.approvals[0].user
        return OWNER if user is None else sender_on(settings, channel, user, alone=self.alone)

    @property
    def is_expired(self) -> bool:
        first = min(datetime.fromisoformat(approval.expires) for approval in self.approvals)
        return first <= datetime.now(UTC)


class WaitingTurns(Struct, frozen=True):
    """A folder with two files for each chain that waits: its WaitingTurn, and its progress."""

    folder: Path

    def approvals(self, by: Sender = OWNER) -> list[Approval]:
        """Those that this sender may answer, oldest first. What has expired is deleted."""
        found: list[Approval] = []
        for file in self.folder.glob("*.json"):
            if (turn := _read(file)) and turn.is_expired:
                self._remove_unless_held(file)
            elif turn:
                found += (a for a in turn.approvals if by.approves_for(a.agent))
        return sorted(found, key=lambda approval: approval.expires)

    def find(self, approval_id: str, by: Sender = OWNER) -> tuple[WaitingTurn, Approval]:
        """One that is not this sender's to answer is, to them, one that does not exist."""
        turn = _read(self._file(approval_id)) if _ID.fullmatch(approval_id) else None
        if turn and not turn.is_expired:
            for approval in turn.approvals:
                if approval.id == approval_id and by.approves_for(approval.agent):
                    return turn, approval
        fault = f"no approval '{approval_id[:40]}' is waiting"
        raise NotWaitingError(f"{fault}; it may have been answered, or have expired")

    async def keep(self, turn: WaitingTurn, progress: Progress) -> None:
        file = self._file(turn.approvals[0].id)
        if not file.exists() and await in_thread(self._is_full):
            raise LimitError(f"{MAX_WAITING:,} turns are already waiting for approval")
        await progress.keep_in(file.with_suffix(".jsonl"))
        await finish_in_thread(files.replace, file, msgspec.json.encode(turn))

    @asynccontextmanager
    async def held(self, approval_id: str) -> AsyncIterator[Progress]:
        """The progress of an approval's chain, which nobody else can go on with meanwhile."""
        file = self._file(approval_id)
        async with locks.locked(records := file.with_suffix(".jsonl")):
            try:
                yield Progress(records)
            finally:
                if not file.exists():
                    records.unlink(missing_ok=True)

    def remove(self, approval_id: str) -> None:
        """End the wait of a chain that is held."""
        self._file(approval_id).unlink(missing_ok=True)

    def _file(self, approval_id: str) -> Path:
        return self.folder / f"{approval_id[:CHAIN_ID_LENGTH]}.json"

    def _is_full(self) -> bool:
        def count() -> int:
            return len(os.listdir(self.folder)) // 2 if self.folder.is_dir() else 0

        if count() >= MAX_WAITING:
            self.approvals()
        return count() >= MAX_WAITING

    def _remove_unless_held(self, file: Path) -> None:
        with suppress(OSError), files.opened(records := file.with_suffix(".jsonl")) as descriptor:
            if locks.try_lock(descriptor):
                file.unlink(missing_ok=True)
                records.unlink()


def plain_values(context: Mapping[str, object]) -> Json:
    """Those that are the same after they have been stored as JSON."""
    plain = {}
    for key, value in context.items():
        with suppress(TypeError, ValueError, OverflowError, RecursionError):
            if isinstance(key, str) and msgspec.json.decode(msgspec.json.encode(value)) == value:
                plain[key] = value
    return plain


def _read(file: Path) -> WaitingTurn | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=WaitingTurn)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        log.warning("%s is damaged, and passed over: %s", file, error)
        return None
