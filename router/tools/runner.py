"""The one runner of ops. Every check that all tools must pass is made here."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePath

from msgspec import Struct
from msgspec.structs import replace

from router.access.approval import Approval
from router.access.scope import Scope
from router.errors import (
    SOMETHING_WENT_WRONG,
    MismatchError,
    RouterError,
    ToolError,
    ToolFaultError,
    log,
)
from router.journal.events import Emitter, PermissionDenied, ToolExecuted
from router.journal.progress import Progress
from router.memory.entry import Fact
from router.secrets import Secrets
from router.storage.threads import in_thread
from router.text import clip, compact_json, estimate_tokens, shortened
from router.tools.base import OpResult, Output, Tool, ToolContext, deny_if
from router.tools.consent import Consent, DeclinedError
from router.tools.remember import Remember
from router.tools.seen import Seen
from router.tools.workspace import Workspace

MAX_REASON_TOKENS = 600
MAX_LOGGED_ARGUMENT_TOKENS = 200
_REDACT_IN_THREAD_FROM = 100_000
MAY_HAVE_HAPPENED = "it began before a restart, and may have happened; it was not run again"


class _Done(Struct):
    """An op's result as it is recorded, with what the turn had read by then."""

    result: OpResult
    seen: Seen


class ToolRunner(Struct, kw_only=True):
    """Runs the saves and ops of one decision, as the step `key` of `progress`.

    What they return shares `tokens`. If any waits for approval, none runs, and `pending` has those.
    """

    scope: Scope
    phase: str
    tokens: int
    secrets: Secrets
    events: Emitter
    consent: Consent
    progress: Progress
    key: str
    seen: Seen
    today: str
    was_shown: Callable[[str], bool]
    an_effect_failed: bool = False
    pending: list[Approval] = []

    async def run(self, facts: Sequence[Fact], ops: Sequence[Tool]) -> tuple[OpResult, ...]:
        """Clear every op before any runs, so that a move whose write is refused deletes nothing."""
        self.seen.start_decision()
        ops = (*(Remember.of(fact, self.scope.memory, self.secrets) for fact in facts), *ops)
        keys, order = [f"{self.key} op {n}" for n in range(len(ops))], _running_order(ops)
        cleared = {
            n: self._recalled(keys[n], ops[n]) or await self._clear(keys[n], ops[n]) for n in order
        }
        if self.pending:
            return ()
        results = {}
        for batch in self._batches(ops, order):
            share = self.tokens // len(batch)
            calls = [self._call(keys[n], ops[n], cleared[n], share) for n in batch]
            done = await asyncio.gather(*calls) if batch[1:] else [await calls[0]]
            for number, result in zip(batch, done, strict=True):
                results[number] = self._record(keys[number], ops[number], result)
            if (task := asyncio.current_task()) and task.cancelling():
                await asyncio.sleep(0)  # A cancellation that waited for a write arrives now.
        return tuple(result for number in sorted(results) for result in results[number])

    def _batches(self, ops: Sequence[Tool], order: Sequence[int]) -> list[list[int]]:
        """Calls in a row that only read run together, and every other op by itself."""
        runs = groupby(order, lambda n: ops[n].external and not ops[n].has_effects(self.scope))
        batches: list[list[int]] = []
        for is_concurrent, numbers in runs:
            batches += [list(numbers)] if is_concurrent else ([number] for number in numbers)
        return batches

    def _recalled(self, key: str, op: Tool) -> OpResult | None:
        """What came of an op in an earlier attempt, if it was begun then."""
        if done := self.progress.get(key, _Done):
            result, self.seen.files = done.result, done.seen.files
        elif key in self.progress.deeds:
            result = OpResult(op.op, op.subject, "unknown", MAY_HAVE_HAPPENED)
        else:
            return None
        if (result.status, result.content) == ("unknown", MAY_HAVE_HAPPENED):
            self.progress.halted = "it was interrupted"
        self.an_effect_failed |= not (result.ok or result.read_only or op.destructive)
        return result

    async def _clear(self, key: str, op: Tool) -> Workspace | OpResult:
        """The workspace in which an op may run, with any consent given; or else its refusal."""
        rights = self.scope.rights[self.phase]
        grants, documents = rights.grants, self.scope.documents * ("docs" in rights.ops)
        workspace = Workspace(grants, self.scope.memory.layers, documents, self.secrets, self.seen)
        try:
            paths = self._check(op, workspace)
        except Exception as error:  # A tool is a program, and can fail in any way.
            return self._failure(op, error)
        targets: Sequence[Path | None] = paths or (None,)
        if op.is_approved(self.scope) or not op.has_effects(self.scope):
            targets = ()
        try:
            needed = filter(grants.needs_approval, targets)
            self.pending += await self.consent.ask(key, op, needed, workspace)
        except ToolError as error:
            return self._failure(op, error)
        return replace(workspace, cleared=paths)

    def _check(self, op: Tool, workspace: Workspace) -> Sequence[Path]:
        """The files that an op will change; or a ToolError, if it may not run."""
        rights, has_effects = self.scope.rights[self.phase], op.has_effects(self.scope)
        if mode := op.access_mode():
            deny_if(rights.grants.mode_refusal(mode))
        if op.allowed_as(workspace) not in rights.ops:
            raise ToolError(f"this phase does not allow {op.op}", "denied")
        deny_if(op.refusal(self.scope))
        given = "\n".join(_strings(op.arguments)) if has_effects or op.external else ""
        if name := self.secrets.mentioned(given):
            fate = "passed to a tool" if op.external else "stored"
            raise ToolError(f"the text holds the secret {name}, which is never {fate}", "denied")
        if not has_effects:
            return ()
        for path in (paths := op.writes(workspace)):
            deny_if(rights.grants.refusal("write", path))
        self._require_no_halt(op)
        return paths

    def _require_no_halt(self, op: Tool) -> None:
        if self.progress.halted:
            raise ToolError(f"not run, because {self.progress.halted}")
        if _unsure_deed(op) in self.progress.deeds.values():
            raise ToolError("not run, because its last call may have happened")

    async def _call(
        self, key: str, op: Tool, cleared: Workspace | OpResult, tokens: int
    ) -> OpResult:
        if isinstance(cleared, OpResult):
            return cleared
        try:
            if op.destructive and self.an_effect_failed:
                raise ToolError(f"not {op.past_tense}, because a write beside it failed")
            if op.has_effects(self.scope):
                self._require_no_halt(op)
                await self.progress.begin_effect(key, f"{op.past_tense} {op.subject}")
            output = await op.run(
                ToolContext(self.scope, cleared, tokens, self.today, self.was_shown)
            )
        except MismatchError:
            raise
        except Exception as error:  # A tool is a program, and can fail in any way.
            return self._failure(op, error)
        except asyncio.CancelledError:
            if op.external and key in self.progress.deeds:
                self._record(key, op, self._failure(op, ToolError("it was cut off", "unknown")))
            raise
        if len(output.content) > _REDACT_IN_THREAD_FROM:
            return await in_thread(self._within_budget, op, output, tokens)
        return self._within_budget(op, output, tokens)

    def _within_budget(self, op: Tool, output: Output, tokens: int) -> OpResult:
        """As many whole lines as fit, or else the start of the first; and where to go on."""
        whole = self.secrets.redact(output.content)
        text, next_offset = clip(whole, tokens), None
        cut = text != whole
        if output.offset is not None:
            if cut and "\n" in text:
                text, cut = text[: text.rfind("\n") + 1], False
            shown = len(text.splitlines())
            if output.more or shown < len(whole.splitlines()):
                next_offset = output.offset + shown
            if output.source and not cut:
                self.seen.shown(output.source, output.offset, next_offset)
        path = self.secrets.redact(output.path or op.subject)
        changes = output.memory, output.replaced, not op.has_effects(self.scope)
        return OpResult(op.op, path, "ok", text, next_offset, cut, *changes)

    def _failure(self, op: Tool, error: Exception) -> OpResult:
        read_only = not op.has_effects(self.scope)
        self.an_effect_failed |= not (read_only or op.destructive)
        failure, redact = _as_tool_error(error), self.secrets.redact
        status, reason = failure.status, shortened(redact(str(failure)), MAX_REASON_TOKENS)
        if isinstance(failure, ToolFaultError) and self.scope.access != "write":
            log.warning("%s, for %s: %s", op.subject, self.scope.sender.id, reason)
            reason = SOMETHING_WENT_WRONG
        if status == "unknown" and read_only:
            status = "error"
        elif status == "unknown":
            reason += "; it may have happened, and is not run again"
        return OpResult(
            op.op,
            redact(op.subject),
            status,
            reason,
            read_only=read_only,
            declined=isinstance(error, DeclinedError),
        )

    def _record(self, key: str, op: Tool, result: OpResult) -> list[OpResult]:
        """Note a result in the budget, the progress and the log, with any that it implies."""
        if result.ok and (result.read_only or result.content):
            self.tokens = max(self.tokens - estimate_tokens(result.content), 0)
        results = [result]
        if isinstance(op, Remember) and result.ok:  # Its layer has been indexed too.
            results.append(OpResult("regenerate_index", op.folder, "ok"))
        if self.progress.get(key, _Done):
            return results
        if key in self.progress.deeds:
            self.progress.end_effect(key, _deed(op, result))
        self.progress.put(key, _Done(result, self.seen))
        given = self.secrets.redact(compact_json(op.arguments)) if op.external else ""
        for each in results:
            kind = PermissionDenied if each.status == "denied" else ToolExecuted
            outcome = each.status, "" if each.ok else each.content, each.memory, each.replaced
            arguments = shortened(given, MAX_LOGGED_ARGUMENT_TOKENS)
            self.events.emit(kind(self.phase, each.op, each.path, *outcome, arguments))
        return results


def _as_tool_error(error: Exception) -> ToolError:
    match error:
        case ToolError():
            return error
        case FileNotFoundError():
            return ToolError("there is no such file", "not_found")
        case UnicodeDecodeError():
            return ToolError("it is not UTF-8 text")
        case OSError():
            return ToolError(error.strerror or "the file system refused")
        case RouterError() | ValueError():
            return ToolError(str(error))
    return ToolFaultError(f"{type(error).__name__}: {error}")


def _deed(op: Tool, result: OpResult) -> str:
    """What an effect that began turned out to do, if anything."""
    did = f"{'replaced' if result.replaced else op.past_tense} {result.path}"
    if result.status == "unknown":
        return _unsure_deed(op) if op.external else f"perhaps {did}"
    if result.ok:
        return did
    return f"{did}, which failed" if op.external else ""


def _unsure_deed(op: Tool) -> str:
    return f"perhaps {op.past_tense} {op.subject}, with no result"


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
