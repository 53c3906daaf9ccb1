"""The JSON schema of a decision, narrowed to what a phase and its agent can do.

It keeps to what every provider's strict mode takes: each key required, and no `$ref`, `oneOf`
or bounds.
"""

from functools import lru_cache
from typing import get_args

from router.messages import RECALL_OPS, EntryType, Json, LayerName

# OpenAI limits longer enums. The parser and the send check each name anyway.
MAX_LISTED_AGENTS = 250
STRING: Json = {"type": "string"}
_NUMBER_OR_NULL: Json = {"type": ["integer", "null"]}
_OP_FIELDS: dict[tuple[str, ...], Json] = {
    ("read",): {"offset": _NUMBER_OR_NULL, "limit": _NUMBER_OR_NULL},
    ("write",): {"content": STRING},
    ("edit",): {"old_string": STRING, "new_string": STRING},
    ("delete", "glob"): {},
    ("regenerate_index",): {"output_path": STRING, "entry_template": STRING, "header": STRING},
}


def record(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


@lru_cache(maxsize=256)
def decision_schema(agents: tuple[str, ...], ops: tuple[str, ...], *, may_act: bool) -> Json:
    """`reply_text` is last, so that a reply can stream once the lists are seen to be empty."""
    lists: Json = {}
    if "write" in ops:
        lists["remember"] = record(
            layer=one_of(*get_args(LayerName)),
            type=one_of(*get_args(EntryType)),
            name=STRING,
            description=STRING,
            body=STRING,
        )
    variants = [
        record(op=one_of(*allowed), path=STRING, **fields)
        for names, fields in _OP_FIELDS.items()
        if (allowed := [name for name in names if name in ops])
    ]
    if searches := [op for op in RECALL_OPS if op in ops]:
        variants.append(record(op=one_of(*searches), query=STRING))
    if variants:
        lists["ops"] = {"anyOf": variants}
    if agents:
        names = one_of(*agents) if len(agents) <= MAX_LISTED_AGENTS else STRING
        lists["messages_to_agents"] = record(to=names, request=STRING)
    intents = {"reply": True, "act": may_act and (agents or variants), "delegate": agents}
    return record(
        intent=one_of(*(intent for intent, possible in intents.items() if possible)),
        **{key: {"type": "array", "items": item} for key, item in lists.items()},
        reply_text=STRING,
    )


def effect_keys(schema: Json) -> frozenset[str]:
    """The keys under which a decision of this schema can save, run or send."""
    fields = (
        item for shape in schema.get("anyOf", [schema]) for item in shape["properties"].items()
    )
    return frozenset(key for key, rule in fields if rule["type"] == "array")
