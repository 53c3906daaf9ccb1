"""Getting a person's consent to an op: at once, or in a later attempt at the turn."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from router.access.approval import Approval, Approve, Verdict
from router.access.scope import Scope
from router.journal.events import ApprovalAnswered, Emitter
from router.journal.progress import Progress
from router.tools.base import Tool
from router.tools.workspace import Workspace

# An approval's id is this much of its chain's, and a number.
CHAIN_ID_LENGTH = 12
_LONGEST_WAIT_HOURS = 1_000_000


def verdict_key(approval_id: str) -> str:
    """Where in a chain's progress the answer to an approval is recorded."""
    return f"verdict {approval_id}"


class Consent(Struct):
    """Asks for one turn. With no `approve`, a question is left open for so many `hours`."""

    chain_id: str
    scope: Scope
    approve: Approve | None
    progress: Progress
    events: Emitter
    hours: float

    async def ask(
        self, key: str, op: Tool, target: Path | None, workspace: Workspace
    ) -> Verdict | Approval:
        """The answer, or else the question. `target` is the file that the op would change."""
        approval = self._approval(op, target, workspace)
        earlier = self.progress.get(key := f"{key} approval {approval.path}", Approval)
        if earlier and earlier.is_same_op(approval):
            approval = earlier
        else:
            number = self.progress.next_number()
            approval = replace(approval, id=f"{self.chain_id[:CHAIN_ID_LENGTH]}-{number}")
            self.progress.put(key, approval)
        if verdict := self.progress.get(verdict_key(approval.id), Verdict):
            return verdict
        if self.approve is None:
            return approval
        verdict = Verdict(bool(await self.approve(approval)))
        self.events.emit(ApprovalAnswered(approval.op, approval.subject, verdict.approved))
        return verdict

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
            tool=op.subject if op.external else op.op,
            user=caller.user,
            channel=caller.channel,
            conversation=caller.conversation,
            expires=expires.isoformat(timespec="milliseconds"),
        )
