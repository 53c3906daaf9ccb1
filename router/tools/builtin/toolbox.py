"""The ops that reach a project's own tools: calling one, and searching many."""

from msgspec import field

from router.access.scope import Scope
from router.errors import ToolError
from router.text import Json
from router.toolbox.base import matches
from router.tools.base import Output, Tool, ToolContext
from router.tools.builtin.recall import RecallTool

MAX_FOUND = 8


class Call(Tool, tag="call", frozen=True):
    """Calls a function or an MCP server's tool. The parser has checked its `arguments`."""

    external = True
    description = ""
    past_tense = "called"
    subject_key = "tool"

    tool: str
    arguments: Json = field()

    @classmethod
    def is_useful(cls, scope: Scope) -> bool:
        return bool(scope.tools)

    @classmethod
    def access_mode(cls) -> None:
        return None

    def refusal(self, scope: Scope) -> str | None:
        """A call that waited for approval may find its tool gone, or changed."""
        if not (spec := scope.tools.get(self.tool)):
            return f"{scope.agent} no longer has this tool for this sender"
        return "; ".join(spec.takes.faults(self.arguments)) or None

    def has_effects(self, scope: Scope) -> bool:
        return not (self.tool in scope.tools and scope.tools[self.tool].read_only)

    def defaults(self, scope: Scope) -> Json:
        known = scope.tools[self.tool].takes.plain.get("properties", {}).items()
        unset = ((name, part.get("default")) for name, part in known if name not in self.arguments)
        return {name: value for name, value in unset if value is not None}

    def is_approved(self, scope: Scope) -> bool:
        return matches(self.tool, scope.profile.auto_approve)

    async def run(self, context: ToolContext) -> Output:
        scope = context.scope
        return Output(await scope.toolbox.call(self.tool, self.arguments, scope.caller))


class SearchTools(RecallTool, tag="tools", frozen=True):
    """Searches the agent's tools, when it has too many for a prompt to describe."""

    description = ""
    past_tense = "searched its tools for"

    @classmethod
    def is_useful(cls, scope: Scope) -> bool:
        return bool(scope.tools)

    @classmethod
    def access_mode(cls) -> None:
        return None

    async def run(self, context: ToolContext) -> Output:
        if not (found := context.scope.tools.search(self.query, MAX_FOUND)):
            raise ToolError("nothing matches", "not_found")
        return Output("\n".join(spec.usage for spec in found))
