"""The toolbox of a project: the functions in tools/, and the servers in .mcp.json."""

import asyncio
import operator
from pathlib import Path

from router.errors import ConfigError, log, suggestion
from router.secrets import Secrets
from router.storage.layout import Layout
from router.storage.threads import in_thread
from router.text import Json
from router.toolbox.base import Context, ToolSet, ToolSpec, matches
from router.toolbox.mcp.config import load_servers
from router.toolbox.mcp.servers import McpServers
from router.toolbox.modules import Functions, load_functions

_Lists = list[tuple[ToolSpec, ...]]


class ProjectTools:
    """A Toolbox that imports no module and starts no server until a profile's list names it."""

    def __init__(
        self,
        layout: Layout,
        cache: Path,
        secrets: Secrets,
        timeout: float,
        folder: Path | None = None,
        given: Functions | None = None,
    ) -> None:
        """`folder` has the functions, if they are not those of `layout`. Others may be `given`."""
        configs = load_servers(layout.mcp, secrets) if layout.mcp.exists() else {}
        self.server_names = tuple(configs)
        self.servers = McpServers(configs, layout.root, cache, secrets, timeout)
        self.folder = folder or layout.tools
        self.given = given or {}
        self._timeout = timeout
        self._functions: Functions | None = None
        self._known: dict[tuple[str, ...], tuple[_Lists, ToolSet]] = {}
        self._server_of: dict[str, str] = {}

    async def tools(self, patterns: tuple[str, ...]) -> ToolSet:
        servers = self.servers_named(patterns)
        if patterns in self._known:
            before, tools = self._known[patterns]
            lists = [await self.servers.specs(server) for server in servers]
            if all(map(operator.is_, lists, before)):
                return tools
        else:
            lists = await asyncio.gather(*map(self.servers.specs, servers))
        specs = await in_thread(self._function_specs, patterns)
        for server, listed in zip(servers, lists, strict=True):
            specs += (spec for spec in listed if matches(spec.name, patterns))
            self._server_of |= {spec.name: server for spec in listed}
            _warn_of_missing(server, patterns, [spec.name for spec in listed])
        self._known[patterns] = lists, (tools := ToolSet(specs))
        return tools

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        if server := self._server_of.get(name):
            return await self.servers.call(server, name.removeprefix(f"{server}."), arguments)
        return await self.functions()[name].run(arguments, context, self._timeout)

    async def aclose(self) -> None:
        await self.servers.aclose()

    def servers_named(self, patterns: tuple[str, ...]) -> list[str]:
        """The servers whose tools a list names. `*` names them all."""
        names = self.server_names
        return [s for s in names if any(p == "*" or p.startswith(f"{s}.") for p in patterns)]

    def functions(self) -> Functions:
        """All that are in tools/. The first call imports them, which may take long."""
        if self._functions is None:
            self._functions = load_functions(self.folder) | self.given
        return self._functions

    def _function_specs(self, patterns: tuple[str, ...]) -> list[ToolSpec]:
        if not (own := [p for p in patterns if p == "*" or not self.servers_named((p,))]):
            return []
        functions = self.functions()
        for pattern in own:
            if pattern != "*" and not any(matches(name, [pattern]) for name in functions):
                hint = suggestion(pattern, [*functions, *(f"{s}.*" for s in self.server_names)])
                where = "a function with @tool in tools/, or SERVER.NAME from .mcp.json"
                raise ConfigError(f"there is no tool '{pattern}'{hint}; a tool is {where}")
        return [function.spec for name, function in functions.items() if matches(name, own)]


def _warn_of_missing(server: str, patterns: tuple[str, ...], names: list[str]) -> None:
    """It is no error, since a server's tools may change at any time."""
    for pattern in (p for p in patterns if names and p.startswith(f"{server}.")):
        if not any(matches(name, [pattern]) for name in names):
            log.warning("there is no tool '%s'%s", pattern, suggestion(pattern, names))
