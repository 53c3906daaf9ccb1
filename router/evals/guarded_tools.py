"""The toolbox of an evaluation, which never runs a tool that has effects."""

from collections.abc import Callable
from contextvars import ContextVar

from router.errors import ToolError
from router.evals.calls import ToolCall
from router.evals.meter import attempt
from router.text import Json
from router.toolbox.base import Context, Toolbox, ToolSet, ToolSpec

CallWatcher = Callable[[ToolCall, ToolSpec], None]
call_watcher: ContextVar[CallWatcher] = ContextVar("call_watcher")


class GuardedTools:
    """A Toolbox that tells the case's `call_watcher` of each call, and runs only those that read.

    All the copies of a project share one, so that a server starts once in a run.
    """

    def __init__(self, live: Toolbox) -> None:
        self.live = live
        self._offered: dict[str, ToolSpec] = {}

    async def tools(self, patterns: tuple[str, ...]) -> ToolSet:
        tools = await self.live.tools(patterns)
        self._offered.update(tools)
        return tools

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        spec = self._offered[name]
        call_watcher.get()(ToolCall(context.agent, name, _defaults(spec) | arguments), spec)
        if not spec.read_only or attempt.get().is_over:
            raise ToolError("it was not run, because the case ends here")
        return await self.live.call(name, arguments, context)

    async def aclose(self) -> None:
        """Closing one copy leaves the servers running. The end of the run closes `live`."""


def _defaults(spec: ToolSpec) -> Json:
    parameters = spec.parameters.get("properties", {}).items()
    return {key: p["default"] for key, p in parameters if isinstance(p, dict) and "default" in p}
