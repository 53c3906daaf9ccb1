"""A project's MCP servers, by name."""

import asyncio
from pathlib import Path

from router.errors import suggestion
from router.secrets import Secrets
from router.text import Json
from router.toolbox.base import ToolSpec
from router.toolbox.mcp.cache import ToolCache
from router.toolbox.mcp.config import ServerConfig
from router.toolbox.mcp.server import Server


class McpServers:
    """The servers of one project. None is started until it is needed.

    `timeout` is the seconds that a call may take, unless its server has `timeoutSeconds`.
    """

    def __init__(
        self,
        configs: dict[str, ServerConfig],
        root: Path,
        cache: Path,
        secrets: Secrets,
        timeout: float,
    ) -> None:
        self._configs, self._root, self._cache = configs, root, cache
        self._secrets, self._timeout = secrets, timeout
        self._servers: dict[str, Server] = {}

    async def specs(self, server: str) -> tuple[ToolSpec, ...]:
        """Its tools, named `server.name`: the same tuple until they change.

        A server that cannot start has none, and is the subject of one warning.
        """
        return await self._server(server).specs()

    def cached(self, server: str) -> tuple[ToolSpec, ...]:
        """Its tools as they were last listed, if they ever were. It is not started."""
        return self._server(server).cached()

    def is_read_only(self, server: str, name: str) -> bool:
        """Whether `.mcp.json` says so of a tool, named `server.name`."""
        return self._server(server).is_read_only(name.removeprefix(f"{server}."))

    async def refresh(self, server: str) -> tuple[ToolSpec, ...]:
        """Its tools as it lists them now. A ConfigError says why it cannot."""
        return await self._server(server).refresh()

    async def call(self, server: str, tool: str, arguments: Json) -> str:
        """Run a tool, at most once. `tool` is the server's own name for it."""
        return await self._server(server).call(tool, arguments)

    async def aclose(self) -> None:
        """End every server. A later call starts its server again, in whatever loop it runs."""
        tasks = [task for server in self._servers.values() for task in server.end()]
        if tasks:
            await asyncio.wait(tasks)

    def _server(self, name: str) -> Server:
        if name not in self._servers:
            config = self._configs.get(name)
            if config is None:
                hint = suggestion(name, self._configs)
                config = ServerConfig(problem=f"it is not in .mcp.json{hint}")
            cache = ToolCache(name, config, self._root, self._cache, self._secrets)
            timeout = config.timeout_seconds or self._timeout
            self._servers[name] = Server(name, config, self._root, cache, self._secrets, timeout)
        return self._servers[name]
