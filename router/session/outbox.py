"""The replies of turns that went on after an approval, kept until a daemon has pushed them."""

import os
import time
from collections.abc import Awaitable
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from router.access.sender import Sender
from router.errors import InputError, NotWaitingError, log
from router.session.result import TurnResult
from router.session.waiting import WaitingTurn
from router.settings import Access
from router.storage import files
from router.storage.layout import Layout
from router.storage.threads import finish_in_thread


def can_push(channel: str) -> bool:
    """Whether a channel can send a message that no request is waiting for."""
    return channel.startswith("telegram")


class Reply(Struct, frozen=True):
    """The rest of a turn of `agent`, for a sender who had this `access` to it.

    It has no `result` if the turn could not go on. So many of its parts have been `sent`.
    """

    agent: str
    sender: str
    alone: bool
    access: Access
    conversation: str
    result: TurnResult | None
    sent: int = 0


class Outbox:
    """A folder of the replies that one channel has yet to push. Any process may add to it."""

    def __init__(self, layout: Layout, channel: str) -> None:
        self.folder = layout.daemon / "outbox" / quote(channel, safe="")

    async def keep_reply(
        self, stopped: WaitingTurn, sender: Sender, going_on: Awaitable[TurnResult]
    ) -> TurnResult:
        """Wait for the rest of a turn, and leave whatever is news to its sender."""
        try:
            result = await going_on
        except NotWaitingError:
            raise
        except InputError:
            await self._add(stopped, sender, None)
            raise
        waits_as_before = result.pending and all(a in stopped.approvals for a in result.pending)
        if result.reply or result.failures or not waits_as_before:
            await self._add(stopped, sender, result)
        return result

    def waiting(self) -> list[tuple[Path, Reply]]:
        """Each reply with its file, oldest first."""
        replies = []
        for file in sorted(self.folder.glob("*.json")):
            try:
                replies.append((file, msgspec.json.decode(file.read_bytes(), type=Reply)))
            except (msgspec.DecodeError, OSError) as error:
                log.warning("%s cannot be read, and its reply is not sent: %s", file, error)
        return replies

    async def store(self, file: Path, reply: Reply) -> None:
        await finish_in_thread(files.replace, file, msgspec.json.encode(reply))

    async def _add(self, stopped: WaitingTurn, sender: Sender, result: TurnResult | None) -> None:
        access, conversation = sender.access_to(stopped.agent), stopped.approvals[0].conversation
        reply = Reply(stopped.agent, sender.id, sender.alone, access, conversation, result)
        try:
            await self.store(self.folder / f"{time.time_ns()}-{os.urandom(4).hex()}.json", reply)
        except OSError as error:  # The turn has had its effects, so its result must be returned.
            log.warning("the reply cannot be sent to %s: %s", sender.id, error)
