"""A tool's parameters as a model reads them, in about half the tokens of their JSON schema."""

from router.text import Json, one_line, quote, shortened
from router.toolbox.parameters import choices_of, null_counts

MAX_LISTED_VALUES = 50
MAX_REMARK_TOKENS = 130
_BOUNDS = (
    *("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
# What JavaScript's libraries give as the bounds of any integer.
_UNBOUNDED = (2**53 - 1, 1 - 2**53)


def signature(schema: Json) -> str:
    """`{id: string "Its number", size?: "s"|"l" = "s"}` for a plain schema. It is one line."""
    return _fields(schema) if schema.get("properties") else "{}"


def _fields(schema: Json) -> str:
    fields = []
    for name, part in schema["properties"].items():
        optional = "" if name in schema.get("required", ()) else "?"
        default = "" if part.get("default") is None else f" = {quote(part['default'])}"
        shown = name if name.isidentifier() else quote(name)
        fields.append(
            f"{shown}{optional}: {_type(part)}{'|null' * null_counts(part)}{default}{_remark(part)}"
        )
    return f"{{{', '.join(fields)}}}"


def _type(schema: Json) -> str:
    return "|".join(dict.fromkeys(map(_one_type, choices_of(schema)))) or "null"


def _one_type(schema: Json) -> str:
    if values := schema.get("enum"):
        more = "|…" if len(values) > MAX_LISTED_VALUES else ""
        return "|".join(map(quote, values[:MAX_LISTED_VALUES])) + more
    if schema.get("properties"):
        return _fields(schema)
    if isinstance(fixed := schema.get("prefixItems"), list):
        kinds = (part.get("type") if isinstance(part, dict) else None for part in fixed)
        return f"[{', '.join(one_line(kind or 'any') for kind in kinds)}]"
    if schema.get("type") == "array":
        item = schema.get("items", {})
        return f"[{_type(item)}{_remark(item)}, …]"
    if isinstance(value := schema.get("additionalProperties"), dict) and value:
        return f"{{KEY: {_type(value)}, …}}"
    given = (key for key in _BOUNDS if key in schema and schema[key] not in _UNBOUNDED)
    bounds = ", ".join(f"{key} {quote(schema[key])}" for key in given)
    return one_line(schema.get("type", "any")) + (bounds and f"({bounds})")


def _remark(schema: Json) -> str:
    text = one_line(schema.get("description", ""))
    return text and f" {quote(shortened(text, MAX_REMARK_TOKENS))}"
