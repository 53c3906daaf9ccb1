"""Approvals as the channels meet them: who may answer, and the rest of the turn as tracked work."""

import asyncio
from contextlib import nullcontext
from typing import NamedTuple

from router.access.approval import Approval, Verdict
from router.access.sender import Sender, sender_on
from router.daemon.intake import ClosingError, Incoming, Intake
from router.daemon.outcome import Outcome, log_failures, reason_for
from router.errors import InputError, NotWaitingError, RouterError
from router.session.session import conversation_queue
from router.session.waiting import WaitingTurn
from router.storage.threads import in_thread

NOT_AN_APPROVER = "you may not answer this: it needs a peer group with the agent and `approves`"


class NotApproverError(RouterError):
    """A refusal because no peer group lets the sender approve."""


def require_approver(sender: Sender) -> None:
    if not any(group.approves for group in sender.groups):
        raise NotApproverError(NOT_AN_APPROVER)


class Answered(NamedTuple):
    """An approval that has its answer, and the `task` that runs the rest of its turn."""

    approval: Approval
    task: asyncio.Task[Outcome]

    async def outcome(self) -> Outcome:
        """What came of it, as its approver may be told."""
        await asyncio.wait([self.task])
        if self.task.cancelled():
            reason = "the daemon stopped partway; answer again, and nothing will be run twice"
            return Outcome.failed(ClosingError, reason)
        return self.task.result()


class Approvals:
    """Lists and answers approvals for all of a daemon's channels."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._going_on: dict[str, asyncio.Task[Outcome]] = {}

    @property
    def tasks(self) -> list[asyncio.Task[Outcome]]:
        """The turns that are going on after an answer."""
        return list(self._going_on.values())

    async def waiting(self, by: Sender) -> list[Approval]:
        require_approver(by)
        listed = await in_thread(self._intake.project.approvals, by)
        return [approval for approval in listed if approval.id not in self._going_on]

    def answer(self, id: str, verdict: Verdict, by: Sender) -> Answered:
        """Start the rest of an approval's turn. It runs to its end, whoever waits for it.

        Raises NotApproverError, NotWaitingError or BusyError, with nothing done.
        """
        require_approver(by)
        stopped, approval = self._intake.project.waiting.find(id)
        if not by.approves_for(approval.agent):
            raise NotApproverError(NOT_AN_APPROVER)
        if id in self._going_on:
            raise NotWaitingError(f"approval '{id}' has been answered")
        counted_as = Incoming(by, approval.agent, "", "", history=())
        task = self._intake.accept(counted_as, self._go_on(stopped, approval, verdict, by))
        self._going_on[id] = task
        task.add_done_callback(lambda _: self._going_on.pop(id))
        return Answered(approval, task)

    async def _go_on(
        self, stopped: WaitingTurn, approval: Approval, verdict: Verdict, by: Sender
    ) -> Outcome:
        conversation = stopped.sender(self._intake.project.settings).conversation_id(
            approval.conversation
        )
        key = (self._intake.project.layout.root, stopped.agent, conversation)
        async with conversation_queue(*key) if stopped.history is None else nullcontext():
            # The settings may have been reloaded while the conversation was busy.
            project = self._intake.project
            asker = stopped.sender(project.settings)
            by = sender_on(project.settings, by.channel, by.id)
            if not by.approves_for(approval.agent):
                return Outcome.failed(NotApproverError, NOT_AN_APPROVER)
            in_detail = all(by.access_to(a) == "write" for a in (stopped.agent, approval.agent))
            try:
                result = await project.decide(approval.id, verdict.approved, verdict.reason, by=by)
            except NotWaitingError as error:
                return Outcome.failed(NotWaitingError, str(error))
            except Exception as error:  # One turn's bug must not take the channel down.
                log_failures(stopped.agent, asker, [reason := reason_for(error, project.secrets)])
                outcome = Outcome.of_error(type(error), reason, in_detail=in_detail)
                # A turn that can never go on has ended, and its approval is answered.
                return outcome._replace(fault=None) if isinstance(error, InputError) else outcome
        log_failures(stopped.agent, asker, result.failures)
        ran_in_detail = asker.access_to(stopped.agent) == "write"
        return Outcome.of(result, in_detail=in_detail, ran_in_detail=ran_in_detail)
