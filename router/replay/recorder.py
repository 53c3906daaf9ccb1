"""Answers a throwaway project's model calls from a cassette, and records those that go live."""

import asyncio
import re
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NoReturn

from msgspec.structs import replace

from router.errors import ContextOverflowError, InputError, MismatchError, ModelError, RouterError
from router.models import wire
from router.models.base import Completion, Model, Request, TextSink, WrapperModel
from router.project import Project
from router.replay import cassette, differences
from router.replay.cassette import Call, Cassette, Turn
from router.replay.copying import DEFINITION, EFFECT, PRIVATE_STATE
from router.replay.live_tools import LiveTools
from router.replay.throwaway import Throwaway
from router.replay.toolbox import ROUNDS_TO_WAIT, CassetteTools
from router.secrets import Secrets
from router.session.result import TurnResult
from router.session.session import Session
from router.storage import threads
from router.storage.locks import queue
from router.toolbox.modules import Functions
from router.toolbox.project_tools import ProjectTools

RecordMode = Literal["none", "changed", "all"]


class CassetteModel(WrapperModel):
    """A model that answers from a cassette, and has its live calls recorded."""

    recorder: "Recorder"

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        return await self.recorder.answer(self.wrapped, request, on_text)


@dataclass(eq=False)
class Recorder:
    """A cassette in play: it answers from `recorded`, if there is one, and makes the `new` one.

    A turn that a replay could not repeat is left out, and `losses` says why. If it had already
    had effects, recording is `stopped`, since the later turns would depend on them. `remedy` is
    the command that records it again. A replay imports tools/ only if it `is_own_project`.
    """

    path: Path
    place: Throwaway
    mode: RecordMode
    recorded: Cassette | None
    new: Cassette
    remedy: str = ""
    is_own_project: bool = True

    def __post_init__(self) -> None:
        self.recorded_turns = self.recorded.turns if self.recorded else []
        self.requests: list[Request] = []
        self.live_calls = 0
        self.losses: list[str] = []
        self.stopped = False
        self._calls = self.recorded.calls if self.recorded and self.mode != "all" else []
        self._unused = set(range(len(self._calls)))
        self._by_request: defaultdict[object, deque[int]] = defaultdict(deque)
        for index, call in enumerate(self._calls):
            if self.mode == "none" or call.error is None:
                self._by_request[call.sent].append(index)
        self.turn: Turn | None = None
        self._call_was_cut_off = False
        self._mismatch: MismatchError | None = None
        self._files: dict[str, str] = {}
        self._tools = CassetteTools(self)
        self.project: Project
        self.secrets: Secrets

    def open_project(
        self,
        live_tools: Callable[[ProjectTools], LiveTools] = LiveTools,
        functions: Functions | None = None,
    ) -> Project:
        def wrap_tools(own: ProjectTools) -> CassetteTools:
            self._tools.live = live_tools(own)
            return self._tools

        place, model, today = self.place, self.new.model, lambda: self.new.date
        intercept = partial(CassetteModel, recorder=self)
        self.project = Project(
            place.layout,
            model,
            today,
            intercept=intercept,
            origin=place.origin,
            wrap_tools=wrap_tools,
            functions=functions,
        )
        self.secrets = self.project.secrets
        self._files = place.effects() if self.new.turns else place.texts(EFFECT)
        return self.project

    async def send(self, session: Session, text: str, **options: Any) -> TurnResult:
        """Run one turn, and note its message, calls, approvals, reply and files."""
        async with queue(self):  # A turn's files are told by comparing the whole project.
            if self.mode == "all":
                await session.open_model()
            options["approve"] = self._tools.approver(options.get("approve"))
            turn = Turn(session.agent, self._storable(text), session.conversation)
            turn.sender, turn.channel = session.sender.user, session.sender.channel
            return await self._run(turn, session.send(text, **options))

    async def decide(self, id: str, approved: bool, reason: str, **options: Any) -> TurnResult:
        """Answer an approval that waits. The rest of its turn is recorded as a turn."""
        async with queue(self):
            stopped, approval = self.project.waiting.find(id)
            asked = self._tools.as_recorded(approval)
            decided = replace(asked, approved=approved, reason=self._storable(reason))
            turn = Turn(stopped.agent, conversation=approval.conversation, decided=decided)
            return await self._run(turn, self.project.decide(id, approved, reason, **options))

    def assert_finished(self) -> None:
        """Fail if a call was unused, a turn was lost, or a miss was caught along the way."""
        if self._mismatch:
            raise self._mismatch
        if self.losses:
            raise ModelError(f"{self.path} is not written: {self.losses[0]}")
        if self.mode == "none" and self._unused:
            call = self._calls[first := min(self._unused)]
            which = f"starting with call {first + 1}, by {call.agent} in phase {call.phase}"
            self.fail(f"{len(self._unused)} of the recorded calls were never made, {which}.")
        if self.mode == "none" and (left := self._tools.unused_calls.left):
            which = f"starting with {differences.tool_call(left[0][1])} in turn {left[0][0] + 1}"
            self.fail(f"{len(left)} of the recorded tool calls were never made, {which}.")

    def save(self) -> bool:
        """Replace the file, unless it would say the same. Returns whether it was written."""
        if self.mode == "none" or not self.new.turns:
            return False
        from importlib.metadata import version  # Too slow for the start of every chat.

        place, redact = self.place, self.secrets.redact
        self.new.inputs = self._checksums()
        if not self.new.test:
            self.new.start = {p: redact(text) for p, text in place.texts(PRIVATE_STATE).items()}
            self.new.project = {p: redact(text) for p, text in place.texts(DEFINITION).items()}
        if self.recorded and self.new == replace(self.recorded, recorded_with=""):
            return False
        cassette.save(replace(self.new, recorded_with=version("reyn-router")), self.path)
        return True

    def changes(self) -> list[str]:
        """How the new recording's decisions and replies differ from the old one's."""
        return list(differences.refresh_report(self.recorded_turns, self.new.turns))

    async def answer(self, live: Model, request: Request, on_text: TextSink | None) -> Completion:
        turn = self.turn
        if turn is None and self.mode == "all":  # A warm-up, which is no part of the conversation.
            return await live.complete(request)
        assert turn, "a model was called outside a turn"
        self.requests.append(request)
        asked = Call.asking(request)
        if waiting := self._by_request.get(asked.sent):
            call = await self._in_recorded_order(waiting.popleft())
            turn.calls.append(call)
            if call.error is not None:
                raise wire.failure(call.status, call.error, retry_after="0")
            if on_text and call.output:
                on_text(call.output)
            return call.completion
        if self.mode == "none":
            self._miss(asked)
        self.live_calls += 1
        try:
            completion = await live.complete(request, on_text)
        except ModelError as error:
            # Replay needs the words only to tell a refused schema or a full context.
            telling = error.status or isinstance(error, ContextOverflowError)
            said = re.sub(r"https?://\S+", "…", str(error)) if telling else "no answer"
            turn.calls.append(replace(asked, error=self.secrets.redact(said), status=error.status))
            raise
        except BaseException:
            self._call_was_cut_off = True
            raise
        turn.calls.append(asked.answered(completion, self.secrets.redact(completion.text)))
        return completion

    def fail(self, summary: str, *details: str, advice: str | None = None) -> NoReturn:
        """Raise a miss. Unless other `advice` is given, it ends with the remedy."""
        advice = advice or (
            self.remedy and f"If that is intended, ask the model again: {self.remedy}"
        )
        lines = filter(None, [f"{self.path}: {summary}", *details, advice])
        mismatch = MismatchError("\n".join(lines))
        self._mismatch = self._mismatch or mismatch
        raise mismatch

    async def _run(self, turn: Turn, running: Awaitable[TurnResult]) -> TurnResult:
        self.turn, self._call_was_cut_off = turn, False
        try:
            with threads.inline():
                result = await running
        except RouterError as error:
            if not isinstance(error, InputError):
                self._end(turn, error.result, f"Error: {error}")
            raise
        except asyncio.CancelledError:
            self._lose(turn, "it was cancelled")
            raise
        finally:
            self.turn = None
        self._end(turn, result, result.text)
        return result

    def _storable(self, text: str) -> str:
        return self.secrets.redact(text.encode(errors="replace").decode())

    def _checksums(self) -> dict[str, str]:
        return self.place.checksums() | self._tools.checksums()

    def _end(self, turn: Turn, result: TurnResult | None, reply: str) -> None:
        if self.stopped:
            return
        turn.reply, turn.failed = reply, result is None or bool(result.failures)
        turn.pending = [self._tools.as_recorded(a) for a in (result.pending if result else ())]
        # Concurrent calls end in any order.
        turn.tool_calls.sort(key=lambda call: (call.after, call.agent, call.tool, call.arguments))
        turns = result.turns if result else []
        timed_out = any(d.status == "timeout" for taken in turns for d in taken.delegations)
        last_calls = {call.agent: call for call in turn.calls}.values()
        # An answer that leaves another approval waiting leads to no call.
        answered = (last_calls or turn.pending) and all(call.error is None for call in last_calls)
        if timed_out or self._call_was_cut_off or not answered:
            self._lose(turn, f"it failed ({reply.rpartition('Error: ')[2]})")
            return
        if any(taken.op_results for taken in turns):
            before, self._files = self._files, self.place.effects()
            changed = {path: text for path, text in self._files.items() if before.get(path) != text}
            turn.files = {path: self.secrets.redact(text) for path, text in changed.items()}
            turn.files |= dict.fromkeys(sorted(before.keys() - self._files.keys()))
        self.new.turns.append(turn)
        number = len(self.new.turns)
        if self.mode == "none" and number <= len(self.recorded_turns):
            found = list(differences.outcome_differences(self.recorded_turns[number - 1], turn))
            if found:
                self.fail(f"turn {number} came out differently.", *found)

    def _lose(self, turn: Turn, reason: str) -> None:
        if not self.stopped:
            self.losses.append(f"turn {len(self.new.turns) + 1} cannot be recorded: {reason}")
            self.stopped = bool(turn.decided) or any(call.error is None for call in turn.calls)

    async def _in_recorded_order(self, index: int) -> Call:
        """Concurrent delegates share files, so they must finish as they did when recorded."""
        for _ in range(ROUNDS_TO_WAIT):
            await asyncio.sleep(0)
            if index - 1 not in self._unused:
                break
        self._unused.discard(index)
        return self._calls[index]

    def _miss(self, asked: Call) -> NoReturn:
        if self.recorded is None:
            missing = f"{self.path} does not exist. To record it: {self.remedy}"
            self._mismatch = MismatchError(missing)
            raise self._mismatch
        unused = [self._calls[index] for index in sorted(self._unused)]
        self.fail(
            f"in turn {len(self.new.turns) + 1}, the call by {asked.agent} in phase {asked.phase}"
            " is not as recorded (- recorded, + now).",
            *differences.request_differences(asked, unused),
            *differences.input_differences(self.recorded, self._checksums()),
        )
