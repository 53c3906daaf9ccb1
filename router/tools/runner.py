"""The one runner of ops. Every check that all tools must pass is made here."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from router.access.approval import Approval, Approve
from router.access.scope import Scope
from router.errors import RouterError
from router.journal.events import ApprovalAnswered, Emitter, PermissionDenied, ToolExecuted
from router.memory.entry import Fact
from router.secrets import Secrets
from router.storage.threads import in_thread
from router.text import clip, estimate_tokens
from router.tools.base import OpResult, Output, Tool, ToolContext, ToolError, deny_if
from router.tools.remember import Remember
from router.tools.workspace import Workspace

NOT_APPROVED = (
    "a write outside memory and the agent's own workspace needs approval, which was not given"
)
_FAILURES = (ToolError, RouterError, OSError, ValueError)
_REDACT_IN_THREAD_FROM = 100_000


class ToolRunner(Struct):
    """Runs the saves and ops of one decision. What they return shares `tokens`."""

    scope: Scope
    phase: str
    tokens: int
    secrets: Secrets
    events: Emitter
    approve: Approve | None
    an_effect_failed: bool = False

    async def run(self, facts: Sequence[Fact], ops: Sequence[Tool]) -> tuple[OpResult, ...]:
        """Clear every op before any runs, so that a move whose write is refused deletes nothing."""
        saves = [Remember.of(fact, self.scope.memory) for fact in facts]
        clearances = [(op, await self._clear(op)) for op in (*saves, *ops)]
        results = []
        for op, cleared in clearances:
            result = await self._call(op, cleared) if isinstance(cleared, Workspace) else cleared
            results.append(self._logged(result))
            if isinstance(op, Remember) and results[-1].ok:  # Its layer has been indexed too.
                results.append(self._logged(OpResult("regenerate_index", op.folder, "ok")))
            if (task := asyncio.current_task()) and task.cancelling():
                await asyncio.sleep(0)  # A cancellation that waited for a write arrives now.
        return tuple(results)

    async def _clear(self, op: Tool) -> Workspace | OpResult:
        """The workspace in which an op may run, with any consent given; or else its refusal."""
        rights = self.scope.rights[self.phase]
        workspace = Workspace(grants := rights.grants, self.scope.memory.layers, self.secrets)
        try:
            deny_if(grants.mode_refusal(op.mode()))
            if op.allowed_as(workspace) not in rights.tools:
                raise ToolError(f"this phase does not allow {op.op}", "denied")
            if op.read_only:
                return workspace
            if name := self.secrets.mentioned("\n".join(_strings(op.arguments))):
                raise ToolError(
                    f"the text holds the secret {name}, which is never stored", "denied"
                )
            for path in (paths := op.writes(workspace)):
                deny_if(grants.refusal("write", path))
        except _FAILURES as error:
            return self._failure(op, error)
        targets: Sequence[Path | None] = paths or (None,)
        for target in filter(grants.needs_approval, targets):
            if not await self._ask(op, target, workspace):
                return self._failure(op, ToolError(NOT_APPROVED, "denied"))
        return replace(workspace, cleared=paths)

    async def _ask(self, op: Tool, target: Path | None, workspace: Workspace) -> bool:
        """Ask for consent, showing every argument. `target` stands for the one that named it."""
        arguments = op.arguments
        if target and workspace.resolve(op.subject) == target:
            arguments.pop(op.subject_key, None)
        approval = Approval(self.scope.agent, op.op, str(target or ""), arguments)
        granted = bool(self.approve and await self.approve(approval))
        self.events.emit(ApprovalAnswered(approval.op, approval.path, granted))
        return granted

    def _logged(self, result: OpResult) -> OpResult:
        kind = PermissionDenied if result.status == "denied" else ToolExecuted
        error = "" if result.ok else result.content
        about = result.op, result.path, result.status
        self.events.emit(kind(self.phase, *about, error, result.memory))
        return result

    async def _call(self, op: Tool, workspace: Workspace) -> OpResult:
        try:
            if op.destructive and self.an_effect_failed:
                raise ToolError(f"not {op.past_tense}, because a write beside it failed")
            output = await op.run(ToolContext(self.scope, workspace, self.tokens))
        except _FAILURES as error:
            return self._failure(op, error)
        if len(output.content) > _REDACT_IN_THREAD_FROM:
            return await in_thread(self._within_budget, op, output)
        return self._within_budget(op, output)

    def _within_budget(self, op: Tool, output: Output) -> OpResult:
        """As many whole lines as fit, or else the start of the first; and where to go on."""
        whole = self.secrets.redact(output.content)
        text, next_offset = clip(whole, self.tokens), None
        cut = text != whole
        if output.offset is not None:
            if cut and "\n" in text:
                text, cut = text[: text.rfind("\n") + 1], False
            shown = len(text.splitlines())
            if output.more or shown < len(whole.splitlines()):
                next_offset = output.offset + shown
        if op.read_only or text:
            self.tokens = max(self.tokens - estimate_tokens(text), 0)
        path = output.path or op.subject
        return OpResult(op.op, path, "ok", text, next_offset, cut, output.memory)

    def _failure(self, op: Tool, error: Exception) -> OpResult:
        self.an_effect_failed |= not (op.read_only or op.destructive)
        match error:
            case FileNotFoundError():
                error = ToolError("there is no such file", "not_found")
            case UnicodeDecodeError():
                error = ToolError("it is not UTF-8 text")
            case OSError():
                error = ToolError(error.strerror or "the file system refused")
        status = error.status if isinstance(error, ToolError) else "error"
        return OpResult(op.op, op.subject, status, self.secrets.redact(str(error)))


def _strings(value: object) -> Iterator[str]:
    """Every key and value in plain data, as text."""
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)
    else:
        yield str(value)
