"""Sends the reply of a turn that went on after an approval to the chat that it came from."""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from telegram import Bot

from router.access.sender import ACCESS_ORDER
from router.daemon.channels.telegram.sending import REFUSALS, send, split
from router.daemon.channels.telegram.watching import FolderWatch, pause
from router.daemon.intake import Intake
from router.daemon.outcome import Outcome
from router.errors import log
from router.session.outbox import Outbox, Reply
from router.storage.threads import in_thread

COULD_NOT_GO_ON = "Error: what was waiting for approval can no longer be done, and was not run."
ACCESS_CHANGED = "Note: your approval was answered, but your access has changed since."


def conversation_in(chat: int, topic: int | None) -> str:
    return f"{chat}/{topic or ''}"


def _place_of(conversation: str) -> tuple[int, int | None]:
    chat, _, topic = conversation.partition("/")
    return int(chat), int(topic) if topic else None


class Pusher:
    """Empties one bot's outbox."""

    def __init__(self, channel: str, bot: Bot, intake: Intake) -> None:
        self._channel = channel
        self._bot = bot
        self._intake = intake
        self._outbox = Outbox(intake.project.layout, channel)

    async def run(self, drained: asyncio.Event) -> None:
        """Push replies as they are left, and look once more after `drained` is set."""
        watch = FolderWatch(self._outbox.folder)
        while True:
            is_last_look = drained.is_set()
            if watch.has_changed():
                try:
                    for file, reply in await in_thread(self._outbox.waiting):
                        await self._push(file, reply)
                except OSError as error:  # The bot must still take messages.
                    log.warning("%s: replies cannot be pushed: %s", self._channel, error)
            if is_last_look:
                return
            await pause(drained)

    async def _push(self, file: Path, reply: Reply) -> None:
        parts = list(split(self._text(reply)))
        try:
            chat, topic = _place_of(reply.conversation)
            for number in range(reply.sent, len(parts)):
                await send(self._bot, chat, parts[number], topic)
                if parts[number + 1 :]:
                    with suppress(OSError):  # A full disk must not cut the reply short.
                        await self._outbox.store(file, replace(reply, sent=number + 1))
        except (*REFUSALS, ValueError) as error:
            log.warning("%s: a reply to %s was not sent: %s", self._channel, reply.sender, error)
        file.unlink(missing_ok=True)

    def _text(self, reply: Reply) -> str:
        """What its sender may be told now, which may be long after the turn."""
        sender = self._intake.sender(self._channel, reply.sender, alone=reply.alone)
        if not sender.may_use(reply.agent):
            return ""
        if reply.result is None:
            return COULD_NOT_GO_ON
        if ACCESS_ORDER.index(sender.access_to(reply.agent)) < ACCESS_ORDER.index(reply.access):
            return ACCESS_CHANGED
        return Outcome.of(reply.result, in_detail=reply.access == "write").text
