"""Taking turns: among this process's tasks by a queue, and among processes by a locked file."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from router.storage import files

MAX_POLL_SECONDS = 0.02


class Queue:
    """A lock that lets tasks in by their order of arrival. Its holder may take it again."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._holder: object = None
        self._depth = 0

    async def __aenter__(self) -> None:
        if self._holder is not (task := asyncio.current_task()):
            await self._lock.acquire()
            self._holder = task
        self._depth += 1

    async def __aexit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
            self._lock.release()


_queues: WeakValueDictionary[Hashable, Queue] = WeakValueDictionary()


def queue(key: Hashable) -> Queue:
    """The running loop's queue for `key`. It lasts while any task holds it or waits for it."""
    return _queues.setdefault((asyncio.get_running_loop(), key), Queue())


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Lock a file until it is closed, unless somebody else has. `shared` locks admit each other."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def locked(path: Path, flags: int = os.O_RDWR) -> AsyncIterator[int]:
    """Hold a file, and yield its descriptor. It polls, since a thread could not be cancelled."""
    async with queue(path):
        with files.opened(path, flags) as descriptor:
            wait = 0.001
            while not try_lock(descriptor):
                await asyncio.sleep(wait)
                wait = min(2 * wait, MAX_POLL_SECONDS)
            yield descriptor


@contextmanager
def locked_blocking(path: Path) -> Iterator[int]:
    """Like `locked`, for commands that run no event loop."""
    with files.opened(path, os.O_RDWR) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
