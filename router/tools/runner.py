"""The one runner of ops. Every check that all tools must pass is made here."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath

from msgspec import Struct
from msgspec.structs import replace

from router.access.approval import Approval, Approve
from router.access.scope import Scope
from router.errors import RouterError, ToolError
from router.journal.events import ApprovalAnswered, Emitter, PermissionDenied, ToolExecuted
from router.journal.progress import Progress
from router.memory.entry import Fact
from router.secrets import Secrets
from router.storage.threads import in_thread
from router.text import clip, estimate_tokens
from router.tools.base import OpResult, Output, Tool, ToolContext, deny_if
from router.tools.remember import Remember
from router.tools.seen import Seen
from router.tools.workspace import Workspace

NOT_APPROVED = (
    "a write outside memory and the agent's own workspace needs approval, which was not given"
)
_REDACT_IN_THREAD_FROM = 100_000
MAY_HAVE_HAPPENED = "it began before a restart, and may have happened; it was not run again"


class _Done(Struct):
    """An op's result as it is recorded, with what the turn had read by then."""

    result: OpResult
    seen: Seen


class ToolRunner(Struct, kw_only=True):
    """Runs the saves and ops of one decision, as the step `key` of `progress`.

    What they return shares `tokens`.
    """

    scope: Scope
    phase: str
    tokens: int
    secrets: Secrets
    events: Emitter
    approve: Approve | None
    progress: Progress
    key: str
    seen: Seen
    today: str
    was_shown: Callable[[str], bool]
    an_effect_failed: bool = False

    async def run(self, facts: Sequence[Fact], ops: Sequence[Tool]) -> tuple[OpResult, ...]:
        """Clear every op before any runs, so that a move whose write is refused deletes nothing."""
        self.seen.start_decision()
        ops = (*(Remember.of(fact, self.scope.memory, self.secrets) for fact in facts), *ops)
        order, results = _running_order(ops), {}
        clearances = {n: self._recalled(n, ops[n]) or await self._clear(ops[n]) for n in order}
        for number, cleared in clearances.items():
            op, key = ops[number], f"{self.key} op {number}"
            result = (
                await self._call(key, op, cleared) if isinstance(cleared, Workspace) else cleared
            )
            results[number] = [result]
            if isinstance(op, Remember) and result.ok:  # Its layer has been indexed too.
                results[number].append(OpResult("regenerate_index", op.folder, "ok"))
            if not self.progress.get(key, _Done):
                if key in self.progress.deeds and result.status != "unknown":
                    did = "replaced" if result.replaced else op.past_tense
                    self.progress.end_effect(key, f"{did} {result.path}" * result.ok)
                self.progress.put(key, _Done(result, self.seen))
                for each in results[number]:
                    self._log(each)
            if (task := asyncio.current_task()) and task.cancelling():
                await asyncio.sleep(0)  # A cancellation that waited for a write arrives now.
        return tuple(result for number in sorted(results) for result in results[number])

    def _recalled(self, number: int, op: Tool) -> OpResult | None:
        """What came of an op in an earlier attempt, if it was begun then."""
        if done := self.progress.get(key := f"{self.key} op {number}", _Done):
            result, self.seen.files = done.result, done.seen.files
        elif key in self.progress.deeds:
            result = OpResult(op.op, op.subject, "unknown", MAY_HAVE_HAPPENED)
        else:
            return None
        if result.status == "unknown":
            self.progress.halted = "it was interrupted"
        self.an_effect_failed |= not (result.ok or op.read_only or op.destructive)
        return result

    async def _clear(self, op: Tool) -> Workspace | OpResult:
        """The workspace in which an op may run, with any consent given; or else its refusal."""
        rights = self.scope.rights[self.phase]
        grants, documents = rights.grants, self.scope.documents * ("docs" in rights.tools)
        workspace = Workspace(grants, self.scope.memory.layers, documents, self.secrets, self.seen)
        try:
            deny_if(grants.mode_refusal(op.access_mode()))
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
        except Exception as error:  # A tool is a program, and can fail in any way.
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

    def _log(self, result: OpResult) -> None:
        kind = PermissionDenied if result.status == "denied" else ToolExecuted
        error = "" if result.ok else result.content
        about = result.op, result.path, result.status
        self.events.emit(kind(self.phase, *about, error, result.memory, result.replaced))

    async def _call(self, key: str, op: Tool, workspace: Workspace) -> OpResult:
        try:
            if op.destructive and self.an_effect_failed:
                raise ToolError(f"not {op.past_tense}, because a write beside it failed")
            if not op.read_only:
                if self.progress.halted:
                    raise ToolError(f"not run, because {self.progress.halted}")
                await self.progress.begin_effect(key, f"{op.past_tense} {op.subject}")
            context = ToolContext(self.scope, workspace, self.tokens, self.today, self.was_shown)
            output = await op.run(context)
        except Exception as error:  # A tool is a program, and can fail in any way.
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
            if output.source and not cut:
                self.seen.shown(output.source, output.offset, next_offset)
        if op.read_only or text:
            self.tokens = max(self.tokens - estimate_tokens(text), 0)
        path = self.secrets.redact(output.path or op.subject)
        return OpResult(op.op, path, "ok", text, next_offset, cut, output.memory, output.replaced)

    def _failure(self, op: Tool, error: Exception) -> OpResult:
        self.an_effect_failed |= not (op.read_only or op.destructive)
        match error:
            case FileNotFoundError():
                error = ToolError("there is no such file", "not_found")
            case UnicodeDecodeError():
                error = ToolError("it is not UTF-8 text")
            case OSError():
                error = ToolError(error.strerror or "the file system refused")
            case _ if not isinstance(error, ToolError | RouterError | ValueError):
                error = ToolError(f"{type(error).__name__}: {error}")
        status = error.status if isinstance(error, ToolError) else "error"
        redact = self.secrets.redact
        return OpResult(op.op, redact(op.subject), status, redact(str(error)))


def _running_order(ops: Sequence[Tool]) -> list[int]:
    """As given, but a delete waits for the writes after it, up to one that touches its path."""
    writes = [n for n, op in enumerate(ops) if not (op.read_only or op.destructive)]

    def place(number: int) -> float:
        if not (ops[number].destructive and writes and writes[-1] > number):
            return number
        path = PurePath(ops[number].subject)
        for later in range(number + 1, writes[-1] + 1):
            other = PurePath(ops[later].subject)
            # Text written to the folder around it will fail, and so must come first.
            is_around = other in path.parents and not hasattr(ops[later], "content")
            if is_around or other.is_relative_to(path):
                return later - 0.5
        return writes[-1] + 0.5

    return sorted(range(len(ops)), key=place)


def _strings(value: object) -> Iterator[str]:
    """Every key and value in plain data, as text."""
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)
    else:
        yield str(value)
