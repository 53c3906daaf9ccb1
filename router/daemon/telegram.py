"""The Telegram channel, by long polling. Needs the extra `telegram`."""

import asyncio
import logging
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from telegram import Bot, LinkPreviewOptions, Update
from telegram.error import BadRequest, ChatMigrated, Forbidden, NetworkError, RetryAfter

from router.daemon.desk import BusyError, ClosingError, Desk, Letter
from router.daemon.inbox import Inbox, Item

log = logging.getLogger("router")

POLL_SECONDS = 25
MAX_PART_UNITS = 4096
MAX_SEND_BACKOFF_SECONDS = 60
INTERRUPTED = (
    "Error: I was restarted while working on your message, and may have done a part of it."
    " Please check, and send it again if you need to."
)
ONLY_TEXT = "Error: I can only read text."


class TelegramChannel:
    """Lives across restarts of `run`, as do the turns that it has accepted."""

    def __init__(self, name: str, desk: Desk) -> None:
        self._name = name
        self._desk = desk
        project = desk.project
        settings = project.settings.channels[name]
        token = project.secrets.get(settings.token_env or "")
        self._bot = Bot(token, base_url=f"{settings.api_base.rstrip('/')}/bot")
        # By the bot's id, so that another bot under this name does not inherit its messages.
        bot_id = "".join(filter(str.isdecimal, token.partition(":")[0]))
        self._inbox = Inbox(project.layout.daemon / f"telegram-{bot_id}")
        self._in_hand: dict[int, asyncio.Task[None]] = {}
        self._backlog: dict[str, deque[Item]] = {}
        self._told_to_wait: set[str] = set()

    async def run(self, stopping: asyncio.Event) -> None:
        await self._bot.initialize()
        log.info("%s: polling as @%s", self._name, self._bot.username)
        polling, stopped = asyncio.create_task(self._poll()), asyncio.create_task(stopping.wait())
        try:
            await asyncio.wait([polling, stopped], return_when=asyncio.FIRST_COMPLETED)
            if polling.done():
                polling.result()
        finally:
            polling.cancel()
            stopped.cancel()
            self._backlog.clear()
        if self._in_hand:
            await asyncio.wait(
                self._in_hand.values(), timeout=self._desk.project.settings.daemon.drain_seconds
            )

    async def abandon(self) -> None:
        """Their files stay in the inbox."""
        self._backlog.clear()
        for task in (tasks := list(self._in_hand.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._bot.shutdown()

    async def _poll(self) -> None:
        if (last := self._inbox.last_seen()) is not None:
            self._inbox.mark_seen(last)
        for item in self._inbox.waiting():
            self._take(item)
        while True:
            # Asking with an offset is what confirms the updates before it.
            offset = None if last is None else last + 1
            updates = await self._bot.get_updates(
                offset, timeout=POLL_SECONDS, allowed_updates=["message"]
            )
            items = list(filter(None, map(self._admitted, updates)))
            for item in items:
                self._inbox.store(item)
            last = updates[-1].update_id if updates else None
            if last is not None:
                self._inbox.mark_seen(last)
            for item in items:
                self._take(item)

    def _admitted(self, update: Update) -> Item | None:
        """Strangers get no answer at all, and nothing of theirs is stored."""
        message = update.message
        if not (message and message.from_user) or message.from_user.is_bot or message.sender_chat:
            return None
        topic = message.message_thread_id if message.is_topic_message else None
        alone, text = message.chat.type == "private", message.text or ""
        item = Item(
            update.update_id, message.chat.id, str(message.from_user.id), alone, topic, text
        )
        if not self._desk.agents_for(self._desk.visitor(self._name, item.sender)):
            log.info(
                "%s: ignoring %s, for whom no peer group has an agent here", self._name, item.sender
            )
            return None
        if not text:
            item.parts = [ONLY_TEXT]
        return item if text or (alone and message.effective_attachment) else None

    def _take(self, item: Item) -> None:
        """A sender's messages go to the desk one at a time; the rest wait in the inbox."""
        if item.number in self._in_hand:
            return
        waiting = self._backlog.setdefault(item.sender, deque())
        if len(waiting) >= self._desk.project.settings.daemon.max_pending_per_sender:
            self._track(
                item, asyncio.create_task(self._turn_away(item, "too many messages are waiting"))
            )
            return
        waiting.append(item)
        if len(waiting) == 1:
            self._begin(item)

    def _begin(self, item: Item) -> None:
        visitor = self._desk.visitor(self._name, item.sender, alone=item.alone)
        agent = next(iter(self._desk.agents_for(visitor)), "")
        letter = Letter(visitor, agent, f"{item.chat}/{item.topic or ''}", item.text)
        try:
            task = self._desk.accept(letter, self._answer(item, letter))
            self._told_to_wait.discard(item.sender)
        except ClosingError:
            return
        except BusyError as error:
            task = asyncio.create_task(self._turn_away(item, str(error)))
        self._track(item, task)

    def _track(self, item: Item, task: asyncio.Task[None]) -> None:
        def go_on(_: object) -> None:
            del self._in_hand[item.number]
            if (waiting := self._backlog.get(item.sender)) and waiting[0] is item:
                waiting.popleft()
                if waiting:
                    self._begin(waiting[0])
                else:
                    del self._backlog[item.sender]

        self._in_hand[item.number] = task
        task.add_done_callback(go_on)

    async def _turn_away(self, item: Item, reason: str) -> None:
        """With one notice for each flood, or the notices would be one too."""
        if item.parts is None and item.started:
            item.parts = [INTERRUPTED]
        elif item.parts is None:
            item.parts = [] if item.sender in self._told_to_wait else [f"Error: {reason}"]
            self._told_to_wait.add(item.sender)
        await self._deliver(item)

    async def _answer(self, item: Item, letter: Letter) -> None:
        """A turn that may have started is never run again: its ops could repeat."""
        try:
            if item.parts is None and item.started:
                item.parts = [INTERRUPTED]
            elif item.parts is None:
                item.started = True
                self._inbox.store(item)
                item.parts = list(split((await self._desk.answer(letter)).text))
                self._inbox.store(item)
        except OSError as error:
            log.warning("%s: %s", self._name, error)
            item.parts = item.parts or [
                "Error: your message could not be stored; send it again later."
            ]
        await self._deliver(item)

    async def _deliver(self, item: Item) -> None:
        while item.parts:
            try:
                await self._send(item, item.parts[0])
            except (BadRequest, Forbidden) as error:
                log.warning("%s: a reply to %s was refused: %s", self._name, item.sender, error)
                break
            del item.parts[0]
            if item.parts:
                with suppress(OSError):  # A full disk must not cut the reply short.
                    self._inbox.store(item)
        self._inbox.remove(item)

    async def _send(self, item: Item, text: str) -> None:
        """As plain text, and with no preview, which would fetch any link that a model wrote."""
        no_preview, wait = LinkPreviewOptions(is_disabled=True), 0.5
        while text.strip():
            try:
                await self._bot.send_message(
                    item.chat, text, message_thread_id=item.topic, link_preview_options=no_preview
                )
                return
            except RetryAfter as error:
                with warnings.catch_warnings(action="ignore"):
                    asked = error.retry_after
                await asyncio.sleep(
                    asked.total_seconds() if isinstance(asked, timedelta) else asked
                )
            except ChatMigrated as error:  # A group that becomes a supergroup gets a new id.
                item.chat = error.new_chat_id
            except BadRequest:
                raise
            except NetworkError:
                await asyncio.sleep(wait := min(2 * wait, MAX_SEND_BACKOFF_SECONDS))


def split(text: str) -> Iterator[str]:
    """Parts that join to `text`, ending at a line or a word where one is near.

    Telegram's limit counts UTF-16 units, of which an emoji takes two.
    """
    while text:
        encoded = text[:MAX_PART_UNITS].encode("utf-16-le")
        part = encoded[: 2 * MAX_PART_UNITS].decode("utf-16-le", errors="ignore")
        if part != text:
            ends = (part.rfind(mark, len(part) // 2) + 1 for mark in ("\n", "。", " "))
            part = part[: next(filter(None, ends), len(part))]
        yield part
        text = text[len(part) :]
