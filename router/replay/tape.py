"""Answers a throwaway project's model calls from a cassette, and records those that go live."""

import asyncio
from collections import defaultdict, deque
from datetime import date
from pathlib import Path
from typing import Literal, NoReturn

from msgspec.structs import replace

from router.dispatch.chain import EventSink
from router.dispatch.conversation import Conversation
from router.errors import MismatchError, ModelError, RouterError
from router.messages import Completion, Event, Model, Request, TextSink, TurnResult
from router.models import wire
from router.models.gateway import LiveModel
from router.project import Project
from router.replay import cassette, differences
from router.replay.cassette import Call, Cassette, Turn
from router.replay.throwaway import DEFINITION, EFFECT, PRIVATE_STATE, Throwaway
from router.secrets import Secrets

RecordMode = Literal["none", "changed", "all"]
# Replay does no waiting, so this many rounds of the event loop let any earlier call be made.
_ROUNDS_TO_WAIT = 200


class Tape:
    """`remedy` is the command that records this cassette again; `model` is a `--model` flag."""

    def __init__(
        self,
        path: Path,
        place: Throwaway,
        mode: RecordMode,
        recorded: Cassette | None,
        *,
        remedy: str,
        model: str | None = None,
        test: str | None = None,
    ) -> None:
        self.path = path
        self.recorded = recorded
        self.requests: list[Request] = []
        self.live_calls = 0
        self.new = Cassette(
            test=test, date=recorded.date if recorded else date.today(), model=model
        )
        self._place = place
        self._mode = mode
        self._remedy = remedy
        self._calls = recorded.calls if recorded and mode != "all" else []
        self._unused = set(range(len(self._calls)))
        self._by_request: defaultdict[object, deque[int]] = defaultdict(deque)
        for index, call in enumerate(self._calls):
            if mode == "none" or call.error is None:
                self._by_request[call.sent].append(index)
        self._turn: Turn | None = None
        self._one_turn_at_a_time = asyncio.Lock()
        self._incomplete = False
        self._files: dict[str, str] = {}
        self._secrets: Secrets

    def open_project(self) -> Project:
        place, today = self._place, self.new.date
        project = Project(
            place.layout,
            self.new.model,
            lambda: today,
            stand_in=self._stand_in,
            origin=place.origin,
        )
        self._secrets = project.secrets
        self._files = self._place.effects() if self.new.turns else place.texts(EFFECT)
        return project

    async def send(
        self,
        conversation: Conversation,
        text: str,
        *,
        on_text: TextSink | None = None,
        on_event: EventSink | None = None,
    ) -> TurnResult:
        """Run one turn, and note its message, calls, reply and files."""
        events: list[Event] = []

        def observe(event: Event) -> None:
            events.append(event)
            if on_event:
                on_event(event)

        async with self._one_turn_at_a_time:
            if self._mode == "all":
                await conversation.open_model()
            turn = self._turn = Turn(conversation.agent, "", conversation.id)
            try:
                result = await conversation.send(text, on_text=on_text, on_event=observe)
            except RouterError as error:
                self._end_turn(turn, events, f"Error: {error}")
                raise
            except BaseException:
                self._incomplete |= bool(turn.calls)
                raise
            finally:
                self._turn = None
            self._incomplete |= any(event.type == "chain_timeout" for event in events)
            self._end_turn(turn, events, result.text)
        return result

    @property
    def provider_error(self) -> str | None:
        """An error of a live model that no retry mended, and that a cassette should not keep."""
        for turn in self.new.turns:
            last_calls = {call.agent: call for call in turn.calls}
            if error := next((call.error for call in last_calls.values() if call.error), None):
                return error
        return None

    def assert_finished(self) -> None:
        if self._mode == "none" and self._unused:
            call = self._calls[first := min(self._unused)]
            self._fail(
                f"{len(self._unused)} of the recorded calls were never made, starting with call"
                f" {first + 1}, by {call.agent} in phase {call.phase}."
            )

    def save(self) -> bool:
        """Replace the file, unless it would say the same. Returns whether it was written."""
        if self._incomplete:
            raise MismatchError(
                f"{self.path} is not written: a turn was cancelled or timed out halfway, and a"
                " replay could not repeat that"
            )
        from importlib.metadata import version

        place, redact = self._place, self._secrets.redact
        self.new.inputs = place.checksums()
        if not self.new.test:
            self.new.start = {p: redact(text) for p, text in place.texts(PRIVATE_STATE).items()}
            self.new.project = {p: redact(text) for p, text in place.texts(DEFINITION).items()}
        if self.recorded and self.new == replace(self.recorded, recorded_with=""):
            return False
        cassette.save(replace(self.new, recorded_with=version("reyn-router")), self.path)
        return True

    def _end_turn(self, turn: Turn, events: list[Event], reply: str) -> None:
        if not turn.calls:
            return
        turn.user, turn.reply = events[0].data["text"], reply
        if any(event.type == "tool_executed" for event in events):
            before, self._files = self._files, self._place.effects()
            changed = {path: text for path, text in self._files.items() if before.get(path) != text}
            turn.files = {path: self._secrets.redact(text) for path, text in changed.items()}
            turn.files |= dict.fromkeys(sorted(before.keys() - self._files.keys()))
        self.new.turns.append(turn)
        if self._mode == "none" and self.recorded:
            number = len(self.new.turns)
            for expected in self.recorded.turns[number - 1 : number]:
                if found := list(differences.outcome_differences(expected, turn)):
                    self._fail(f"turn {number} came out differently.", *found)

    def _stand_in(self, live: LiveModel) -> Model:
        return _Answerer(self, live)

    async def answer(
        self, request: Request, on_text: TextSink | None, live: LiveModel
    ) -> Completion:
        if (turn := self._turn) is None:  # A warm-up, which is no part of the conversation.
            return await (await live()).complete(request)
        self.requests.append(request)
        asked = Call.asking(request)
        if waiting := self._by_request.get(asked.sent):
            call = await self._in_recorded_order(waiting.popleft())
            if on_text and call.output:
                on_text(call.output)
        elif self._mode == "none":
            self._miss(asked)
        else:
            return await self._ask_live(turn, asked, request, on_text, live)
        turn.calls.append(call)
        if call.error is not None:
            raise wire.failure(call.status, call.error, retry_after="0")
        return call.completion

    async def _in_recorded_order(self, index: int) -> Call:
        """Concurrent delegates share files, so they must finish as they did when recorded."""
        for _ in range(_ROUNDS_TO_WAIT):
            await asyncio.sleep(0)
            if min(self._unused) == index:
                break
        self._unused.discard(index)
        return self._calls[index]

    async def _ask_live(
        self, turn: Turn, asked: Call, request: Request, on_text: TextSink | None, live: LiveModel
    ) -> Completion:
        self.live_calls += 1
        try:
            answer = await (await live()).complete(request, on_text)
        except ModelError as error:
            said = self._secrets.redact(str(error))
            turn.calls.append(replace(asked, error=said, status=error.status))
            raise
        except (RouterError, asyncio.CancelledError):
            self._incomplete |= bool(turn.calls)
            raise
        turn.calls.append(
            replace(
                asked,
                output=self._secrets.redact(answer.text),
                finish_reason=None if answer.finish_reason == "stop" else answer.finish_reason,
                input_tokens=answer.input_tokens,
                output_tokens=answer.output_tokens,
            )
        )
        return answer

    def _miss(self, asked: Call) -> NoReturn:
        if self.recorded is None:
            raise MismatchError(f"{self.path} does not exist. To record it: {self._remedy}")
        unused = [self._calls[index] for index in sorted(self._unused)]
        place, recorded = self._place, self.recorded
        self._fail(
            f"in turn {len(self.new.turns) + 1}, the call by {asked.agent} in phase {asked.phase}"
            " is not as recorded (- recorded, + now).",
            *differences.request_differences(asked, unused),
            *differences.input_differences(
                recorded.inputs, place.checksums(), place.given, recorded.recorded_with
            ),
        )

    def _fail(self, summary: str, *details: str) -> NoReturn:
        advice = f"If that is intended, ask the model again: {self._remedy}"
        raise MismatchError("\n".join([f"{self.path}: {summary}", *details, advice]))


class _Answerer:
    def __init__(self, tape: Tape, live: LiveModel) -> None:
        self._tape = tape
        self._live = live

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        return await self._tape.answer(request, on_text, self._live)
