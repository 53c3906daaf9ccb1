"""What live model calls have cost, and the caps on it. Days and months are UTC's."""

import asyncio
import math
import os
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from router.errors import BudgetError
from router.models import prices
from router.models.base import Usage
from router.models.holds import Amount, Holds
from router.settings import Caps, Price
from router.storage import files
from router.storage.locks import queue
from router.storage.threads import finish_in_thread

# The room that an answer is given: at least the first, and with the second it needs no limit.
USUAL_ANSWER_TOKENS, LONGEST_ANSWER_TOKENS = 8192, 65_536
SHORTEST_ANSWER_TOKENS = 100
# A call that starts under a cap may end this far above it, so that its answer is of use.
CEILING = 1.05
# From this share of a cap, a call is refused if it cannot afford an answer like the last one.
NEARLY_REACHED = 0.8
# A cap worth less than one prompt of this size would otherwise let no call through.
SMALL_PROMPT_TOKENS = 2000
# Beside other calls, an answer gets this part of the free room; alone, it gets half.
_SHARES_OF_ROOM = 16
_POLL_SECONDS = 0.01
_READ_IN_THREAD_FROM_BYTES = 50_000


class Charge(msgspec.Struct, frozen=True, omit_defaults=True):
    """One call in the ledger. Without a `price` from the settings, it is looked up by `model`.

    `id` makes a file's first line its own, by which the file is known under any name.
    """

    day: str
    agent: str
    model: str
    input_tokens: int
    output_tokens: int
    price: Price | None = None
    id: str = ""
    person: str = ""

    @property
    def cost(self) -> float | None:
        usage = Usage(1, self.input_tokens, self.output_tokens)
        return prices.cost(self.price or prices.listed_price(self.model), usage)

    @property
    def amount(self) -> Amount:
        return Amount(self.input_tokens + self.output_tokens, self.cost or 0)


