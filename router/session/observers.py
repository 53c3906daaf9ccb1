"""Calls an application's observers, which may be async, so that none can fail a turn."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from inspect import isawaitable, iscoroutine
from typing import Self, TypeVar

from router.errors import log

T = TypeVar("T")
Observer = Callable[[T], object]


class Observers:
    """The observers of one turn. Async ones run one at a time, in order, and before it returns."""

    def __init__(self) -> None:
        self._waiting: deque[Awaitable[object]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._has_warned = False

    def guarded(self, observer: Observer[T] | None) -> Callable[[T], None] | None:
        if observer is None:
            return None

        def observe(value: T) -> None:
            try:
                outcome = observer(value)
            except Exception as error:  # It is a program, and can fail in any way.
                self._warn(error)
                return
            if outcome is not None and isawaitable(outcome):
                self._waiting.append(outcome)
                if not self._task or self._task.done():
                    self._task = asyncio.create_task(self._drain())

        return observe

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if not self._task:
            return
        try:
            if failure is not asyncio.CancelledError:
                await self._task
        finally:
            self._task.cancel()
            for unstarted in filter(iscoroutine, self._waiting):
                unstarted.close()

    async def _drain(self) -> None:
        while self._waiting:
            try:
                await self._waiting.popleft()
            except Exception as error:  # It is a program, and can fail in any way.
                self._warn(error)

    def _warn(self, error: Exception) -> None:
        if not self._has_warned:
            log.warning("a callback failed, and the turn goes on", exc_info=error)
        self._has_warned = True
