"""What the calls under way may yet cost, shared among a project's processes."""

import os
import struct
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from router.storage import files
from router.storage.locks import locked, try_lock

# A fixed size lets one write replace the whole figure.
_STORED = struct.Struct("<dd")


class Amount(NamedTuple):
    """Spending, in the two units that a cap can have."""

    tokens: float = 0
    cost_usd: float = 0

    def plus(self, other: "Amount", sign: int = 1) -> "Amount":
        return Amount(self.tokens + sign * other.tokens, self.cost_usd + sign * other.cost_usd)


class Holds:
    """The amounts set aside for calls under way.

    Each holder keeps its sum in a file that it has locked, so a killed one holds nothing.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = Amount()
        self._calls = 0
        self._path = folder / f"{os.urandom(8).hex()}.held"
        self._descriptor: int | None = None

    def locked(self) -> AbstractAsyncContextManager[int]:
        """What `total` and `add` must be called in, so that no room is given out twice."""
        return locked(self._folder / "lock")

    def total(self) -> Amount:
        total = self._own
        for path in self._folder.glob("*.held"):
            if path != self._path:
                total = total.plus(_held_in(path))
        return total

    def add(self, amount: Amount) -> None:
        if not self._path.exists():
            self._close()
        if self._descriptor is None:
            self._descriptor = files.open_creating(self._path, os.O_RDWR)
            try_lock(self._descriptor)
        os.pwrite(self._descriptor, _STORED.pack(*self._own.plus(amount)), 0)
        self._own, self._calls = self._own.plus(amount), self._calls + 1

    def release(self, amount: Amount) -> None:
        self._own, self._calls = self._own.plus(amount, -1), self._calls - 1
        if not self._calls:
            self._own = Amount()
            self._close()
            self._path.unlink(missing_ok=True)
        elif self._descriptor is not None:
            os.pwrite(self._descriptor, _STORED.pack(*self._own), 0)

    def _close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _held_in(path: Path) -> Amount:
    with suppress(FileNotFoundError, struct.error), path.open("rb") as file:
        if not try_lock(file.fileno()):
            return Amount(*_STORED.unpack(file.read()))
        path.unlink()
    return Amount()
