"""A schema for small models, in which naming a topic fixes the rest of the decision.

A small model chooses badly between intents, but names the topic of a message well. The prompt
declares the topics, so the words that steer the model stay in the templates.
"""

from collections.abc import Collection, Sequence
from functools import cache

import msgspec
from msgspec import Struct

from router.phase.decision import Intent
from router.phase.schema import text_call, typed_call
from router.phase.strict import STRING, one_of, record
from router.text import Json
from router.toolbox.base import ToolSet
from router.tools.registry import TOOLS

_TEXT: Json = {"type": "string", "minLength": 1}
_SHORT: Json = {**_TEXT, "maxLength": 200}

Choices = dict[str, tuple[str, ...]]


class Topic(Struct, frozen=True, forbid_unknown_fields=True):
    """One shape of decision: any of `labels`, an `intent`, and a save, a message `to`, or ops.

    `ops` has one item for each op of the decision. It maps the ops to choose from to the paths
    that each may take; with none listed, any. `say` fixes the reply, and names
    in `remember` make the save an update of one of them. `call` names a tool to call.
    """

    labels: tuple[str, ...]
    intent: Intent
    remember: bool | tuple[str, ...] = False
    to: str | None = None
    say: str | None = None
    ops: tuple[Choices, ...] = ()
    call: str | None = None


def topic_schema(
    topics: Sequence[Topic],
    agents: Collection[str],
    allowed_ops: Collection[str],
    tools: ToolSet,
    *,
    may_act: bool,
) -> Json:
    """Topics that this agent and phase could not carry out are left out."""
    branches = []
    for topic in topics:
        ops = [{op: paths for op, paths in c.items() if op in allowed_ops} for c in topic.ops]
        can_save = not topic.remember or "write" in allowed_ops
        can_send = topic.to is None or topic.to in agents
        can_call = topic.call is None or topic.call in tools
        if all(ops) and can_save and can_send and can_call and (may_act or topic.intent != "act"):
            branches.append(_branch(topic, ops, tools))
    return {"anyOf": branches}


def _branch(topic: Topic, ops: Sequence[Choices], tools: ToolSet) -> Json:
    fields = {"topic": one_of(*dict.fromkeys(topic.labels)), "intent": one_of(topic.intent)}
    if topic.remember:
        name = _SHORT if isinstance(topic.remember, bool) else one_of(*topic.remember)
        fields["remember"] = _exactly(record(description=_TEXT, name=name))
    if ops:
        fields["ops"] = _exactly(*({"anyOf": [_op(*pair) for pair in c.items()]} for c in ops))
    if topic.call:
        fields["ops"] = _exactly(typed_call(tools[topic.call]) or text_call(topic.call))
    if topic.to:
        fields["messages_to_agents"] = _exactly(record(to=one_of(topic.to), request=one_of("")))
    if topic.intent == "reply":
        fields["reply_text"] = one_of(topic.say) if topic.say else _TEXT
    return record(**fields)


def _op(name: str, paths: Sequence[str]) -> Json:
    path = one_of(*dict.fromkeys(paths)) if paths else _SHORT
    return record(op=one_of(name), **{TOOLS[name].subject_key: path}, **_required_fields(name))


@cache
def _required_fields(name: str) -> Json:
    """A text must not be empty, unless its type says that it may be."""
    fields, tool = {}, TOOLS[name]
    for field in tool.listed_fields():
        if field.required and field.name != tool.subject_key:
            schema = msgspec.json.schema(field.type)
            may_be_empty = schema.pop("minLength", None) == 0
            fields[field.name] = _TEXT if schema == STRING and not may_be_empty else schema
    return fields


def _exactly(*items: Json) -> Json:
    return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
