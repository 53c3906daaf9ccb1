"""Takes the messages of every channel: bounds them, keeps each conversation in order, runs them."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Coroutine, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from router.access.sender import Sender, channel_of, listeners, sender_on
from router.daemon.outcome import Outcome, log_failures, reason_for
from router.errors import InputError, RouterError
from router.journal.history import PastMessage
from router.journal.progress import Progress
from router.models.base import TextSink
from router.project import Project
from router.session.session import conversation_queue

T = TypeVar("T")


class BusyError(RouterError):
    """A refusal because too much is waiting. Nothing was done; the message may be sent again."""


class ClosingError(BusyError):
    """A refusal because the daemon is stopping."""


class Incoming(NamedTuple):
    """A message from a channel. With `history`, the sender keeps the conversation."""

    sender: Sender
    agent: str
    conversation: str
    text: str
    history: Sequence[PastMessage] | None = None


class Intake:
    """The entry point of every message. A reload replaces `project`, but not for a running turn."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.closing = False
        self.tasks: set[asyncio.Task[Any]] = set()
        self._pending: Counter[object] = Counter()
        self._recent: dict[object, deque[float]] = {}

    def sender(self, channel: str, id: str, *, alone: bool = True) -> Sender:
        return sender_on(self.project.settings, channel, id, alone=alone)

    def agents_for(self, sender: Sender) -> list[str]:
        channel = channel_of(self.project.settings, sender)
        listening = listeners(self.project.registry.current(), channel)
        return [agent for agent in listening if sender.may_use(agent)]

    def accept(self, incoming: Incoming, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Start `work` if the limits allow. It runs to its end, whoever stays to wait for it."""
        limits, sender = self.project.settings.daemon, (incoming.sender.channel, incoming.sender.id)
        conversation = (sender, incoming.agent, incoming.conversation)
        bounds: dict[object, int] = {"all": limits.max_pending}
        bounds[sender] = limits.max_pending_per_sender
        if incoming.history is None:
            bounds[conversation] = limits.max_pending_per_conversation
        full = any(self._pending[key] >= bound for key, bound in bounds.items())
        if self.closing:
            work.close()
            raise ClosingError("the daemon is stopping; send it again later")
        if full or not self._within_rate(incoming, sender):
            work.close()
            raise BusyError("too many messages; wait a moment, and send it again")
        self._pending.update(bounds.keys())

        def release(task: asyncio.Task[T]) -> None:
            self.tasks.discard(task)
            self._pending.subtract(bounds.keys())
            for key in [key for key in bounds if not self._pending[key]]:
                del self._pending[key]

        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(release)
        return task

    async def answer(
        self,
        incoming: Incoming,
        on_text: TextSink | None = None,
        progress: Progress | None = None,
        earlier: Sequence[Path] = (),
    ) -> Outcome:
        """Run the turn, after the conversation's earlier ones. Never raises.

        `earlier` are the records of those whose answers were not delivered.
        """
        sender, agent, conversation, _, history = incoming
        key = (self.project.layout.root, agent, sender.conversation_id(conversation))
        async with conversation_queue(*key) if history is None else nullcontext():
            # The settings may have been reloaded while the message waited.
            sender = self.sender(sender.channel, sender.id, alone=sender.alone)
            incoming = incoming._replace(sender=sender)
            for file in earlier:
                with suppress(RouterError, OSError):
                    session = self.project.session(agent, conversation, sender)
                    await session.note_if_interrupted(Progress(file))
            return await self._answer(incoming, on_text, progress or Progress())

    async def _answer(
        self, incoming: Incoming, on_text: TextSink | None, progress: Progress
    ) -> Outcome:
        (sender, agent, conversation, text, history), project = incoming, self.project
        in_detail = sender.access_to(agent) == "write"
        try:
            if agent not in self.agents_for(sender):
                raise InputError("this agent is no longer open to you")
            session = project.session(agent, conversation, sender)
            result = await session.send(text, history=history, on_text=on_text, progress=progress)
        except Exception as error:  # One turn's bug must not take the channel down.
            reason = reason_for(error, project.secrets) + progress.account()
            log_failures(agent, sender, [reason])
            return Outcome.of_error(type(error), reason, in_detail=in_detail)
        log_failures(agent, sender, result.failures)
        return Outcome.of(result, in_detail=in_detail)

    def _within_rate(self, incoming: Incoming, sender: object) -> bool:
        if incoming.sender.access_to(incoming.agent) == "write":
            return True
        now = time.monotonic()
        # Kept in order of last use, so those who have gone quiet are at the front.
        times = self._recent.pop(sender, deque())
        while self._recent and self._recent[oldest := next(iter(self._recent))][-1] < now - 60:
            del self._recent[oldest]
        while times and times[0] < now - 60:
            times.popleft()
        if allowed := len(times) < self.project.settings.daemon.guest_messages_per_minute:
            times.append(now)
        self._recent[sender] = times
        return allowed
