"""The one runner of ops. Every check that all tools must pass is made here."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from router.access.approval import Approval, Approve
from router.access.scope import Scope
from router.errors import RouterError
from router.journal.events import ApprovalAnswered, Emitter, PermissionDenied, ToolExecuted
from router.memory.entry import Fact
from router.secrets import Secrets
from router.storage.threads import in_thread, raise_if_cancelled
from router.text import clip, estimate_tokens
from router.tools.base import OpResult, Output, Tool, ToolContext, ToolError
from router.tools.builtin.folders import RegenerateIndex
from router.tools.remember import Remember
from router.tools.workspace import Workspace

NOT_APPROVED = (
    "a write outside memory and the agent's own workspace needs approval, which was not given"
)
_FAILURES = (ToolError, RouterError, OSError, ValueError)
_REDACT_IN_THREAD_FROM = 100_000

Clearance = Workspace | OpResult
"""The workspace in which an op may run, or else its refusal."""


class ToolRunner:
    """Runs the saves and ops of one decision. What they return shares `tokens`."""

    def __init__(
        self,
        scope: Scope,
        phase: str,
        tokens: int,
        secrets: Secrets,
        lock_folder: Path,
        events: Emitter,
        approve: Approve | None,
    ) -> None:
        self._scope = scope
        self._phase = phase
        self._tokens = tokens
        self._secrets = secrets
        self._events = events
        self._approve = approve
        self._rights = scope.rights[phase]
        layers = list(scope.memory.layers.values())
        self._workspace = Workspace(self._rights.grants, layers, secrets, lock_folder)
        self._an_effect_failed = False

    async def run(self, facts: Sequence[Fact], ops: Sequence[Tool]) -> tuple[OpResult, ...]:
        """Clear every op before any runs, so that a move whose write is refused deletes nothing."""
        saves = [Remember.of(fact, self._scope.memory) for fact in facts]
        cleared = [(op, await self._clear(op)) for op in (*saves, *ops)]
        results = []
        for op, clearance in cleared:
            results.append(await self._run(op, clearance))
            if isinstance(op, Remember) and results[-1].ok:
                results.append(await self._run(RegenerateIndex(op.folder), clearance))
        return tuple(results)

    async def _clear(self, op: Tool) -> Clearance:
        try:
            self._check_allowed(op)
            if op.read_only:
                return self._workspace
            self._check_secrets(op)
            paths = op.writes(self._workspace)
            for path in paths:
                if reason := self._rights.grants.refusal("write", path):
                    raise ToolError(reason, "denied")
        except _FAILURES as error:
            return self._failure(op, error)
        targets: Sequence[Path | None] = paths or (None,)
        for target in targets:
            if self._rights.grants.needs_approval(target) and not await self._ask(op, target):
                return self._failure(op, ToolError(NOT_APPROVED, "denied"))
        return replace(self._workspace, cleared=paths)

    def _check_allowed(self, op: Tool) -> None:
        reason = self._rights.grants.mode_refusal("read" if op.read_only else "write")
        if reason or op.allowed_as(self._workspace) not in self._rights.tools:
            raise ToolError(reason or f"this phase does not allow {op.op}", "denied")

    def _check_secrets(self, op: Tool) -> None:
        if name := self._secrets.mentioned("\n".join(_strings(op.arguments))):
            raise ToolError(f"the text holds the secret {name}, which is never stored", "denied")

    async def _ask(self, op: Tool, target: Path | None) -> bool:
        """Ask for consent, showing every argument. `target` stands for the one that named it."""
        arguments = op.arguments
        if target and self._workspace.resolve(op.subject) == target:
            arguments.pop(op.subject_key, None)
        approval = Approval(self._scope.agent, op.op, str(target or ""), arguments)
        granted = bool(self._approve and await self._approve(approval))
        self._events.emit(ApprovalAnswered(approval.op, approval.path, granted))
        return granted

    async def _run(self, op: Tool, clearance: Clearance) -> OpResult:
        result = clearance if isinstance(clearance, OpResult) else await self._call(op, clearance)
        event = PermissionDenied if result.status == "denied" else ToolExecuted
        error = "" if result.ok else result.content
        self._events.emit(
            event(self._phase, op.op, result.path, result.status, error, result.memory)
        )
        await raise_if_cancelled()
        return result

    async def _call(self, op: Tool, workspace: Workspace) -> OpResult:
        try:
            if op.destructive and self._an_effect_failed:
                raise ToolError(f"not {op.past_tense}, because a write beside it failed")
            output = await op.run(ToolContext(self._scope, workspace, self._tokens))
        except _FAILURES as error:
            return self._failure(op, error)
        if len(output.content) > _REDACT_IN_THREAD_FROM:
            return await in_thread(self._within_budget, op, output)
        return self._within_budget(op, output)

    def _within_budget(self, op: Tool, output: Output) -> OpResult:
        """As many whole lines as fit, or else the start of the first; and where to go on."""
        whole = self._secrets.redact(output.content)
        text, next_offset = clip(whole, self._tokens), None
        cut = text != whole
        if output.offset is not None:
            if cut and "\n" in text:
                text, cut = text[: text.rfind("\n") + 1], False
            shown = len(text.splitlines())
            if output.more or shown < len(whole.splitlines()):
                next_offset = output.offset + shown
        if op.read_only or text:
            self._tokens = max(self._tokens - estimate_tokens(text), 0)
        path = output.path or op.subject
        return OpResult(op.op, path, "ok", text, next_offset, cut, output.memory)

    def _failure(self, op: Tool, error: Exception) -> OpResult:
        self._an_effect_failed |= not (op.read_only or op.destructive)
        match error:
            case FileNotFoundError():
                error = ToolError("there is no such file", "not_found")
            case UnicodeDecodeError():
                error = ToolError("it is not UTF-8 text")
            case OSError():
                error = ToolError(error.strerror or "the file system refused")
        status = error.status if isinstance(error, ToolError) else "error"
        return OpResult(op.op, op.subject, status, self._secrets.redact(str(error)))


def _strings(value: object) -> Iterator[str]:
    """Every key and value in plain data, as text."""
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)
    else:
        yield str(value)
