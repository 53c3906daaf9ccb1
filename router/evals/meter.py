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
from router.settings import ModelSpec, Price
from router.storage import files


@dataclass
class Attempt:
    """The model calls of one run of one case. Each `repeat` has its own cache entries."""

    repeat: int = 0
    requests: list[Request] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


attempt: ContextVar[Attempt] = ContextVar("attempt")


class CapReached(Exception):
    """The end of a run's allowance. A RouterError would be taken for a delegate's failure."""

    ADVICE = "the cap on calls or cost was reached; run it again to go on"


class Meter:
    """An evaluation's cache and caps. Each answer is stored at once, so a stopped run resumes."""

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
                self._answers[key] = answer

    async def answer(self, live: Model, spec: ModelSpec, request: Request) -> Completion:
        current = attempt.get(Attempt())
        current.requests.append(request)
        # A re-ask can equal the one before it, and chat would send it again.
        identity = (spec.api_base, current.repeat, request, current.requests.count(request))
        key = sha256(msgspec.json.encode(identity)).hexdigest()
        if key in self._answers:
            self.cached_calls += 1
            current.usage += Usage.billed(request, self._answers[key])
            return self._answers[key]
        price = spec.price or prices.listed_price(spec.name)
        self._check_caps(spec, price)
        self.live_calls += 1
        completion = await live.complete(request)
        self.answered = True
        current.usage += Usage.billed(request, completion)
        cost = prices.cost(price, Usage.billed(request, completion))
        self.cost = None if cost is None or self.cost is None else self.cost + cost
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


class CachingModel(WrapperModel):
    """A model that answers from an evaluation's cache where it can."""

    meter: Meter

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        return await self.meter.answer(self.wrapped, self.spec, request)
