"""Finds a project's tools as they are now, for the commands that list or check them."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import aclosing

from msgspec import Struct

from router.agents.profile import Profile
from router.errors import ConfigError, suggestion
from router.project import Project
from router.toolbox.base import ToolSet, ToolSpec, matches
from router.toolbox.project_tools import ProjectTools

# Stands for tools/ among the names of servers, none of which is empty.
_FUNCTIONS = ""


class Survey(Struct, frozen=True):
    """The tools that were `found`, and the fault of each source that could not list its own."""

    own: ProjectTools
    found: ToolSet
    faults: dict[str, str]

    def named_by(self, patterns: tuple[str, ...]) -> ToolSet:
        """Those that a profile's list gives its agent."""
        servers = self.own.servers_named(patterns)
        listed = self.found.only(patterns).values()
        return ToolSet(s for s in listed if self._source(s.name) in (_FUNCTIONS, *servers))

    def unmatched(self, patterns: Iterable[str], among: Iterable[str]) -> Iterator[str]:
        """Each name that fits none of these tools, unless its source's fault explains that."""
        names = list(among)
        for pattern in patterns:
            is_explained = self._source(pattern) in self.faults or (pattern == "*" and self.faults)
            if not (is_explained or any(matches(name, [pattern]) for name in names)):
                known = [*self.found, *(f"{server}.*" for server in self.own.server_names)]
                hint = "" if pattern in self.found else suggestion(pattern, known)
                yield f"'{pattern}'{hint}"

    def _source(self, name: str) -> str:
        return next((s for s in self.own.server_names if name.startswith(f"{s}.")), _FUNCTIONS)


def survey(own: ProjectTools, patterns: tuple[str, ...], *, all_functions: bool) -> Survey:
    """Start the servers that `patterns` name, which renews their cached lists, and end them."""
    specs: list[ToolSpec] = []
    faults: dict[str, str] = {}
    servers = own.servers_named(patterns)
    if all_functions or any(p == "*" or not own.servers_named((p,)) for p in patterns):
        try:
            specs += [function.spec for function in own.functions().values()]
        except ConfigError as error:
            faults[_FUNCTIONS] = str(error)

    async def listed(server: str) -> tuple[ToolSpec, ...]:
        try:
            return await own.servers.refresh(server)
        except ConfigError as error:
            faults[server] = str(error)
            return ()

    async def list_all() -> list[tuple[ToolSpec, ...]]:
        async with aclosing(own):
            return await asyncio.gather(*map(listed, servers))

    specs += (spec for tools in asyncio.run(list_all()) for spec in tools)
    return Survey(own, ToolSet(specs), dict(sorted(faults.items())))


def named_by_anyone(project: Project) -> tuple[str, ...]:
    profiles = project.registry.current().profiles.values()
    return tuple(dict.fromkeys(pattern for profile in profiles for pattern in profile.tools))


def asks_first(project: Project, profile: Profile, spec: ToolSpec) -> bool:
    """Whether this agent's call of a tool waits for approval."""
    is_supervised = project.boundary(profile.name).level == "supervised"
    return is_supervised and not (spec.read_only or matches(spec.name, profile.auto_approve))
