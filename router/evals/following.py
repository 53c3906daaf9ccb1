"""Follows the turn of a case as chat would run it, until it has shown what the case asks about."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from os.path import dirname, normpath

from msgspec import Struct

from router.errors import ModelError
from router.evals.cases import Case
from router.evals.meter import AttemptOver, attempt
from router.journal import events
from router.journal.history import History, Line
from router.phase.decision import Decision
from router.project import Project
from router.session.session import Session
from router.storage.layout import SHARED_MEMORY, agent_memory
from router.tools.registry import TOOLS


class Outcome(Struct):
    """What a turn did. `targets` got its first messages; `failure` is why it had no route."""

    targets: set[str] = set()
    saved: bool = False
    reply: str = ""
    failure: str = ""


class Follower(Struct):
    """Runs the turns of one agent. First decisions are asked for in `shared`, which never changes.

    Ops run in a copy that no other case is using. It is kept as a `spare` if they only read.
    """

    agent: str
    shared: Project
    new_copy: Callable[[], AbstractAsyncContextManager[Project]]
    spares: list[tuple[Project, AsyncExitStack]] = []

    async def outcome(self, case: Case, conversation: str) -> Outcome:
        if not case.reply_contains:
            session = await self._session(self.shared, case, conversation)
            decision = await session.classify(case.message)
            # Any op or save may lead to another decision, if only by failing.
            if decision.messages_to_agents or not decision.has_effects:
                return Outcome(_targets(decision), self._saves(decision))
            attempt.get().start_over()
        ops: list[events.ToolExecuted] = []
        async with self._own_copy(ops) as project:
            return await self._turn(await self._session(project, case, conversation), case, ops)

    async def aclose(self) -> None:
        while self.spares:
            await self.spares.pop()[1].aclose()

    async def _turn(self, session: Session, case: Case, ops: list[events.ToolExecuted]) -> Outcome:
        outcome = Outcome()

        def watch(event: events.Event) -> None:
            data, is_own = event.typed(), event.data.get("agent") == self.agent
            if isinstance(data, events.ToolExecuted):
                ops.append(data)
                outcome.saved |= is_own and self._is_save(data)
            elif is_own and isinstance(data, events.AgentMessageSent | events.AgentMessageRefused):
                outcome.targets.add(data.to_agent)
                attempt.get().is_over = not case.reply_contains

        with suppress(AttemptOver):
            result = await session.send(case.message, on_event=watch)
            if result.failures and result.unanswered_calls:
                raise ModelError(result.failures[-1])
            outcome.targets = next(filter(None, map(_targets, result.decisions)), set())
            outcome.reply = result.reply
            if not (outcome.targets or result.answers):
                outcome.failure = "; ".join(result.failures)
        return outcome

    @asynccontextmanager
    async def _own_copy(self, ops: list[events.ToolExecuted]) -> AsyncIterator[Project]:
        """`ops` is filled meanwhile with those that ran in it."""
        async with AsyncExitStack() as stack:
            if self.spares:
                project, closer = self.spares.pop()
            else:
                closer = AsyncExitStack()
                project = await closer.enter_async_context(self.new_copy())
            stack.push_async_exit(closer)
            yield project
            if all(done.op in TOOLS and TOOLS[done.op].read_only for done in ops):
                self.spares.append((project, closer))
                stack.pop_all()

    async def _session(self, project: Project, case: Case, conversation: str) -> Session:
        if case.history:
            lines = [Line(message.role, message.text) for message in case.history]
            await History(project.layout.history(self.agent, conversation)).append(lines)
        return project.session(self.agent, conversation)

    def _saves(self, decision: Decision) -> bool:
        writes = (op.subject for op in decision.ops if not (op.read_only or op.destructive))
        return bool(decision.remember) or any(map(self._is_in_memory, writes))

    def _is_save(self, done: events.ToolExecuted) -> bool:
        """A save counts once it is proposed, as it does in a decision that is not carried out."""
        tool = TOOLS.get(done.op)
        writes = not (tool and (tool.read_only or tool.destructive))
        return writes and self._is_in_memory(done.path)

    def _is_in_memory(self, path: str) -> bool:
        return dirname(normpath(path)) in (SHARED_MEMORY, agent_memory(self.agent))


def _targets(decision: Decision) -> set[str]:
    return {message.to for message in decision.messages_to_agents}
