"""Runs blocking work beside the event loop, so that it holds up no other conversation."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# asyncio's own pool is sized by the cores, and a few long jobs would fill it.
_pool = ThreadPoolExecutor(64, "reyn")
_inline = ContextVar("inline", default=False)


@contextmanager
def inline() -> Iterator[None]:
    """Use no threads here, so that a test's or a cassette's delegates always run in one order."""
    token = _inline.set(True)
    try:
        yield
    finally:
        _inline.reset(token)


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """Run work that may be abandoned: if the task is cancelled, it ends unobserved."""
    if _inline.get():
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_pool, work, *arguments)


async def finish_in_thread(work: Callable[..., T], *arguments: object) -> T:
    """Run work whose end the caller must see, as when it holds a lock or has an effect to log.

    A cancellation that comes meanwhile is put off until the task next waits.
    """
    if _inline.get():
        return work(*arguments)
    future = asyncio.get_running_loop().run_in_executor(_pool, work, *arguments)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        if task := asyncio.current_task():
            task.uncancel()
            task.cancel()
        return future.result()
