"""The toolbox of a test, in which only what the test has supplied or allowed can run."""

import copy
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

import msgspec
from msgspec.structs import replace

from router.access.approval import Approve
from router.errors import InputError, MismatchError
from router.replay.live_tools import Listed, LiveTools
from router.testing.fakes import Fake
from router.text import Json, compact_json, shortened
from router.toolbox.base import Context, ToolSet, matches
from router.toolbox.project_tools import ProjectTools

_MAX_SHOWN_TOKENS = 100


@dataclass
class ToolSetUp:
    """What a test has said of its tools, and the calls that have run."""

    fakes: dict[str, Fake] = field(default_factory=dict)
    allowed: list[str] = field(default_factory=list)
    calls: list[tuple[str, Json]] = field(default_factory=list)
    mismatch: MismatchError | None = None


class SandboxTools(LiveTools):
    """A Toolbox of a test's fakes and a project's tools. Only an allowed server starts."""

    def __init__(self, own: ProjectTools, set_up: ToolSetUp) -> None:
        super().__init__(own)
        self._set_up = set_up
        self._known: dict[tuple[str, ...], ToolSet] = {}

    async def tools(self, patterns: tuple[str, ...]) -> ToolSet:
        specs = [tool.spec for tool in self.with_fakes(await self.real(patterns), patterns)]
        if patterns not in self._known or list(self._known[patterns].values()) != specs:
            self._known[patterns] = ToolSet(specs)
        return self._known[patterns]

    async def real(self, patterns: tuple[str, ...]) -> list[Listed]:
        found: list[Listed] = []
        if own := [pattern for pattern in patterns if not self.server_of(pattern)]:
            functions = self.own.functions()
            found += (Listed(f.spec, "function") for n, f in functions.items() if matches(n, own))
            names = [*functions, *self._set_up.fakes]
            for pattern in own:
                if pattern != "*" and not any(matches(name, [pattern]) for name in names):
                    await self.own.tools((pattern,))  # It raises the usual error.
        for server in self.own.servers_named(patterns):
            if self._may_start(server):
                specs = tuple((await self.own.tools((f"{server}.*",))).values())
            else:
                specs = self.own.servers.cached(server)
            found += (Listed(spec, "server") for spec in specs if matches(spec.name, patterns))
        return found

    def with_fakes(self, tools: list[Listed], patterns: tuple[str, ...]) -> list[Listed]:
        by_name = {tool.spec.name: tool for tool in tools}
        for name, fake in self._set_up.fakes.items():
            if name in by_name and by_name[name].source != "fake":
                by_name[name] = by_name[name]._replace(spec=fake.spec(by_name[name].spec))
            elif matches(name, patterns):
                spec, server = fake.spec(None), self.server_of(name)
                if server and "read_only" not in fake.overrides:
                    spec = replace(spec, read_only=self.own.servers.is_read_only(server, name))
                by_name[name] = Listed(spec, "fake")
        return list(by_name.values())

    def fixed_result(self, name: str) -> str | None:
        fake = self._set_up.fakes.get(name)
        return fake.fixed_result if fake else None

    def note_replayed(self, name: str, arguments: Json) -> None:
        self._set_up.calls.append((name, copy.deepcopy(arguments)))

    def server_behind(self, name: str) -> str | None:
        return None if name in self._set_up.fakes else self.server_of(name)

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        if not self._may_run(name):
            self._refuse(context.agent, name, arguments)
        self._set_up.calls.append((name, copy.deepcopy(arguments)))
        if name not in self._set_up.fakes:
            return await self.own.call(name, arguments, context)
        try:
            return await self._set_up.fakes[name].run(arguments, context)
        except MismatchError as mismatch:
            self._set_up.mismatch = self._set_up.mismatch or mismatch
            raise

    async def aclose(self) -> None:
        await self.own.aclose()

    def check_output(self, agent: str, patterns: tuple[str, ...], output: str) -> None:
        """Fail at a scripted call of a server's tool that may not run.

        With no cached list, the parser would not know the tool, and would ask the script again.
        """
        with suppress(msgspec.DecodeError, AttributeError, LookupError, TypeError):
            for op in msgspec.json.decode(output)["ops"]:
                name = op.get("tool", "")
                if self.server_of(name) and matches(name, patterns) and not self._may_run(name):
                    self._refuse(agent, name, op.get("arguments", {}))

    def _may_run(self, name: str) -> bool:
        return name in self._set_up.fakes or matches(name, self._set_up.allowed)

    def _may_start(self, server: str) -> bool:
        return server in self.own.servers_named(tuple(self._set_up.allowed))

    def _refuse(self, agent: str, name: str, arguments: object) -> NoReturn:
        shown = shortened(compact_json(arguments), _MAX_SHOWN_TOKENS)
        mismatch = MismatchError(
            f"{agent} called {name} with {shown}, and the test has neither supplied nor allowed"
            f' that tool, so it was not run. Supply a fake with tool("{name}", result),'
            f' or let the real one run with allow_tools("{name}")'
        )
        self._set_up.mismatch = self._set_up.mismatch or mismatch
        raise mismatch


def as_callback(approve: object) -> Approve | None:
    """What a test gave as `approve`, in the form that a session takes."""
    if approve is None:
        return None
    if not (isinstance(approve, bool) or callable(approve)):
        raise InputError("`approve` is True, False or a function of the approval")

    return approve if callable(approve) else lambda approval: approve
