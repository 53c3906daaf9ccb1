"""What live model calls have cost, and the caps on it. Days and months are UTC's."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from router.errors import BudgetError
from router.models import prices
from router.models.base import Completion, Request, TextSink, Usage, WrapperModel
from router.settings import Caps, Price
from router.storage import files
from router.storage.locks import queue
from router.storage.threads import finish_in_thread
from router.text import estimate_tokens

RESERVED_TOKENS = 300
_READ_IN_THREAD_FROM_BYTES = 50_000


class Charge(msgspec.Struct, frozen=True, omit_defaults=True):
    """One call in the ledger. Without a `price` from the settings, it is looked up by `model`."""

    day: str
    agent: str
    model: str
    input_tokens: int
    output_tokens: int
    price: Price | None = None

    @property
    def cost(self) -> float | None:
        usage = Usage(1, self.input_tokens, self.output_tokens)
        return prices.cost(self.price or prices.listed_price(self.model), usage)


class Total(msgspec.Struct):
    """A sum of charges. `unpriced_calls` are not in `cost_usd`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unpriced_calls: int = 0

    def add(self, charge: Charge, sign: int = 1) -> None:
        cost = charge.cost
        self.calls += sign
        self.input_tokens += sign * charge.input_tokens
        self.output_tokens += sign * charge.output_tokens
        self.cost_usd += sign * (cost or 0)
        self.unpriced_calls += sign * (cost is None)


_DECODE = msgspec.json.Decoder(Charge).decode


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def _parse(data: bytes) -> Iterator[Charge]:
    for line in data.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield _DECODE(line)


def charges(folder: Path, since: str = "") -> Iterator[Charge]:
    for path in sorted(folder.glob("*.jsonl")):
        if path.stem >= since[:7]:
            yield from (charge for charge in _parse(path.read_bytes()) if charge.day >= since)


class Ledger:
    """The record of charges: one file a month, which every process appends to and follows."""

    def __init__(self, folder: Path, caps: Caps) -> None:
        self._folder = folder
        given = ((key, cap.hard_limit) for key, cap in msgspec.structs.asdict(caps).items() if cap)
        self.limits = {key: limit for key, limit in given if limit is not None}
        self._followed = ("", 0)
        self._totals: defaultdict[str, Total] = defaultdict(Total)
        self._in_flight = Total()

    @asynccontextmanager
    async def reserved(self, estimate: Charge) -> AsyncIterator[None]:
        """Count a call while it is under way, or a burst of them would all pass a cap."""
        async with queue(self):
            month, offset = self._followed
            size = (files.signature(self._file(month)) or (0, 0))[1]
            if month != estimate.day[:7] or size - offset > _READ_IN_THREAD_FROM_BYTES:
                await finish_in_thread(self.check, estimate)
            self.check(estimate)
            self._in_flight.add(estimate)
        try:
            yield
        finally:
            self._in_flight.add(estimate, -1)

    def record(self, charge: Charge) -> None:
        files.append_record(self._file(charge.day[:7]), charge)

    def check(self, coming: Charge) -> None:
        """Raise if a cap stands in the way of this call."""
        if not self.limits:
            return
        self._follow(coming.day[:7])
        is_priced = coming.cost is not None
        for key, limit in self.limits.items():
            parts = (self._totals[coming.day if key.startswith("daily") else ""], self._in_flight)
            if key.endswith("tokens"):
                spent: float = sum(part.input_tokens + part.output_tokens for part in parts)
            elif not is_priced:
                unknown = f"the price of {coming.model} is unknown: give it a `price` in `models`"
                raise BudgetError(f"cost.{key} is set, but {unknown}")
            else:
                spent = sum(part.cost_usd for part in parts)
            if spent >= limit:
                used = f"{spent:,.6g} of {limit:,.6g}"
                raise BudgetError(f"cost.{key} is reached: {used}; see `reyn cost`")

    def _follow(self, month: str) -> None:
        """Add what any process has appended since the last look. The key "" holds the month."""
        if self._followed[0] != month:
            self._followed, self._totals = (month, 0), defaultdict(Total)
        offset = self._followed[1]
        with files.opened(self._file(month)) as descriptor:
            data = os.pread(descriptor, max(os.fstat(descriptor).st_size - offset, 0), offset)
        data = data[: data.rfind(b"\n") + 1]  # The last line may still be on its way.
        self._followed = month, offset + len(data)
        for charge in _parse(data):
            self._totals[charge.day].add(charge)
            self._totals[""].add(charge)

    def _file(self, month: str) -> str:
        return f"{self._folder}/{month}.jsonl"


class SpendingModel(WrapperModel):
    """A model whose calls are charged to the ledger, and refused once a cap is reached."""

    ledger: Ledger

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        if not self.ledger.limits:
            return await self._charged(request, on_text)
        estimate = Usage(1, estimate_tokens(request.prompt), request.max_tokens or RESERVED_TOKENS)
        async with self.ledger.reserved(self._charge(request, estimate)):
            return await self._charged(request, on_text)

    async def _charged(self, request: Request, on_text: TextSink | None) -> Completion:
        try:
            completion = await self.wrapped.complete(request, on_text)
        except asyncio.CancelledError:
            with suppress(OSError):  # The provider may well bill a call that was given up.
                self.ledger.record(self._charge(request, Usage(1, estimate_tokens(request.prompt))))
            raise
        self.ledger.record(self._charge(request, Usage.billed(request, completion)))
        return completion

    def _charge(self, request: Request, usage: Usage) -> Charge:
        tokens = usage.input_tokens, usage.output_tokens
        return Charge(today(), request.agent, self.spec.name, *tokens, self.spec.price)
