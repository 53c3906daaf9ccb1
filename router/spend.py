"""What live model calls have cost, and the caps on it. Days and months are UTC's."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from router import files
from router.config import Caps, ModelSpec, Price
from router.errors import BudgetError
from router.messages import Completion, Model, Request, TextSink, Usage, counted, estimate_tokens
from router.models import prices

RESERVED_TOKENS = 300


class Charge(msgspec.Struct, frozen=True, omit_defaults=True):
    """`price` is there if the settings gave one; otherwise it is looked up by `model`."""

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
    """`unpriced_calls` are not in `cost_usd`."""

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
    """One file a month, which every process appends to and, if there are caps, follows."""

    def __init__(self, folder: Path, caps: Caps) -> None:
        self._folder = folder
        self._limits = {
            key: cap.hard_limit
            for key, cap in msgspec.structs.asdict(caps).items()
            if cap and cap.hard_limit is not None
        }
        self._followed = ("", 0)
        self._totals: defaultdict[str, Total] = defaultdict(Total)
        self._in_flight = Total()

    async def call(
        self, spec: ModelSpec, model: Model, request: Request, on_text: TextSink | None
    ) -> Completion:
        day, price = today(), prices.own_price(spec)
        reserved = None
        if self._limits:
            # Calls under way count too, or a burst of them would all pass.
            reserved = Charge(
                day,
                request.agent,
                spec.name,
                estimate_tokens(request.prompt),
                request.max_tokens or RESERVED_TOKENS,
                price,
            )
            self.check(reserved)
            self._in_flight.add(reserved)
        try:
            answer = await model.complete(request, on_text)
        except asyncio.CancelledError:
            # The provider may well bill a call that was given up.
            with suppress(OSError):
                self._record(
                    Charge(day, request.agent, spec.name, estimate_tokens(request.prompt), 0, price)
                )
            raise
        finally:
            if reserved:
                self._in_flight.add(reserved, -1)
        used = counted(request, answer)
        self._record(
            Charge(day, request.agent, spec.name, used.input_tokens, used.output_tokens, price)
        )
        return answer

    def _record(self, charge: Charge) -> None:
        with files.locked(f"{self._folder}/{charge.day[:7]}.jsonl") as descriptor:
            files.append_lines(descriptor, msgspec.json.encode(charge) + b"\n")

    def check(self, coming: Charge) -> None:
        """Raise if a cap stands in the way of this call."""
        if self._limits:
            self._follow(coming.day[:7])
        for key, limit in self._limits.items():
            parts = (self._totals[coming.day if key.startswith("daily") else ""], self._in_flight)
            if key.endswith("tokens"):
                spent: float = sum(part.input_tokens + part.output_tokens for part in parts)
            elif coming.cost is None:
                raise BudgetError(
                    f"cost.{key} is set, but the price of {coming.model} is unknown:"
                    " give it a `price` in `models`"
                )
            else:
                spent = sum(part.cost_usd for part in parts)
            if spent >= limit:
                raise BudgetError(
                    f"cost.{key} is reached: {spent:,.6g} of {limit:,.6g}; see `reyn cost`"
                )

    def _follow(self, month: str) -> None:
        """Add what any process has appended since the last look. The key "" holds the month."""
        if self._followed[0] != month:
            self._followed, self._totals = (month, 0), defaultdict(Total)
        offset = self._followed[1]
        with files.locked(f"{self._folder}/{month}.jsonl") as descriptor:
            data = os.pread(descriptor, max(os.fstat(descriptor).st_size - offset, 0), offset)
        self._followed = month, offset + len(data)
        for charge in _parse(data):
            self._totals[charge.day].add(charge)
            self._totals[""].add(charge)
