"""Checks a call in a model's output against the tools that its turn has."""

import msgspec

from router.phase.loose_json import read_object
from router.phase.rejection import Rejection
from router.text import Json, clip
from router.toolbox.base import ToolSet, ToolSpec
from router.toolbox.parameters import bare_name
from router.tools.registry import TOOLS

MAX_SUGGESTED = 3
# The first of each is ours. Models that were trained on other formats write the others.
_NAME_KEYS = ("tool", "name")
ARGUMENT_KEYS = ("arguments", "args", "parameters", "input")


def checked_call(op: object, tools: ToolSet) -> object:
    """A call in its exact form, with arguments that fit its tool. Any other op is left as it is."""
    if not isinstance(op, dict):
        return op
    rest = dict(op)
    named = str(rest.pop("op", "call"))
    if named.lower() == "call":
        if not (key := next((key for key in _NAME_KEYS if key in rest), None)):
            if "op" not in op:
                return op
            raise Rejection("missing_value", "ops.tool")
        named = str(rest.pop(key))
    elif named.lower() in TOOLS or not _meant(named, tools):
        return op
    if not (spec := tools.get(named) or _meant(named, tools)):
        usage = tuple(spec.usage for spec in tools.search(named, MAX_SUGGESTED))
        raise Rejection("unknown_tool", clip(named, 50), usage=usage)
    arguments = spec.takes.fitted(_arguments(rest, spec))
    if faults := spec.takes.faults(arguments):
        raise _wrong(spec, "; ".join(faults))
    return {"op": "call", "tool": spec.name, "arguments": arguments}


def _meant(name: str, tools: ToolSet) -> ToolSpec | None:
    """The one tool that is spelt like this, with or without its server."""
    bare = bare_name(name)
    fitting = [t for t in tools if bare in (bare_name(t), bare_name(t.partition(".")[2] or t))]
    return tools[fitting[0]] if len(fitting) == 1 else None


def _arguments(rest: Json, spec: ToolSpec) -> Json:
    """They may be an object, JSON text, or the other keys of the op."""
    own = spec.takes.plain.get("properties", {})
    keys = (key for key in ARGUMENT_KEYS if key in rest and (key == "arguments" or key not in own))
    given = rest.pop(key) if (key := next(keys, None)) else None
    if isinstance(given, str) and given.strip():
        given = _parsed(given.strip(), spec)
    if given and not isinstance(given, dict):
        raise _wrong(spec, "they must be an object")
    beside = {key: value for key, value in rest.items() if value != "" or key in own}
    missing = {bare_name(name) for name in own} - {bare_name(name) for name in given or ()}
    if given and (stray := [key for key in beside if bare_name(key) in missing]):
        raise _wrong(spec, f"{stray[0]} belongs inside them")
    return given or beside


def _parsed(text: str, spec: ToolSpec) -> Json:
    read = read_object(text, 0) if text.startswith("{") else None
    if not read or read[1] < len(text):
        raise _wrong(spec, "their text must be one JSON object")
    try:
        return msgspec.json.decode(msgspec.json.encode(read[0]), type=Json)
    except (UnicodeEncodeError, RecursionError):
        raise _wrong(spec, "their text must be one JSON object") from None


def _wrong(spec: ToolSpec, fault: str) -> Rejection:
    return Rejection("wrong_arguments", f"{spec.name}: {fault}", usage=(spec.usage,))
