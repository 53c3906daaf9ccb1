"""An evaluation's cache of model answers, and its caps on calls and cost."""

from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import msgspec

from router.errors import ConfigError
from router.models import prices
from router.models.base import Completion, Model, Request, TextSink, Usage, WrapperModel
from router.phase.decision import outside_reasoning
from router.settings import ModelSpec, Price
from router.storage import files


@dataclass
class Attempt:
    """The model calls of one run of one case. Each `repeat` has its own cache entries.

    `replay` holds the answers that it got before it started over. Once it `is_over`, it gets none.
    """

    repeat: int = 0
    requests: list[Request] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    answers: list[tuple[Request, Completion]] = field(default_factory=list)
    replay: list[tuple[Request, Completion]] = field(default_factory=list)
    is_over: bool = False

    def start_over(self) -> None:
        self.replay, self.answers, self.requests = self.answers, [], []

    @property
    def ended_empty(self) -> bool:
        return bool(self.answers) and not self.answers[-1][1].text.strip()


attempt: ContextVar[Attempt] = ContextVar("attempt")


class CapReached(Exception):
    """The end of a run's allowance. A RouterError would be taken for a delegate's failure."""

    ADVICE = "the cap on calls or cost was reached; run it again to go on"


class AttemptOver(Exception):
    """The end of a turn that has shown all that its case asks about."""


class Meter:
    """An evaluation's cache and caps. Whole answers are stored at once, so a run resumes."""

    def __init__(self, cache: Path | None, max_calls: int | None, max_cost: float | None) -> None:
        self.live_calls = 0
        self.cached_calls = 0
        self.answered = False
        self.cost: float | None = 0.0
        self._cache = cache
        self._max_calls = max_calls
        self.max_cost = max_cost
        self._answers: dict[str, Completion] = {}
        decode = msgspec.json.Decoder(tuple[str, Completion]).decode
        for line in cache.read_bytes().splitlines() if cache and cache.exists() else ():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                key, answer = decode(line)
                if _is_whole(answer):
                    self._answers[key] = answer

    async def answer(self, live: Model, spec: ModelSpec, request: Request) -> Completion:
        current = attempt.get(Attempt())
        if current.is_over:
            raise AttemptOver
        current.requests.append(request)
        if current.replay and current.replay[0][0] == request:
            _, completion = current.replay.pop(0)
        else:
            completion = await self._cached_or_live(live, spec, request, current)
            current.usage += Usage.billed(request, completion)
        current.answers.append((request, completion))
        return completion

    async def _cached_or_live(
        self, live: Model, spec: ModelSpec, request: Request, current: Attempt
    ) -> Completion:
        # A re-ask can equal the one before it, and chat would send it again.
        identity = (
            spec.api_base,
            current.repeat,
            request.identity,
            current.requests.count(request),
        )
        key = sha256(msgspec.json.encode(identity)).hexdigest()
        if key in self._answers:
            self.cached_calls += 1
            return self._answers[key]
        price = spec.price or prices.listed_price(spec.name)
        self._check_caps(spec, price)
        self.live_calls += 1
        completion = await live.complete(request)
        self.answered = True
        cost = prices.cost(price, Usage.billed(request, completion))
        self.cost = None if cost is None or self.cost is None else self.cost + cost
        if _is_whole(completion):
            self._answers[key] = completion
            if self._cache:
                files.append_record(self._cache, (key, completion))
        return completion

    def _check_caps(self, spec: ModelSpec, price: Price | None) -> None:
        if self.max_cost is not None and price is None:
            advice = "set its `price` in `models`"
            raise ConfigError(f"--max-cost needs the cost of {spec.name}: {advice}")
        caps = (self.live_calls, self._max_calls), (self.cost or 0, self.max_cost)
        if any(cap is not None and used >= cap for used, cap in caps):
            raise CapReached


def _is_whole(answer: Completion) -> bool:
    """One that is empty, cut off or filtered may be the server's fault, which can pass."""
    objects, text = outside_reasoning(answer.text)
    broken_off = text.startswith("{") and not objects
    stopped = answer.finish_reason in ("length", "content_filter")
    return bool(text) and not (broken_off or stopped)


class CachingModel(WrapperModel):
    """A model that answers from an evaluation's cache where it can."""

    meter: Meter

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        return await self.meter.answer(self.wrapped, self.spec, request)
