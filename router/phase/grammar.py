"""A schema for small models, in which naming a topic fixes the rest of the decision.

A small model chooses badly between intents, but names the topic of a message well. The prompt
declares the topics, so the words that steer the model stay in the templates.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct

from router.messages import RECALL_OPS, Intent, Json
from router.phase.schema import STRING, one_of, record

_TEXT: Json = {"type": "string", "minLength": 1}
_SHORT: Json = {**_TEXT, "maxLength": 200}
_OP_FIELDS: dict[str, Json] = {
    "write": {"content": _TEXT},
    "edit": {"old_string": _TEXT, "new_string": STRING},
}


Choices = dict[str, tuple[str, ...]]


class Topic(Struct, frozen=True, forbid_unknown_fields=True):
    """Any of `labels` leads to `intent`, with a save, a message `to` an agent, or ops.

    `ops` has one item for each op of the decision. It maps the ops to choose from to the paths
    that each may take; with none listed, any. `say` fixes the reply, and names
    in `remember` make the save an update of one of them.
    """

    labels: tuple[str, ...]
    intent: Intent
    remember: bool | tuple[str, ...] = False
    to: str | None = None
    say: str | None = None
    ops: tuple[Choices, ...] = ()


def topic_schema(
    topics: Sequence[Topic], agents: Collection[str], allowed_ops: Collection[str], *, may_act: bool
) -> Json:
    """Topics that this agent and phase could not carry out are left out."""
    branches = []
    for topic in topics:
        ops = [{op: paths for op, paths in c.items() if op in allowed_ops} for c in topic.ops]
        if (
            all(ops)
            and (may_act or topic.intent != "act")
            and (topic.to is None or topic.to in agents)
            and (not topic.remember or "write" in allowed_ops)
        ):
            branches.append(_branch(topic, ops))
    return {"anyOf": branches}


def _branch(topic: Topic, ops: Sequence[Choices]) -> Json:
    fields = {"topic": one_of(*dict.fromkeys(topic.labels)), "intent": one_of(topic.intent)}
    if topic.remember:
        name = _SHORT if isinstance(topic.remember, bool) else one_of(*topic.remember)
        fields["remember"] = _exactly(record(description=_TEXT, name=name))
    if ops:
        fields["ops"] = _exactly(*({"anyOf": [_op(*pair) for pair in c.items()]} for c in ops))
    if topic.to:
        fields["messages_to_agents"] = _exactly(record(to=one_of(topic.to), request=one_of("")))
    if topic.intent == "reply":
        fields["reply_text"] = one_of(topic.say) if topic.say else _TEXT
    return record(**fields)


def _op(name: str, paths: Sequence[str]) -> Json:
    path = one_of(*dict.fromkeys(paths)) if paths else _SHORT
    if name in RECALL_OPS:
        return record(op=one_of(name), query=path)
    return record(op=one_of(name), path=path, **_OP_FIELDS.get(name, {}))


def _exactly(*items: Json) -> Json:
    return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
