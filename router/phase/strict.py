"""The part of JSON Schema that every provider's strict mode takes.

Each key is required, and there is no `$ref`, `oneOf` or bound. The parser checks the rest.
"""

import re
from collections.abc import Iterator

from router.text import Json
from router.toolbox.parameters import choices_of, null_counts

STRING: Json = {"type": "string"}
NULL: Json = {"type": "null"}
# OpenAI takes ten levels, of which a decision uses the first few.
MAX_DEPTH = 5
# OpenAI limits the text of longer enums.
MAX_ENUM_VALUES = 250
_SCALARS = ("string", "integer", "number", "boolean")
# OpenAI refuses quotes and line breaks in a key or an enum.
_LITERAL = re.compile(r'[^"\\\x00-\x1f]{1,100}')
_UNSUPPORTED = {"allOf", "not", "if", "prefixItems", "patternProperties"}


def record(**properties: Json) -> Json:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def one_of(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def strict(schema: Json, *, optional: bool = False, depth: int = 0) -> Json:
    """A plain schema in strict form, with null for what is `optional`; or else ValueError."""
    choices = [_one_kind(choice, depth) for choice in choices_of(schema)]
    if not choices or (choices[1:] and any(c["type"] not in _SCALARS for c in choices)):
        raise ValueError(schema)
    if optional and null_counts(schema):
        raise ValueError(schema)
    choices += [NULL] if optional or NULL in schema.get("anyOf", ()) else []
    if len(choices) == 1:
        return choices[0]
    if all(len(choice) == 1 for choice in choices):
        return {"type": list(dict.fromkeys(choice["type"] for choice in choices))}
    return {"anyOf": choices}


def _one_kind(schema: Json, depth: int) -> Json:
    kind, values = schema.get("type"), schema.get("enum", ())
    if depth > MAX_DEPTH or _UNSUPPORTED & schema.keys():
        raise ValueError(schema)
    if (
        kind in ("string", None)
        and 0 < len(values) <= MAX_ENUM_VALUES
        and all(map(is_literal, values))
    ):
        return one_of(*dict.fromkeys(values))
    if kind in _SCALARS:
        return {"type": kind}
    if kind == "array":
        return {"type": kind, "items": strict(schema.get("items", {}), depth=depth + 1)}
    fields, required = schema.get("properties", {}), schema.get("required", ())
    if not (fields and all(map(is_literal, fields))) or schema.get("additionalProperties"):
        raise ValueError(schema)
    inner = {k: strict(v, optional=k not in required, depth=depth + 1) for k, v in fields.items()}
    return record(**inner)


def is_literal(value: object) -> bool:
    return isinstance(value, str) and bool(_LITERAL.fullmatch(value))


def parts_of(schema: Json) -> Iterator[Json]:
    """A strict schema, and every schema within it."""
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for part in [*inner, schema["items"]] if "items" in schema else inner:
        yield from parts_of(part)
