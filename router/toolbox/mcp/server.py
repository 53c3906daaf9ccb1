"""One server: its tools, from the cache if possible, and a connection on demand."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from router.errors import ConfigError, ToolFaultError, extra_advice, log
from router.secrets import Secrets
from router.storage.threads import in_thread
from router.text import Json
from router.toolbox.base import ToolSpec, matches
from router.toolbox.mcp.cache import ToolCache
from router.toolbox.mcp.config import ServerConfig
from router.toolbox.mcp.errors import STDERR_FOLLOWS, NotTakenError

if TYPE_CHECKING:
    from router.toolbox.mcp.connection import Connection

TURN_WAITS_SECONDS = 20.0
BACKOFF_SECONDS = 30.0
# How often a server that is not running has its script and its cached list looked at.
LOOK_SECONDS = 2.0


class Server:
    """One server's tools, across all its connections."""

    def __init__(
        self,
        name: str,
        config: ServerConfig,
        root: Path,
        cache: ToolCache,
        secrets: Secrets,
        timeout: float,
    ) -> None:
        self._name, self._config, self._root = name, config, root
        self._cache, self._secrets, self._timeout = cache, secrets, timeout
        self._listed: tuple[ToolSpec, ...] = ()
        self._specs: tuple[ToolSpec, ...] = ()
        self._connection: Connection | None = None
        self._connections: list[Connection] = []
        self._background: asyncio.Task[None] | None = None
        self._next_look = self._next_try = 0.0
        self._has_failed = False

    async def specs(self) -> tuple[ToolSpec, ...]:
        if time.monotonic() >= self._next_look:
            await self._look()
            self._next_look = time.monotonic() + LOOK_SECONDS
        return self._specs

    def cached(self) -> tuple[ToolSpec, ...]:
        listing = None if self._config.problem else self._cache.load()
        return tuple(map(self._as_ours, listing.tools)) if listing else ()

    def is_read_only(self, tool: str) -> bool:
        vouched = self._config.read_only_tools
        return matches(tool, vouched) or f"{self._name}.{tool}" in vouched

    async def refresh(self) -> tuple[ToolSpec, ...]:
        if connection := self._open_connection():
            with suppress(ConfigError):
                await connection.list_again()
                return self._specs
            connection.retire()
        await self._connect()
        return self._specs

    async def call(self, tool: str, arguments: Json) -> str:
        connection = await self._connection_for_a_call()
        try:
            return await connection.call(tool, arguments)
        except NotTakenError:
            connection.retire()
        connection = await self._connection_for_a_call()
        return await connection.call(tool, arguments)

    def end(self) -> list[asyncio.Task[None]]:
        """Begin to end everything, and give the tasks that this loop can wait for."""
        tasks = [connection.task for connection in self._connections]
        for connection in self._connections:
            connection.end()
        if self._background and not self._background.get_loop().is_closed():
            self._background.get_loop().call_soon_threadsafe(self._background.cancel)
            tasks.append(self._background)
        self._connection, self._background = None, None
        return [task for task in tasks if task.get_loop() is asyncio.get_running_loop()]

    async def _look(self) -> None:
        """Find the tools. A turn waits for a server only if it has never been tried."""
        if self._open_connection():
            return
        listing = None if self._config.problem else self._cache.load()
        if listing:
            self._adopt(listing.tools)
        if listing and not listing.is_old:
            return
        if not listing and not self._has_failed:
            await self._wait_for_tools()
        elif time.monotonic() >= self._next_try and not self._config.problem:
            self._next_try = time.monotonic() + BACKOFF_SECONDS
            self._background = asyncio.create_task(self._try_to_connect())

    async def _wait_for_tools(self) -> None:
        try:
            async with asyncio.timeout(TURN_WAITS_SECONDS):
                await self._try_to_connect()
        except TimeoutError:
            self._note_failure(f"MCP server '{self._name}' is still starting; going on without it")
        if self._has_failed:
            self._adopt(())

    async def _try_to_connect(self) -> None:
        try:
            await self._connect()
        except ConfigError as error:
            self._note_failure(_without_stderr(error))

    def _note_failure(self, warning: str) -> None:
        if not self._has_failed:
            log.warning("%s", warning)
        self._has_failed = True
        self._next_try = time.monotonic() + BACKOFF_SECONDS

    def _open_connection(self) -> "Connection | None":
        connection = self._connection
        if connection and connection.has_started and connection.is_usable:
            return connection
        return None

    async def _connection_for_a_call(self) -> "Connection":
        if connection := self._open_connection():
            if await connection.responds():
                return connection
            connection.retire()
        try:
            return await self._connect()
        except ConfigError as error:
            raise ToolFaultError(str(error)) from None

    async def _connect(self) -> "Connection":
        """A connection that has listed its tools. Those who ask together share one."""
        if self._config.problem:
            raise ConfigError(f"MCP server '{self._name}' cannot start: {self._config.problem}")
        try:
            module = await in_thread(import_module, "router.toolbox.mcp.connection")
        except ImportError:
            raise ConfigError(extra_advice(f"MCP server '{self._name}'", "mcp")) from None
        connection = self._connection
        if connection is None or not connection.is_usable:
            if connection:
                connection.retire()
            on_tools = partial(self._keep, self._cache.key())
            connection = self._connection = module.Connection(
                self._name, self._config, self._root, self._secrets, self._timeout, on_tools
            )
            running = [other for other in self._connections if not other.task.done()]
            self._connections = [*running, connection]
        await connection.started()
        return connection

    def _keep(self, key: str, tools: tuple[ToolSpec, ...]) -> None:
        self._has_failed = False
        self._cache.save(key, tools)
        self._adopt(tools)

    def _adopt(self, tools: tuple[ToolSpec, ...]) -> None:
        if tools is not self._listed and tools != self._listed:
            self._specs = tuple(map(self._as_ours, tools))
        self._listed = tools

    def _as_ours(self, tool: ToolSpec) -> ToolSpec:
        name, read_only = f"{self._name}.{tool.name}", self.is_read_only(tool.name)
        return replace(tool, name=name, read_only=read_only)


def _without_stderr(error: ConfigError) -> str:
    summary, has_stderr, _ = str(error).partition(STDERR_FOLLOWS)
    return f"{summary}; `reyn doctor` shows its stderr" if has_stderr else summary
