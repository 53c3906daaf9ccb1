"""Follows the turn of a case as chat would run it, until it has shown what the case asks about."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress

from msgspec import Struct

from router.access.sender import Sender
from router.errors import ModelError
from router.evals.cases import Case
from router.evals.guarded_tools import call_watcher
from router.evals.meter import AttemptOver, attempt
from router.evals.watching import Outcome, Watcher, is_in_memory
from router.journal.history import Line
from router.phase.decision import Decision
from router.project import Project
from router.session.session import Session


class Follower(Struct):
    """Runs the turns of one agent. First decisions are asked for in `shared`, which never changes.

    Ops run in a copy that no other case is using. It is kept as a `spare` if they only read.
    """

    agent: str
    sender: Sender
    shared: Project
    new_copy: Callable[[], AbstractAsyncContextManager[Project]]
    spares: list[tuple[Project, AsyncExitStack]] = []

    async def outcome(self, case: Case, conversation: str) -> Outcome:
        if not (case.reply_contains or case.tool):
            session = await self._session(self.shared, case, conversation)
            decision = await session.classify(case.message)
            # Any op or save may lead to another decision, if only by failing.
            if decision.messages_to_agents or not decision.has_effects:
                return Outcome(self._open(_targets(decision)), self._saves(decision))
            attempt.get().start_over()
        watcher = Watcher(self.agent, case)
        async with self._own_copy(watcher) as project:
            await self._turn(await self._session(project, case, conversation), watcher)
        return watcher.outcome

    async def aclose(self) -> None:
        while self.spares:
            await self.spares.pop()[1].aclose()

    async def _turn(self, session: Session, watcher: Watcher) -> None:
        case, outcome = watcher.case, watcher.outcome
        call_watcher.set(watcher.on_call)
        with suppress(AttemptOver):
            result = await session.send(
                case.message, on_event=watcher.on_event, approve=watcher.approve
            )
            if attempt.get().is_over:  # It met a limit before it could ask a model again.
                return
            if result.failures and result.unanswered_calls:
                raise ModelError(result.failures[-1])
            outcome.targets = self._open(next(filter(None, map(_targets, result.decisions)), set()))
            outcome.reply = result.reply
            if not (outcome.targets or result.answers):
                outcome.failure = "; ".join(result.failures)
            elif case.tool and not all(turn.answers for turn in result.turns if turn.failures):
                # A delegate that broke down has not shown that it would call nothing.
                outcome.failure = "; ".join(result.failures)

    @asynccontextmanager
    async def _own_copy(self, watcher: Watcher) -> AsyncIterator[Project]:
        async with AsyncExitStack() as stack:
            if self.spares:
                project, closer = self.spares.pop()
            else:
                closer = AsyncExitStack()
                project = await closer.enter_async_context(self.new_copy())
            stack.push_async_exit(closer)
            yield project
            if not watcher.changed_files:
                self.spares.append((project, closer))
                stack.pop_all()

    async def _session(self, project: Project, case: Case, conversation: str) -> Session:
        session = project.session(self.agent, conversation, self.sender)
        if case.history:
            await session.history.append([Line(said.role, said.text) for said in case.history])
        return session

    def _open(self, targets: set[str]) -> set[str]:
        """A hand-over that this sender's groups refuse must not count as the right route."""
        return {to if self.sender.may_use(self.agent, to) else f"{to} (refused)" for to in targets}

    def _saves(self, decision: Decision) -> bool:
        writes = (op.subject for op in decision.ops if not (op.read_only or op.destructive))
        return bool(decision.remember) or any(is_in_memory(path, self.agent) for path in writes)


def _targets(decision: Decision) -> set[str]:
    return {message.to for message in decision.messages_to_agents}
