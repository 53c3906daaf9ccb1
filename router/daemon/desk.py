"""Takes the messages of every channel: bounds them, keeps each conversation in order, runs them."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Coroutine, Sequence
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from router.daemon import admission
from router.errors import BudgetError, ContextOverflowError, InputError, RouterError
from router.messages import PastMessage, TextSink, Usage, Visitor, compact_json, with_failures
from router.project import Project

T = TypeVar("T")
log = logging.getLogger("router")

_FOR_GUESTS: dict[object, str] = {
    BudgetError: "a spending cap stands in the way",
    ContextOverflowError: "it is too long",
}


class BusyError(RouterError):
    """Too much is waiting already. Nothing was done, and the message may be sent again."""


class ClosingError(BusyError):
    """The daemon is stopping."""


class Letter(NamedTuple):
    """With `history`, the sender keeps the conversation and nothing of it is stored here."""

    visitor: Visitor
    agent: str
    thread: str
    text: str
    history: Sequence[PastMessage] | None = None

    @property
    def conversation(self) -> str:
        """Never that of another sender, nor one that `reyn chat` would choose."""
        return compact_json([self.visitor.channel, self.visitor.sender, self.thread])


class Outcome(NamedTuple):
    """`fault` is what stopped the turn, if there is no reply at all."""

    reply: str
    failures: tuple[str, ...]
    usage: Usage
    fault: type[Exception] | None = None

    @property
    def notice(self) -> str:
        return with_failures("", self.failures)

    @property
    def text(self) -> str:
        return with_failures(self.reply, self.failures)


class Desk:
    """`project` is replaced at a reload; a turn ends on the one that it started on."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.closing = False
        self.tasks: set[asyncio.Task[Any]] = set()
        self._pending: Counter[object] = Counter()
        self._recent: dict[object, deque[float]] = {}
        # A project orders its conversations too, but its queues do not outlive a reload.
        self._queues: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    def visitor(self, channel: str, sender: str, *, alone: bool = True) -> Visitor:
        return admission.visitor(self.project.settings, channel, sender, alone=alone)

    def agents_for(self, visitor: Visitor) -> list[str]:
        return admission.agents_for(self.project.registry(), visitor)

    def accept(self, letter: Letter, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Run `work` after the conversation's earlier letters, whoever stays to wait for it."""
        limits, sender = (
            self.project.settings.daemon,
            (letter.visitor.channel, letter.visitor.sender),
        )
        bounds: dict[object, int] = {
            "all": limits.max_pending,
            sender: limits.max_pending_per_sender,
        }
        queue = asyncio.Lock()
        if letter.history is None:
            bounds[key := (letter.agent, letter.conversation)] = limits.max_pending_per_conversation
            queue = self._queues.setdefault(key, queue)
        full = any(self._pending[key] >= bound for key, bound in bounds.items())
        if self.closing:
            work.close()
            raise ClosingError("the daemon is stopping; send it again later")
        if full or not self._within_rate(letter, sender):
            work.close()
            raise BusyError("too many messages; wait a moment, and send it again")
        self._pending.update(bounds.keys())

        async def in_order() -> T:
            async with queue:
                return await work

        def release(task: asyncio.Task[T]) -> None:
            work.close()
            self.tasks.discard(task)
            self._pending.subtract(bounds.keys())
            for key in [key for key in bounds if not self._pending[key]]:
                del self._pending[key]

        self.tasks.add(task := asyncio.create_task(in_order()))
        task.add_done_callback(release)
        return task

    async def answer(self, letter: Letter, on_text: TextSink | None = None) -> Outcome:
        """Never raises. The details of a failure are for senders who may write."""
        # The settings may have been reloaded while the letter waited.
        project, old = self.project, letter.visitor
        visitor = self.visitor(old.channel, old.sender, alone=old.alone)
        is_owner, refused = visitor.access_to(letter.agent) == "write", False
        try:
            if letter.agent not in self.agents_for(visitor):
                raise InputError("this agent is no longer open to you")
            session = project.session(letter.agent, letter.conversation, visitor)
            result = await session.send(letter.text, history=letter.history, on_text=on_text)
            outcome = Outcome(result.reply, result.failures, result.usage)
            statuses = [r.status for r in result.op_results] + [
                d.status for d in result.delegations
            ]
            refused = "denied" in statuses or "refused" in statuses
        except (RouterError, OSError) as error:
            outcome = Outcome("", (project.secrets.redact(str(error)),), Usage(), type(error))
        except Exception as error:  # One turn's bug must not take the channel down.
            log.exception("a turn of %s crashed", letter.agent)
            outcome = Outcome("", ("an internal error; see the log",), Usage(), type(error))
        for failure in outcome.failures:
            log.warning("%s, for %s: %s", letter.agent, letter.visitor.sender, failure)
        if outcome.failures and not is_owner and outcome.fault is not InputError:
            said = _FOR_GUESTS.get(outcome.fault, "something went wrong; the owner's log says what")
            return outcome._replace(failures=("that is not open to you" if refused else said,))
        return outcome

    def _within_rate(self, letter: Letter, sender: object) -> bool:
        if letter.visitor.access_to(letter.agent) == "write":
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
