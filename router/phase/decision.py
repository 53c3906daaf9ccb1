"""A decision: its shape, and checking the one in a model's output."""

import re
from collections.abc import Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from router.memory.entry import Fact
from router.phase.answer import find_answer
from router.phase.calls import ARGUMENT_KEYS, checked_call
from router.phase.output import Output
from router.phase.rejection import Rejection
from router.text import Json, compact_json
from router.toolbox.base import NO_TOOLS, ToolSet
from router.tools.registry import TOOLS, Op, required_arguments

Intent = Literal["reply", "act", "delegate"]
MAX_ITEMS = 100

# Harmless additions. Any other unknown key may be work that would not be done.
_REMARKS = ("reason", "reasoning", "thought", "thoughts", "why", "explanation", "confidence")
_LISTS = ("remember", "ops", "messages_to_agents")
_ANY_ARGUMENT = {name for tool in TOOLS.values() for name in tool.__struct_fields__}
_ANY_ARGUMENT -= {"tool", "arguments"}  # Dropped from another op, they would change its meaning.
# The keys of each list's items, and then those whose value is one of a few words.
_SPELLING: dict[str, tuple[Collection[str], *tuple[str, ...]]] = {
    "remember": (Fact.__struct_fields__, "layer", "type"),
    "ops": ({"op", "tool", "arguments", *_ANY_ARGUMENT}, "op", "kind"),
    "messages_to_agents": (("to", "request"),),
}
_SEPARATORS = re.compile(r"\\_|[\s-]+")


class AgentMessage(Struct, frozen=True, forbid_unknown_fields=True):
    """A request to another agent. An empty one forwards the incoming message."""

    to: str
    request: str = ""


