"""The step that fills in a tool's arguments."""

from collections.abc import Sequence
from contextlib import suppress

from router.phase.calls import checked_call
from router.phase.decision import Decision
from router.phase.guided.guide import Guide
from router.phase.strict import NULL, strict
from router.text import Json, clip, shortened
from router.toolbox.base import ToolSpec
from router.tools.base import OpResult

MAX_EARLIER_TOKENS = 150
MAX_EARLIER_MESSAGES = 4
MAX_TOLD_TOKENS = 200


async def begin(guide: Guide, tool: ToolSpec) -> Decision:
    """The call; or a look-up that it needs first; or a question for what the user has not said."""
    arguments = await _arguments(guide, tool, ())
    # A result may fill a gap, but cannot change what the user said.
    if (gaps := _missing(tool, arguments)) and guide.steps:
        found = await _arguments(guide, tool, guide.steps[-1].results)
        arguments |= {name: found[name] for name in gaps}
    if first := _look_up(guide, tool, arguments):
        return guide.decision(first["tool"], "act", ops=[first])
    if missing := _missing(tool, arguments):
        return guide.tell("missing", tool=tool.name, names=missing)
    return guide.decision(tool.name, "act", ops=[_call(tool, arguments)])


def report(guide: Guide) -> Decision | None:
    """The runtime's account of the last step, if that called a tool with effects."""
    step = guide.steps[-1]
    if not step.results or (done := step.results[0]).op != "call" or done.read_only:
        return None
    arguments, result = step.decision.ops[0].arguments, clip(done.content, MAX_TOLD_TOKENS)
    return guide.tell("called", tool=done.path, arguments=arguments, result=result)


def is_awaited(guide: Guide) -> bool:
    """Whether the message answers a question for a tool's arguments."""
    return bool(guide.last_decision.get("topic") == "missing")


async def _arguments(guide: Guide, tool: ToolSpec, results: Sequence[OpResult]) -> Json:
    if not (parameters := tool.takes.plain.get("properties")):
        return {}
    # Any may be null, so that the model need not invent what it was not told.
    properties = {name: _or_null(schema) for name, schema in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": _required(tool)}
    history = guide.artifact.history[-MAX_EARLIER_MESSAGES:]
    said = [(past.role, shortened(past.text, MAX_EARLIER_TOKENS)) for past in history]
    query = guide.query(
        "arguments",
        schema | {"additionalProperties": False},
        usage=tool.usage,
        results=[(result.path, clip(result.content, guide.result_tokens)) for result in results],
        said=[*said, ("user", guide.message)],
    )

    def read(output: str) -> Json:
        if not _missing(tool, arguments := query.read(output)):
            checked_call(_call(tool, arguments), guide.tools)
        return arguments

    return await guide.send(query._replace(read=read))


def _or_null(schema: Json) -> Json:
    with suppress(ValueError):
        return {"anyOf": [strict(schema), NULL]}
    return {}


def _required(tool: ToolSpec) -> list[str]:
    return list(tool.takes.plain.get("required", ()))


def _missing(tool: ToolSpec, arguments: Json) -> list[str]:
    return [name for name in _required(tool) if arguments.get(name) in (None, "")]


def _call(tool: ToolSpec, arguments: Json) -> Json:
    given = {name: value for name, value in arguments.items() if value is not None}
    return {"op": "call", "tool": tool.name, "arguments": given}


def _look_up(guide: Guide, tool: ToolSpec, arguments: Json) -> Json | None:
    """A read-only tool that needs only some of these arguments, as `order` does of `refund`'s."""
    if tool.read_only or guide.steps:
        return None
    for other in guide.tools.values():
        needed = _required(other)
        if other.read_only and needed and set(needed) < set(_required(tool)):
            shared = {name: arguments[name] for name in needed}
            if not _missing(other, shared) and not other.takes.faults(shared):
                return _call(other, shared)
    return None
