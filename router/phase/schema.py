"""The JSON schema of a decision, narrowed to what a phase and its agent can do."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, get_args

import msgspec

from router.memory.entry import EntryType, LayerName
from router.phase.offer import Offer
from router.phase.strict import (
    MAX_ENUM_VALUES,
    NULL,
    STRING,
    is_literal,
    one_of,
    parts_of,
    record,
    strict,
)
from router.text import Json, compact_json
from router.toolbox.base import ToolSpec
from router.tools.registry import TOOLS

# Claude takes 16 unions in a request, and 20 strict tools. OpenAI takes 1,000 values of enums.
MAX_UNIONS = 16
MAX_TYPED_TOOLS = 20
MAX_PARTS_AND_VALUES = 500
_EMPTY = {"string": "", "array": (), "boolean": False, "integer": 0, "number": 0}


@lru_cache(maxsize=256)
def decision_schema(
    agents: tuple[str, ...], ops: tuple[str, ...], offer: Offer, *, may_act: bool
) -> Json:
    """`reply_text` is last, so that a reply can stream once the lists are seen to be empty."""
    lists: Json = {}
    if "write" in ops:
        kinds = {"layer": one_of(*get_args(LayerName)), "type": one_of(*get_args(EntryType))}
        lists["remember"] = record(**kinds, name=STRING, description=STRING, body=STRING)
    variants = _op_variants(ops)
    if "call" in ops and may_act:
        variants += _call_variants(offer, variants)
    if variants:
        lists["ops"] = {"anyOf": variants}
    if agents:
        names = one_of(*agents) if len(agents) <= MAX_ENUM_VALUES else STRING
        lists["messages_to_agents"] = record(to=names, request=STRING)
    intents = {"reply": True, "act": may_act and (agents or variants), "delegate": agents}
    intent = one_of(*(intent for intent, possible in intents.items() if possible))
    arrays = {key: {"type": "array", "items": item} for key, item in lists.items()}
    return record(intent=intent, **arrays, reply_text=STRING)


def _op_variants(ops: tuple[str, ...]) -> list[Json]:
    """Tools with the same arguments share a variant, which saves tokens."""
    alike: dict[str, tuple[Json, list[str]]] = {}
    for name in (name for name in TOOLS if name in ops and name != "call"):
        fields = {f.name: strict(msgspec.json.schema(f.type)) for f in TOOLS[name].listed_fields()}
        alike.setdefault(compact_json(fields), (fields, []))[1].append(name)
    return [record(op=one_of(*names), **fields) for fields, names in alike.values()]


def _call_variants(offer: Offer, others: list[Json]) -> list[Json]:
    """One with typed arguments for each tool that the providers' limits leave room for.

    The rest share one whose arguments are JSON text.
    """
    if not (offer.is_whole and all(map(is_literal, offer.tools))):
        return [_call(STRING, arguments=STRING)]
    typed: list[Json] = []
    as_text = []
    for spec in offer.tools.values():
        variant = typed_call(spec) if len(typed) < MAX_TYPED_TOOLS else None
        if variant and _is_within_limits({"anyOf": [*others, *typed, variant]}):
            typed.append(variant)
        else:
            as_text.append(spec.name)
    return [*typed, text_call(*as_text)] if as_text else typed


def typed_call(spec: ToolSpec) -> Json | None:
    """None if strict mode has no way to state its parameters."""
    plain = spec.takes.plain
    takes_others = plain.get("additionalProperties") or {"anyOf", "allOf"} & plain.keys()
    if plain.get("properties") == {} and not takes_others:
        return _call(one_of(spec.name))
    with suppress(ValueError):
        return _call(one_of(spec.name), arguments=strict(plain))
    return None


def text_call(*names: str) -> Json:
    return _call(one_of(*names), arguments=STRING)


def _call(tool: Json, **arguments: Json) -> Json:
    """`tool` comes first, since OpenAI tells the variants of a union apart by their first key."""
    return record(tool=tool, op=one_of("call"), **arguments)


def _is_within_limits(schema: Json) -> bool:
    parts = list(parts_of(schema))
    unions = sum("anyOf" in part or isinstance(part["type"], list) for part in parts)
    size = len(parts) + sum(len(part.get("enum", ())) for part in parts)
    return unions <= MAX_UNIONS and size <= MAX_PARTS_AND_VALUES


def conformed(value: Any, schema: Json) -> Any:
    """A decision or a part of one, with every key that the schema requires; or else ValueError."""
    if value is None and NULL in schema.get("anyOf", ()):
        return None
    if isinstance(value, dict) and schema == STRING:  # A call's arguments.
        return compact_json(value)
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
