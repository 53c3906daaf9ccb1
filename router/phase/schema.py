"""The JSON schema of a decision, narrowed to what a phase and its agent can do.

It keeps to what every provider's strict mode takes: each key required, and no `$ref`, `oneOf`
or bounds.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any, get_args

import msgspec

from router.memory.entry import EntryType, LayerName
from router.text import Json, compact_json
from router.tools.registry import TOOLS

# OpenAI limits longer enums. The parser and the send check each name anyway.
MAX_LISTED_AGENTS = 250
STRING: Json = {"type": "string"}
_EMPTY = {"string": "", "array": (), "boolean": False, "integer": 0, "number": 0}


def record(**properties: Json) -> Json:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


@lru_cache(maxsize=256)
def decision_schema(agents: tuple[str, ...], ops: tuple[str, ...], *, may_act: bool) -> Json:
    """`reply_text` is last, so that a reply can stream once the lists are seen to be empty."""
    lists: Json = {}
    if "write" in ops:
        kinds = {"layer": one_of(*get_args(LayerName)), "type": one_of(*get_args(EntryType))}
        lists["remember"] = record(**kinds, name=STRING, description=STRING, body=STRING)
    if variants := _op_variants(ops):
        lists["ops"] = {"anyOf": variants}
    if agents:
        names = one_of(*agents) if len(agents) <= MAX_LISTED_AGENTS else STRING
        lists["messages_to_agents"] = record(to=names, request=STRING)
    intents = {"reply": True, "act": may_act and (agents or variants), "delegate": agents}
    intent = one_of(*(intent for intent, possible in intents.items() if possible))
    arrays = {key: {"type": "array", "items": item} for key, item in lists.items()}
    return record(intent=intent, **arrays, reply_text=STRING)


def _op_variants(ops: tuple[str, ...]) -> list[Json]:
    """Tools with the same arguments share a variant, which saves tokens."""
    alike: dict[str, tuple[Json, list[str]]] = {}
    for name in (name for name in TOOLS if name in ops):
        fields = {f.name: _strict(msgspec.json.schema(f.type)) for f in TOOLS[name].listed_fields()}
        alike.setdefault(compact_json(fields), (fields, []))[1].append(name)
    return [record(op=one_of(*names), **fields) for fields, names in alike.values()]


def _strict(schema: Json) -> Json:
    """The schema of a scalar or of a list, without its bounds. The parser checks those."""
    if choices := schema.get("anyOf"):
        parts = [_strict(choice) for choice in choices]
        plain = all(len(part) == 1 for part in parts)
        return {"type": [part["type"] for part in parts]} if plain else {"anyOf": parts}
    if "items" in schema:
        return {"type": "array", "items": _strict(schema["items"])}
    return one_of(*schema["enum"]) if "enum" in schema else {"type": schema["type"]}


def conformed(value: Any, schema: Json) -> Any:
    """A decision or a part of one, with every key that the schema requires; or else ValueError."""
    if "anyOf" in schema:
        for variant in schema["anyOf"]:
            with suppress(ValueError):
                return conformed(value, variant)
        raise ValueError(value)
    if value is None:
        return schema["enum"][0] if "enum" in schema else _EMPTY.get(str(schema["type"]))
    if "properties" in schema and isinstance(value, dict):
        if any(value[key] for key in value.keys() - {*schema["properties"], "topic", "kind"}):
            raise ValueError(value)
        return {key: conformed(value.get(key), part) for key, part in schema["properties"].items()}
    if value not in schema.get("enum", [value]):
        raise ValueError(value)
    return [conformed(item, schema["items"]) for item in value] if "items" in schema else value


def effect_keys(schema: Json) -> frozenset[str]:
    """The keys under which a decision of this schema can save, run or send."""
    shapes = (shape["properties"] for shape in schema.get("anyOf", [schema]))
    return frozenset(key for shape in shapes for key in shape if shape[key]["type"] == "array")
