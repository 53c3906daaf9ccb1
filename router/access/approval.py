"""Asking a person before an op has its effect."""

from collections.abc import Awaitable, Callable

from msgspec import Struct

from router.text import Json


class Approval(Struct, frozen=True):
    """An op that waits for consent: the `path` that it would change, and its other `arguments`."""

    agent: str
    op: str
    path: str
    arguments: Json

    @property
    def text(self) -> str:
        """Every argument, each under its name if there are several."""
        named = len(self.arguments) > 1
        return "\n".join(f"{k}: {v}" if named else str(v) for k, v in self.arguments.items())


Approve = Callable[[Approval], Awaitable[bool]]
