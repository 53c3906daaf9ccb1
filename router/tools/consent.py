"""Getting a person's consent to an op: at once, or in a later attempt at the turn."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from router.access.approval import Approval, Approve, Verdict, is_granted
from router.access.scope import Scope
from router.errors import ToolError
from router.journal.events import ApprovalAnswered, ApprovalRequested, Emitter
from router.journal.progress import Progress
from router.storage.threads import in_thread
from router.tools.base import Tool
from router.tools.workspace import Workspace

# An approval's id is this much of its chain's, and a number.
CHAIN_ID_LENGTH = 12
_LONGEST_WAIT_HOURS = 1_000_000


class DeclinedError(ToolError):
    """A person has refused an op."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"a person declined it{reason and ': '}{reason}", "denied")


def verdict_key(approval_id: str) -> str:
    """Where in a chain's progress the answer to an approval is recorded."""
    return f"verdict {approval_id}"


class Consent(Struct):
    """Asks for one turn. With no `approve`, a question is left open for so many `hours`.

    `waiting` lists the questions that every turn has left open.
    """

    chain_id: str
    scope: Scope
    approve: Approve | None
    progress: Progress
    events: Emitter
    hours: float
    waiting: Callable[[], list[Approval]]

    async def ask(
        self, key: str, op: Tool, targets: Iterable[Path | None], workspace: Workspace
    ) -> list[Approval]:
        """The questions that an op still waits for, one for each of the `targets` that need one.

        A refusal is a DeclinedError. What an earlier attempt asked holds, needed now or not.
        """
        asked = self.progress.get(key := f"{key} approvals", list[Approval]) or []
        for wanted in (self._approval(op, target, workspace) for target in targets):
            if not any(map(wanted.is_same_op, asked)):
                asked = [*asked, await self._put(wanted)]
                self.progress.put(key, asked)
        verdicts = [self.progress.get(verdict_key(approval.id), Verdict) for approval in asked]
        for verdict in verdicts:
            if verdict and not verdict.approved:
                raise DeclinedError(verdict.reason)
        return [approval for approval, verdict in zip(asked, verdicts, strict=True) if not verdict]

    async def _put(self, approval: Approval) -> Approval:
        """Number a new question, and put it to whoever can answer at once."""
        chain = self.chain_id[:CHAIN_ID_LENGTH]
        # A user who asks again must not give an approver two refunds to approve.
        for other in await in_thread(self.waiting):
            if other.is_twin_of(approval) and not other.id.startswith(chain):
                raise ToolError("the same is already waiting for approval")
        approval = replace(approval, id=f"{chain}-{self.progress.next_number()}")
        if self.approve is None:
            self.events.emit(ApprovalRequested(approval.op, approval.subject, approval.id))
            return approval
        granted = await is_granted(self.approve, approval)
        self.progress.answer(verdict_key(approval.id), Verdict(granted))
        self.events.emit(ApprovalAnswered(approval.op, approval.subject, granted))
        return approval

    def _approval(self, op: Tool, target: Path | None, workspace: Workspace) -> Approval:
        arguments, caller = dict(op.arguments), self.scope.caller
        if target and workspace.resolve(op.subject) == target:
            arguments.pop(op.subject_key, None)
        expires = datetime.now(UTC) + timedelta(hours=min(self.hours, _LONGEST_WAIT_HOURS))
        return Approval(
            agent=caller.agent,
            op=op.op,
            path=str(target or ""),
            given_path=op.subject if target else "",
            arguments=arguments,
            defaults=op.defaults(self.scope),
            tool=op.subject if op.external else op.op,
            user=caller.user,
            channel=caller.channel,
            conversation=caller.conversation,
            expires=expires.isoformat(timespec="milliseconds"),
        )
