"""Runs a project's own code, which may block, hang or exit, so that the turn outlives it."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import cache
from typing import Any, NamedTuple

_apart = False


class Done(NamedTuple):
    """What a function returned, or else raised."""

    value: object = None
    error: BaseException | None = None


def keep_async_tools_apart() -> None:
    """From now on, run async functions on a loop of their own, so one that blocks stalls no turn.

    An application does not call this: its tools may use connections that belong to its loop.
    """
    global _apart
    _apart = True


async def run_foreign(call: Callable[[], Any], seconds: float, *, is_async: bool) -> Done:
    """Raises TimeoutError after `seconds`, and does not wait for the function to end."""
    running = _on_a_loop(call) if is_async else _in_a_thread(call)
    try:
        await asyncio.wait([running], timeout=seconds)
    finally:
        is_late = running.cancel()
    if is_late:
        raise TimeoutError
    if inspect.isawaitable(value := running.result().value):  # A decorator hid that it is async.
        return await run_foreign(lambda: value, seconds, is_async=True)
    return running.result()


def _on_a_loop(call: Callable[[], Any]) -> asyncio.Future[Done]:
    async def guarded() -> Done:
        try:
            return Done(await call())
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            return Done(error=error)

    if _apart:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), _own_loop()))
    return asyncio.create_task(guarded())


def _in_a_thread(call: Callable[[], Any]) -> asyncio.Future[Done]:
    """The thread is a daemon and in no pool, so one that hangs cannot keep the process alive."""
    future: Future[Done] = Future()

    def guarded() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(Done(call()))
            except BaseException as error:
                future.set_result(Done(error=error))

    threading.Thread(target=copy_context().run, args=(guarded,), daemon=True).start()
    return asyncio.wrap_future(future)


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