class Total(msgspec.Struct):
    """A sum of charges. `unpriced_calls` are not in `cost_usd`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unpriced_calls: int = 0

    def add(self, charge: Charge) -> None:
        cost = charge.cost
        self.calls += 1
        self.input_tokens += charge.input_tokens
        self.output_tokens += charge.output_tokens
        self.cost_usd += cost or 0
        self.unpriced_calls += cost is None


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


class _Tally:
    """The sums of one month's file, as far as any process has written it.

    What has been counted stays counted, though the file is moved, emptied or deleted.
    """

    def __init__(self, path: str) -> None:
        self.month = Amount()
        self.days: defaultdict[str, Amount] = defaultdict(Amount)
        self.longest_answers: defaultdict[str, int] = defaultdict(int)
        self._path = path
        self._descriptor: int | None = None
        self._offsets: dict[bytes, int] = {}
        self._size = 0
        self._lock = threading.Lock()

    @property
    def unread_bytes(self) -> int:
        return (files.signature(self._path) or (0, 0))[1] - self._size

    def follow(self) -> None:
        """The file stays open between looks, so that its last lines are read even after a move."""
        with self._lock:
            earlier = self._descriptor
            self._descriptor = files.open_creating(self._path, os.O_RDONLY)
            if earlier is not None:
                self._read(earlier)
                os.close(earlier)
            self._read(self._descriptor)

    def _read(self, descriptor: int) -> None:
        first_line = os.pread(descriptor, 1024, 0).partition(b"\n")[0]
        size = os.fstat(descriptor).st_size
        offset = min(self._offsets.get(first_line, 0), size)
        data = os.pread(descriptor, size - offset, offset)
        data = data[: data.rfind(b"\n") + 1]  # The last line may still be on its way.
        self._offsets[first_line], self._size = offset + len(data), size
        for charge in _parse(data):
            amount, longest = charge.amount, self.longest_answers[charge.model]
            self.month = self.month.plus(amount)
            self.days[charge.day] = self.days[charge.day].plus(amount)
            self.longest_answers[charge.model] = max(longest, charge.output_tokens)


# One for the whole process, so that reloading the settings forgets nothing.
_tally_of = cache(_Tally)


def limits_in(caps: Caps) -> dict[str, float]:
    """The caps that are set, by their keys."""
    given = {key: getattr(caps, key) for key in Caps.__struct_fields__}
    return {key: cap.hard_limit for key, cap in given.items() if cap and cap.hard_limit is not None}


class Ledger:
    """The record of charges, and the caps on it. Every process appends to one file a month."""

    def __init__(self, folder: Path, caps: Caps) -> None:
        self._folder = folder
        self.limits = limits_in(caps)
        self._holds = Holds(folder / "running")
        self._priced: set[str] = set()

    @asynccontextmanager
    async def reserved(self, coming: Charge, most: int | None, needed: int) -> AsyncIterator[int]:
        """Set aside all that a call may cost, and yield the tokens that its answer may have.

        `coming` has its likely size, and its answer wants from `needed` to `most` tokens. If only
        the calls under way stand in its way, it waits for them.
        """
        async with queue(self):
            while not (held := await self._hold(replace(coming, day=today()), most, needed)):
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield held.output_tokens
        finally:
            self._holds.release(held.amount)

    def record(self, charge: Charge) -> None:
        files.append_record(self._file(charge), charge)
        if self.limits:
            _tally_of(self._file(charge)).follow()

    def check(self, coming: Charge) -> None:
        """Raise if a cap stands in the way of this call."""
        if self.limits:
            _tally_of(self._file(coming)).follow()
            self._priced.add(coming.model)
            for key in self.limits:
                self._affordable(key, coming, 0)

    async def _hold(self, coming: Charge, most: int | None, needed: int) -> Charge | None:
        """The largest charge that the call may run up, now held; or None if it must wait."""
        tally = _tally_of(self._file(coming))
        # The first look at a price is slow too.
        if coming.model not in self._priced or tally.unread_bytes > _READ_IN_THREAD_FROM_BYTES:
            await finish_in_thread(self.check, coming)
        async with self._holds.locked():
            # A call is recorded before it is released, so in this order none is missed.
            held = self._holds.total()
            tally.follow()
            alone = min(self._affordable(key, coming, needed) for key in self.limits)
            free = min(self._room(key, coming, held) for key in self.limits)
            share = _rounded(free / (_SHARES_OF_ROOM if held.tokens else 2))
            wanted = most or max(share, 2 * tally.longest_answers[coming.model], needed)
            tokens = int(min(wanted, alone))
            if held.tokens and tokens > free:
                return None
            largest = replace(coming, output_tokens=tokens)
            self._holds.add(largest.amount)
            return largest

    def _affordable(self, key: str, coming: Charge, needed: int) -> float:
        """The longest answer that one cap allows with nothing under way. Raises if none will do."""
        limit, spent = self.limits[key], self._spent(key, coming)
        require_price(f"cost.{key}", coming)
        used = f"{spent:,.6g} of {limit:,.6g}"
        if spent >= limit:
            raise BudgetError(f"cost.{key} is reached: {used}; see `reyn cost`")
        room = self._room(key, coming, Amount())
        small = replace(coming, input_tokens=SMALL_PROMPT_TOKENS, output_tokens=0)
        if limit < in_unit(key, small.amount) and coming.input_tokens <= SMALL_PROMPT_TOKENS:
            room = max(room, SHORTEST_ANSWER_TOKENS)
        likely = coming.output_tokens if spent >= NEARLY_REACHED * limit else 0
        if room < max(SHORTEST_ANSWER_TOKENS, likely, needed):
            left = f"{used} is spent, and this call needs more than the rest"
            raise BudgetError(f"cost.{key} is reached: {left}; see `reyn cost`")
        return room

    def _room(self, key: str, coming: Charge, held: Amount) -> float:
        """The tokens of answer that fit under one cap, after `held` and the call's own prompt."""
        taken = held.plus(replace(coming, output_tokens=0).amount)
        left = CEILING * self.limits[key] - self._spent(key, coming) - in_unit(key, taken)
        each = in_unit(key, replace(coming, input_tokens=0, output_tokens=1).amount)
        return left / each if each else math.copysign(math.inf, left)

    def _spent(self, key: str, coming: Charge) -> float:
        tally = _tally_of(self._file(coming))
        return in_unit(key, tally.days[coming.day] if key.startswith("daily") else tally.month)

    def _file(self, charge: Charge) -> str:
        return f"{self._folder}/{charge.day[:7]}.jsonl"


def require_price(setting: str, coming: Charge) -> None:
    """A cap in dollars cannot be kept for a model whose price is unknown."""
    if not setting.endswith("tokens") and coming.cost is None:
        unknown = f"the price of {coming.model} is unknown: give it a `price` in `models`"
        raise BudgetError(f"{setting} is set, but {unknown}")


def in_unit(key: str, amount: Amount) -> float:
    return amount.tokens if key.endswith("tokens") else amount.cost_usd


def _rounded(share: float) -> int:
    """Down to one of a few sizes, so that an endpoint has few to refuse."""
    tokens = USUAL_ANSWER_TOKENS
    while tokens < LONGEST_ANSWER_TOKENS and 2 * tokens <= share:
        tokens *= 2
    return tokens
