"""The Telegram channel, by long polling. Needs the extra `telegram`."""

import asyncio
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

import msgspec
import tenacity
from telegram import Bot, LinkPreviewOptions, Update
from telegram.error import BadRequest, ChatMigrated, Forbidden, NetworkError, RetryAfter

from router.daemon.intake import BusyError, ClosingError, Incoming, Intake
from router.errors import log
from router.storage import files

# Telegram keeps an update for a day, and after a week of silence numbers them afresh.
_REMEMBERED_SECONDS = 24 * 3600
POLL_SECONDS = 25
MAX_PART_UNITS = 4096
MAX_SEND_BACKOFF_SECONDS = 60
INTERRUPTED = (
    "Error: I was restarted while working on your message, and may have done a part of it."
    " Please check, and send it again if you need to."
)
ONLY_TEXT = "Error: I can only read text."
NOT_STORED = "Error: your message could not be stored; send it again later."
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class Item(msgspec.Struct):
    """A stored message. It is `started` before its turn runs; `parts` are left to send after."""

    number: int
    chat: int
    sender: str
    alone: bool
    topic: int | None
    text: str
    started: bool = False
    parts: list[str] | None = None


class Inbox:
    """A folder of the messages that were confirmed to Telegram and not yet answered."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last = folder / "last"

    def waiting(self) -> list[Item]:
        items = []
        for path in self._folder.glob("*.json"):
            try:
                items.append(msgspec.json.decode(path.read_bytes(), type=Item))
            except msgspec.DecodeError:
                log.warning("%s is damaged, and its message is not answered", path)
        return sorted(items, key=lambda item: item.number)

    def store(self, item: Item) -> None:
        files.replace(self._folder / f"{item.number}.json", msgspec.json.encode(item))

    def remove(self, item: Item) -> None:
        (self._folder / f"{item.number}.json").unlink(missing_ok=True)

    def mark_seen(self, number: int) -> None:
        files.replace(self._last, str(number))

    def last_seen(self) -> int | None:
        """The newest update that may come again, having been stored but not confirmed."""
        paths = [self._last, *self._folder.glob("*.json")]
        cutoff = time.time() - _REMEMBERED_SECONDS
        fresh = [path for path in paths if path.exists() and path.stat().st_mtime > cutoff]
        return max((int(p.read_text() if p == self._last else p.stem) for p in fresh), default=None)


class TelegramChannel:
    """One Telegram bot. It lives across restarts of `run`, as do the turns that it has accepted."""

    def __init__(self, name: str, intake: Intake) -> None:
        self._name = name
        self._intake = intake
        project = intake.project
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
            seconds = self._intake.project.settings.daemon.drain_seconds
            await asyncio.wait(self._in_hand.values(), timeout=seconds)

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
        get_updates = partial(self._bot.get_updates, timeout=POLL_SECONDS)
        while True:
            # Asking with an offset is what confirms the updates before it.
            offset = None if last is None else last + 1
            updates = await get_updates(offset, allowed_updates=["message"])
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
        sender, text = str(message.from_user.id), message.text or ""
        alone = message.chat.type == "private"
        if not self._intake.agents_for(self._intake.sender(self._name, sender)):
            notice = "%s: ignoring %s, for whom no peer group has an agent here"
            log.info(notice, self._name, sender)
            return None
        item = Item(update.update_id, message.chat.id, sender, alone, topic, text)
        if not text:
            item.parts = [ONLY_TEXT]
        return item if text or (alone and message.effective_attachment) else None

    def _take(self, item: Item) -> None:
        """A sender's messages go to the intake one at a time; the rest wait in the inbox."""
        if item.number in self._in_hand:
            return
        if item.parts is None and item.started:  # Running it again could repeat its ops.
            item.parts = [INTERRUPTED]
        waiting = self._backlog.setdefault(item.sender, deque())
        if len(waiting) >= self._intake.project.settings.daemon.max_pending_per_sender:
            self._track(item, self._turn_away(item, "too many messages are waiting"))
            return
        waiting.append(item)
        if len(waiting) == 1:
            self._begin(item)

    def _begin(self, item: Item) -> None:
        sender = self._intake.sender(self._name, item.sender, alone=item.alone)
        agent = next(iter(self._intake.agents_for(sender)), "")
        incoming = Incoming(sender, agent, f"{item.chat}/{item.topic or ''}", item.text)
        try:
            task = self._intake.accept(incoming, self._answer(item, incoming))
            self._told_to_wait.discard(item.sender)
        except ClosingError:
            return
        except BusyError as error:
            task = self._turn_away(item, str(error))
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

    def _turn_away(self, item: Item, reason: str) -> asyncio.Task[None]:
        """A flood of messages gets one notice, not a flood of them."""
        if item.parts is None:
            item.parts = [] if item.sender in self._told_to_wait else [f"Error: {reason}"]
            self._told_to_wait.add(item.sender)
        return asyncio.create_task(self._deliver(item))

    async def _answer(self, item: Item, incoming: Incoming) -> None:
        try:
            if item.parts is None:
                item.started = True
                self._inbox.store(item)
                item.parts = list(split((await self._intake.answer(incoming)).text))
                self._inbox.store(item)
        except OSError as error:
            log.warning("%s: %s", self._name, error)
            item.parts = item.parts or [NOT_STORED]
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
        retrying = tenacity.AsyncRetrying(retry=tenacity.retry_if_exception(_may_pass), wait=_wait)
        send = partial(self._bot.send_message, link_preview_options=_NO_PREVIEW)
        while text.strip():
            try:
                await retrying(send, item.chat, text, message_thread_id=item.topic)
                return
            except ChatMigrated as error:  # A group that becomes a supergroup gets a new id.
                item.chat = error.new_chat_id


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, RetryAfter | NetworkError) and not isinstance(error, BadRequest)


def _wait(state: tenacity.RetryCallState) -> float:
    if not isinstance(error := state.outcome and state.outcome.exception(), RetryAfter):
        return tenacity.wait_exponential(max=MAX_SEND_BACKOFF_SECONDS)(state)
    with warnings.catch_warnings(action="ignore"):
        asked = error.retry_after
    return asked.total_seconds() if isinstance(asked, timedelta) else asked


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
