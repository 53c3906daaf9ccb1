"""One question to a model, asked again until its answer can be used."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from router.errors import DecisionError
from router.journal.events import DecisionRejected, Emitter
from router.models.base import Completion, Message, Model, Request
from router.phase.prompts import alternating
from router.phase.rejection import Rejection
from router.settings import ModelSpec
from router.text import Json

MAX_REASKS = 2

T = TypeVar("T")


class Stream(Protocol):
    """A filter that takes a model's output in pieces, and has `shown` the user some of it."""

    shown: str

    def feed(self, piece: str) -> None: ...


class Query(NamedTuple, Generic[T]):
    """What to send, and how to `read` the output, which may raise a Rejection.

    The first `stable` messages are the same for every user. `read_cut` takes an output that ended
    at its length limit, if part of one is of any use.
    """

    messages: Sequence[Message]
    schema: Json
    read: Callable[[str], T]
    stable: int = 0
    read_cut: Callable[[str], T] | None = None

    def request(self, spec: ModelSpec, agent: str, phase: str) -> Request:
        request = Request.to(spec, agent, phase, *alternating(self.messages), schema=self.schema)
        return replace(request, stable=self.stable)


class Asker(Struct):
    """Asks for one phase of one agent. `reask` words the note on an answer that was not used.

    `sent` is the last request that was answered. It `has_shown` a reply if any was streamed.
    """

    model: Model
    spec: ModelSpec
    agent: str
    phase: str
    events: Emitter
    reask: Callable[[Rejection], Message]
    sent: Request | None = None
    has_shown: bool = False

    async def ask(self, query: Query[T], new_stream: Callable[[], Stream] | None = None) -> T:
        attempt, rejection = query, None
        for _ in range(1 + MAX_REASKS):
            request = attempt.request(self.spec, self.agent, self.phase)
            stream = new_stream() if new_stream else None
            completion = await self.model.complete(request, stream.feed if stream else None)
            self.sent, self.has_shown = request, bool(stream and stream.shown)
            try:
                return self._read(query, completion)
            except Rejection as error:
                rejection = error
            self.events.emit(DecisionRejected(self.phase, str(rejection)))
            if self.has_shown:
                raise DecisionError(f"the reply shown was not a whole one ({rejection})")
            *before, last = query.messages
            attempt = query._replace(messages=[*before, self.reask(rejection), last])
        tries = f"{1 + MAX_REASKS} tries"
        raise DecisionError(f"{self.spec.name} gave no usable decision in {tries} ({rejection})")

    def _read(self, query: Query[T], completion: Completion) -> T:
        name = self.spec.name
        if completion.finish_reason == "content_filter":
            raise DecisionError(f"{name} declined to answer, or its provider filtered the answer")
        if completion.finish_reason != "length":
            return query.read(completion.text)
        if query.read_cut:
            return query.read_cut(completion.text)
        raise DecisionError(
            f"the answer of {name} was cut off at its length limit, so none of it was carried"
            " out. Ask for less at once, or raise the model's max_tokens"
        )
