"""The event loop on which a sandbox runs the turns of a sync test."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def is_in_async_code() -> bool:
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        return True
    return False


class OwnLoop:
    """A loop that is made on first use, and lasts from turn to turn."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._last_work: asyncio.Task[None] | None = None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        __tracebackhide__ = True
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(work)

    def close(self, last_work: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        """In async code, which cannot be blocked, `last_work` is only begun."""
        if last_work and is_in_async_code():
            self._last_work = asyncio.create_task(last_work())
        elif last_work:
            self.run(last_work())
        if loop := self._loop:
            # litellm leaves a worker running, which would complain of a closed loop.
            if left := [task for task in asyncio.all_tasks(loop) if task.cancel()]:
                loop.run_until_complete(asyncio.wait(left))
            loop.close()
            self._loop = None
