"""Shows each approval that waits to each of a bot's approvers, once, in their private chat."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from telegram import Bot
from telegram.error import TelegramError

from router.access.approval import Approval
from router.access.sender import Sender, sender_on
from router.daemon.channels.telegram.buttons import buttons_for
from router.daemon.channels.telegram.sending import REFUSALS, send, split
from router.daemon.channels.telegram.watching import FolderWatch, pause
from router.daemon.intake import Intake
from router.errors import NotWaitingError, log
from router.settings import Settings
from router.storage import files
from router.storage.threads import finish_in_thread, in_thread
from router.text import printable_name

# An approval's id, and the id of somebody who is asked.
_Asked = tuple[str, str]


class Announcer:
    """Follows the approvals of all channels and processes.

    Its `folder` has a file for each approval and approver, with the id of the message sent.
    """

    def __init__(self, channel: str, bot: Bot, intake: Intake, folder: Path) -> None:
        self._channel = channel
        self._bot = bot
        self._intake = intake
        self._folder = folder
        self._watch = FolderWatch(intake.project.layout.approvals)
        self._settings: Settings | None = None
        self._approvers: dict[str, Sender] = {}
        self._unreachable: set[str] = set()
        self._messages: dict[_Asked, int] = {}

    async def run(self, stopping: asyncio.Event) -> None:
        self._messages |= await in_thread(self._stored_messages)
        self._watch.reset()
        while not stopping.is_set():
            self._follow_settings()
            if (self._approvers or self._messages) and self._watch.has_changed():
                try:
                    await self._catch_up(stopping)
                except OSError as error:  # The bot must still take messages.
                    log.warning("%s: approvals cannot be shown: %s", self._channel, error)
            await pause(stopping)

    def heard_from(self, chat: str) -> None:
        """A bot can write to somebody only after they have written to it."""
        if chat in self._unreachable:
            self._unreachable.remove(chat)
            self._watch.reset()

    def _follow_settings(self) -> None:
        if (settings := self._intake.project.settings) is self._settings:
            return
        groups = (g for g in settings.peer_groups.values() if g.channel == self._channel)
        ids = [id for g in groups if g.approves for id in g.external_peers if id.isdecimal()]
        self._approvers = {id: sender_on(settings, self._channel, id) for id in ids}
        self._settings = settings
        self._unreachable.clear()
        self._watch.reset()

    async def _catch_up(self, stopping: asyncio.Event) -> None:
        waiting = await in_thread(self._intake.project.approvals)
        ids = {approval.id for approval in waiting}
        unsent = [(a, to) for a in waiting for to in self._approvers if self._is_due(a, to)]
        for approval, to in unsent:
            self._follow_settings()  # Sending many takes long, and a right may go meanwhile.
            if not stopping.is_set() and self._is_due(approval, to) and self._waits(approval.id):
                await self._announce(approval, to)
        for id, to in [asked for asked in self._messages if asked[0] not in ids]:
            if not (stopping.is_set() or self._waits(id)):
                await self._withdraw(id, to)

    def _is_due(self, approval: Approval, to: str) -> bool:
        if (approval.id, to) in self._messages or to in self._unreachable:
            return False
        return to in self._approvers and self._approvers[to].approves_for(approval.agent)

    def _waits(self, id: str) -> bool:
        try:
            self._intake.project.waiting.find(id)
        except NotWaitingError:
            return False
        return True

    async def _announce(self, approval: Approval, to: str) -> None:
        *parts, last = split(_question(approval))
        try:
            for part in parts:
                await send(self._bot, int(to), part)
            message = await send(self._bot, int(to), last, buttons=buttons_for(approval.id))
        except REFUSALS as error:
            notice = "%s: %s cannot be asked to approve until they write to the bot: %s"
            log.warning(notice, self._channel, to, error)
            self._unreachable.add(to)
            return
        self._messages[approval.id, to] = number = message.message_id if message else 0
        with suppress(OSError):  # At worst it is shown again after a restart.
            await finish_in_thread(files.replace, self._file(approval.id, to), str(number))

    async def _withdraw(self, id: str, to: str) -> None:
        """Take the buttons from an approval that no longer waits. One that stays is harmless."""
        with suppress(TelegramError):
            await self._bot.edit_message_reply_markup(int(to), self._messages.pop((id, to)))
        self._file(id, to).unlink(missing_ok=True)

    def _file(self, id: str, to: str) -> Path:
        return self._folder / f"{id}.{to}"

    def _stored_messages(self) -> dict[_Asked, int]:
        messages = {}
        for file in self._folder.glob("[!.]*"):
            with suppress(ValueError):
                messages[file.stem, str(int(file.suffix[1:]))] = int(file.read_text())
        return messages


def _question(approval: Approval) -> str:
    """One line for each argument, with escapes for whatever could forge a line or hide text."""
    lines = [
        f"Agent: {approval.agent}",
        f"Asked by: {approval.asker}",
        f"Tool: {approval.tool}",
        *(f"• {name}: {_as_json(value)}" for name, value in approval.all_arguments.items()),
        *(f"• {name}: {_as_json(value)} (default)" for name, value in approval.defaults.items()),
    ]
    return "\n".join(["Approval needed", *map(printable_name, lines), f"Id: {approval.id}"])


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
