"""An HTTP client for whichever event loop is running."""

import asyncio

import aiohttp


class Connections:
    """A client belongs to one loop. So each gets its own, which is closed when that loop ends."""

    def __init__(self, headers: dict[str, str]) -> None:
        self._headers = headers
        self._open: dict[object, tuple[aiohttp.ClientSession, asyncio.Task[None]]] = {}

    @property
    def client(self) -> aiohttp.ClientSession:
        if (loop := asyncio.get_running_loop()) not in self._open:
            client = aiohttp.ClientSession(
                headers=self._headers,
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
            )
            self._open[loop] = client, loop.create_task(self._close_at_the_end(loop))
        return self._open[loop][0]

    async def aclose(self) -> None:
        if opened := self._open.pop(asyncio.get_running_loop(), None):
            opened[1].cancel()
            await opened[0].close()

    async def _close_at_the_end(self, loop: asyncio.AbstractEventLoop) -> None:
        """`asyncio.run` cancels the tasks that are left, and waits for them."""
        try:
            await loop.create_future()
        except asyncio.CancelledError:
            if loop in self._open and self._open[loop][1] is asyncio.current_task():
                await self._open.pop(loop)[0].close()
            raise
