"""One bot's messages, by long polling."""

import asyncio
from collections import deque
from contextlib import suppress
from functools import partial

from telegram import Bot, Update

from router.daemon.approvals import Approvals
from router.daemon.channels.telegram.announcing import Announcer
from router.daemon.channels.telegram.buttons import Buttons
from router.daemon.channels.telegram.inbox import Inbox, Item
from router.daemon.channels.telegram.pushing import Pusher, conversation_in
from router.daemon.channels.telegram.sending import REFUSALS, send, split
from router.daemon.intake import BusyError, ClosingError, Incoming, Intake
from router.errors import log

POLL_SECONDS = 25
LAST_SENDS_SECONDS = 5
INTERRUPTED = (
    "Error: I was restarted while working on your message, and may have done a part of it."
    " Please check, and send it again if you need to."
)
ONLY_TEXT = "Error: I can only read text."
NOT_STORED = "Error: your message could not be stored; send it again later."


class TelegramChannel:
    """One Telegram bot. It lives across restarts of `run`, as do the turns that it has accepted."""

    def __init__(self, name: str, intake: Intake, approvals: Approvals) -> None:
        self._name = name
        self._intake = intake
        project = intake.project
        settings = project.settings.channels[name]
        token = project.secrets.get(settings.token_env or "")
        self._bot = Bot(token, base_url=f"{settings.api_base.rstrip('/')}/bot")
        # By the bot's id, so that another bot under this name does not inherit its messages.
        bot_id = "".join(filter(str.isdecimal, token.partition(":")[0]))
        folder = project.layout.daemon / f"telegram-{bot_id}"
        self._inbox = Inbox(folder)
        self._approvals = approvals
        self._announcer = Announcer(name, self._bot, intake, folder / "announced")
        self._buttons = Buttons(name, self._bot, intake, approvals)
        self._pusher = Pusher(name, self._bot, intake)
        self._in_hand: dict[int, asyncio.Task[None]] = {}
        self._backlog: dict[str, deque[Item]] = {}
        self._told_to_wait: set[str] = set()

    async def run(self, stopping: asyncio.Event) -> None:
        await self._bot.initialize()
        log.info("%s: polling as @%s", self._name, self._bot.username)
        drained = asyncio.Event()
        watching = [
            asyncio.create_task(self._announcer.run(stopping)),
            asyncio.create_task(self._pusher.run(drained)),
        ]
        try:
            await self._poll_until(stopping, watching)
            await self._drain()
            drained.set()
            await asyncio.wait(watching, timeout=LAST_SENDS_SECONDS)
        finally:
            for task in watching:
                task.cancel()

    async def abandon(self) -> None:
        """Their files stay in the inbox."""
        self._backlog.clear()
        for task in (tasks := [*self._in_hand.values(), *self._buttons.tasks]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._bot.shutdown()

    async def _poll_until(self, stopping: asyncio.Event, beside: list[asyncio.Task[None]]) -> None:
        """Raises the error that ends the polling, or any task `beside` it."""
        polling, stopped = asyncio.create_task(self._poll()), asyncio.create_task(stopping.wait())
        try:
            tasks = [polling, stopped, *beside]
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            polling.cancel()
            stopped.cancel()
            self._backlog.clear()

    async def _drain(self) -> None:
        """Wait for what was accepted. An approval answered elsewhere may leave a reply to push."""
        elsewhere = self._approvals.tasks if self._intake.closing else ()
        if tasks := [*self._in_hand.values(), *self._buttons.tasks, *elsewhere]:
            await asyncio.wait(tasks, timeout=self._intake.project.settings.daemon.drain_seconds)

    async def _poll(self) -> None:
        if (last := self._inbox.last_seen()) is not None:
            self._inbox.mark_seen(last)
        for item in self._inbox.waiting():
            self._take(item)
        get_updates = partial(self._bot.get_updates, timeout=POLL_SECONDS)
        while True:
            # Asking with an offset is what confirms the updates before it.
            offset = None if last is None else last + 1
            updates = await get_updates(offset, allowed_updates=["message", "callback_query"])
            items = list(filter(None, map(self._admitted, updates)))
            for item in items:
                self._inbox.store(item)
            last = updates[-1].update_id if updates else None
            if last is not None:
                self._inbox.mark_seen(last)
            for item in items:
                self._take(item)
            for update in updates:
                if update.callback_query:
                    self._buttons.press(update.callback_query)
                elif update.effective_chat:
                    self._announcer.heard_from(str(update.effective_chat.id))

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
        incoming = Incoming(sender, agent, conversation_in(item.chat, item.topic), item.text)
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
                await send(self._bot, item.chat, item.parts[0], item.topic)
            except REFUSALS as error:
                log.warning("%s: a reply to %s was refused: %s", self._name, item.sender, error)
                break
            del item.parts[0]
            if item.parts:
                with suppress(OSError):  # A full disk must not cut the reply short.
                    self._inbox.store(item)
        self._inbox.remove(item)