class Decision(Struct, frozen=True, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """What a model proposes: facts to save, ops to run, agents to ask, and a reply.

    `topic` has no effect. A small model chooses better once it has named one.
    """

    topic: str = ""
    intent: Intent
    remember: tuple[Fact, ...] = ()
    ops: tuple[Op, ...] = ()
    messages_to_agents: tuple[AgentMessage, ...] = ()
    reply_text: str = ""

    @property
    def has_effects(self) -> bool:
        return bool(self.remember or self.ops or self.messages_to_agents)


def parse_decision(
    output: str, agents: Collection[str], tools: ToolSet = NO_TOOLS, typed: Output | None = None
) -> Decision:
    """`agents` are all that exist; whether one may be sent to is decided at the send.

    If the reply is to be `typed`, its text becomes the JSON of an instance.
    """
    answer = find_answer(output)
    found, prose = answer.objects, answer.text
    candidates = [data for data in found if "intent" in data] or found
    if not candidates:
        raise Rejection("not_json" if prose else "empty_output", output=prose)
    if any(other != candidates[0] for other in candidates):
        raise Rejection("several_decisions")
    try:
        data = _without_nulls(candidates[0])
        if typed and isinstance(given := candidates[0].get("reply_text"), dict):
            data["reply_text"] = compact_json(given)
        text = msgspec.json.encode(data).decode()
    except (UnicodeEncodeError, RecursionError):
        raise Rejection("not_json") from None
    try:
        decision = _with_exact_names(_convert(data, tools), agents)
        _check(decision, agents)
        if typed and decision.intent == "reply":
            decision = replace(decision, reply_text=typed.checked(decision.reply_text))
    except Rejection as rejection:
        rejection.output = text
        raise
    if decision.has_effects and not answer.stands_alone():
        # The output is not quoted back, or the model would take its draft for its decision.
        raise Rejection("not_alone")
    return decision


def outside_reasoning(output: str) -> tuple[list[Json], str]:
    """The JSON objects after any reasoning, and all the text after it; none if one is broken."""
    answer = find_answer(output)
    return answer.objects, answer.text


def _without_nulls(data: Any) -> Any:
    """A strict schema requires every key, so null stands for an absent one.

    In a tool's arguments it may be a value, which only the tool's schema can tell.
    """
    if isinstance(data, dict):
        given = (item for item in data.items() if item[1] is not None)
        return {k: value if k in ARGUMENT_KEYS else _without_nulls(value) for k, value in given}
    return list(map(_without_nulls, data)) if isinstance(data, list) else data


def _convert(data: Json, tools: ToolSet) -> Decision:
    data = _respelt(data, Decision.__struct_fields__, "intent")
    data = {key: value for key, value in data.items() if key not in _REMARKS and value != []}
    for key, spelling in _SPELLING.items():
        if isinstance(items := data.get(key), list | dict):
            items = items if isinstance(items, list) else [items]
            data[key] = [_respelt(item, *spelling) for item in items]
    if isinstance(ops := data.get("ops"), list):
        data["ops"] = ops = [_own_arguments(checked_call(op, tools)) for op in ops]
        if any(isinstance(op, dict) and op.get("op") == "call" for op in ops):
            data |= {"intent": "act", "reply_text": ""}  # No reply comes before a result.
    try:
        return msgspec.convert(data, Decision, strict=False)
    except msgspec.ValidationError as error:
        raise Rejection("wrong_shape", str(error)) from None


def _respelt(data: Any, keys: Collection[str], *choices: str) -> Any:
    """An object with its `keys`, and the values of those that are `choices`, spelt exactly."""
    if not isinstance(data, dict):
        return data
    exact: Json = {}
    for key, value in data.items():
        if key not in keys and (meant := _plain(key)) in keys and meant not in data | exact:
            key = meant
        exact[key] = _plain(value) if key in choices and isinstance(value, str) else value
    return exact


def _plain(name: str) -> str:
    """What is the same in `Billing desk`, `@billing-desk` and `billing_desk`."""
    return _SEPARATORS.sub("_", name.strip().removeprefix("@").lower())


def _with_exact_names(decision: Decision, agents: Collection[str]) -> Decision:
    if all(message.to in agents for message in decision.messages_to_agents):
        return decision
    messages = []
    for message in decision.messages_to_agents:
        fitting = [agent for agent in agents if _plain(agent) == _plain(message.to)]
        messages.append(replace(message, to=fitting[0]) if len(fitting) == 1 else message)
    return replace(decision, messages_to_agents=tuple(messages))


def _own_arguments(op: object) -> object:
    """An op without the arguments of other ops, which weak models fill in as well."""
    if not (isinstance(op, dict) and (tool := TOOLS.get(str(op.get("op"))))):
        return op
    for name in required_arguments(tool.tool_name()):
        if name not in op:
            raise Rejection("missing_value", f"ops.{name}")
    return {k: v for k, v in op.items() if k in tool.__struct_fields__ or k not in _ANY_ARGUMENT}


def _check(decision: Decision, agents: Collection[str]) -> None:
    if sum(len(getattr(decision, key)) for key in _LISTS) > MAX_ITEMS:
        raise Rejection("too_many_items", str(MAX_ITEMS))
    for message in decision.messages_to_agents:
        if message.to not in agents:
            raise Rejection("unknown_agent", message.to)
    if decision.intent == "reply" and decision.messages_to_agents:
        raise Rejection("reply_with_messages")
    _require_values(decision)


def _require_values(decision: Decision) -> None:
    if decision.intent == "reply" and not decision.reply_text.strip():
        raise Rejection("missing_value", "reply_text")
    if decision.intent == "delegate" and not decision.messages_to_agents:
        raise Rejection("missing_value", "messages_to_agents")
    if decision.intent == "act" and not (decision.ops or decision.messages_to_agents):
        raise Rejection("missing_value", "ops | messages_to_agents")
    for fact in decision.remember:
        for key, text in (("name", fact.name), ("description", fact.description + fact.body)):
            if not text.strip():
                raise Rejection("missing_value", f"remember.{key}")
