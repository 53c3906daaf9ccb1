"""Counts and logs the model calls of a turn, within the limit of its chain."""

import time

from msgspec import Struct
from msgspec.structs import replace

from router.errors import LimitError
from router.journal.events import Emitter, ModelAnswered, ModelCalled
from router.models.base import Completion, Request, TextSink, Usage, WrapperModel
from router.text import clip

MAX_LOGGED_TOKENS = 1000


class Meter(Struct):
    """What one turn and its delegates have used. `parent` is the meter of the turn that asked."""

    parent: "Meter | None" = None
    usage: Usage = Usage()
    answered_calls: int = 0

    @property
    def chain_calls(self) -> int:
        return self.parent.chain_calls if self.parent else self.usage.model_calls

    def add(self, usage: Usage, answered_calls: int = 0) -> None:
        self.usage += usage
        self.answered_calls += answered_calls
        if self.parent:
            self.parent.add(usage, answered_calls)


class MeteredModel(WrapperModel):
    """A model as one turn calls it. `person` is the key of whoever it serves, if a person."""

    meter: Meter
    events: Emitter
    max_calls: int
    person: str

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        if (calls := self.meter.chain_calls) >= self.max_calls:
            raise LimitError(f"the chain made {calls} model calls (multi_agent.max_model_calls)")
        self.events.emit(ModelCalled(request.phase, request.model))
        self.meter.add(Usage(model_calls=1))
        request = replace(request, person=self.person) if self.person else request
        started = time.monotonic()
        answer = await self.wrapped.complete(request, on_text)
        seconds = round(time.monotonic() - started, 3)
        tokens = answer.input_tokens, answer.output_tokens
        self.meter.add(Usage(0, *tokens), answered_calls=1)
        output = answer.finish_reason, clip(answer.text, MAX_LOGGED_TOKENS)
        self.events.emit(ModelAnswered(request.phase, request.model, seconds, *tokens, *output))
        return answer
