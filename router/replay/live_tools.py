"""A project's real tools, as a cassette or a test stands in front of them."""

from typing import Literal, NamedTuple

from router.text import Json
from router.toolbox.base import Context, ToolSpec
from router.toolbox.project_tools import ProjectTools

Source = Literal["function", "server", "fake"]


class Listed(NamedTuple):
    """A tool, and where its spec came from."""

    spec: ToolSpec
    source: Source


class LiveTools:
    """What answers when a cassette does not. A test's subclass puts its fakes first."""

    def __init__(self, own: ProjectTools) -> None:
        self.own = own

    async def real(self, patterns: tuple[str, ...]) -> list[Listed]:
        """The project's tools that a profile's list names."""
        specs = (await self.own.tools(patterns)).values()
        return [Listed(s, "server" if self.server_of(s.name) else "function") for s in specs]

    def with_fakes(self, tools: list[Listed], patterns: tuple[str, ...]) -> list[Listed]:
        return tools

    def fixed_result(self, name: str) -> str | None:
        """What a tool gives, if that is known without running anything."""
        return None

    def note_replayed(self, name: str, arguments: Json) -> None:
        """A cassette has answered this call."""

    def server_behind(self, name: str) -> str | None:
        """The server that a call of this tool reaches."""
        return self.server_of(name)

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        return await self.own.call(name, arguments, context)

    def server_of(self, name: str) -> str | None:
        """The server of a tool, or of a pattern such as `git.*`."""
        return None if name == "*" else next(iter(self.own.servers_named((name,))), None)
