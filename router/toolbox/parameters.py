"""A tool's JSON schema: reading it, and checking a model's arguments against it."""

import re
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property, partial
from itertools import islice
from typing import Any

import msgspec

from router.text import Json, shortened

# Past these, a part of a schema is shown as "any". It is checked all the same.
MAX_DEPTH = 12
MAX_PARTS = 2000
MAX_FAULTS = 5
# Models pass these unasked. A tool gets them from the runtime, unless it has such a parameter.
_FROM_THE_RUNTIME = ("context", "user")
_TYPES: dict[type, tuple[str, ...]] = {
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
    str: ("string",),
    list: ("array",),
    dict: ("object",),
}


class Parameters:
    """What a tool takes."""

    def __init__(self, schema: Json) -> None:
        self._schema = schema

    @cached_property
    def plain(self) -> Json:
        """The schema with no references, and with every choice as an `anyOf` or an `enum`."""
        return {"type": "object"} | _Simplifier(self._schema).simplified(self._schema, ())

    def fitted(self, arguments: Json) -> Json:
        """The arguments as they were meant: with no slips, and no null that means "left out"."""
        known = self.plain.get("properties", {})
        own = {k: v for k, v in arguments.items() if k in known or k not in _FROM_THE_RUNTIME}
        return dict(_fitted(own, self.plain))

    def faults(self, arguments: Json) -> list[str]:
        """Why the arguments do not fit; empty if they do."""
        if self._validator is None or self._validator.is_valid(arguments):
            return []
        errors = islice(self._validator.iter_errors(arguments), MAX_FAULTS)
        places = ((".".join(map(str, e.instance_path)), shortened(e.message, 70)) for e in errors)
        return [f"{place}: {fault}" if place else fault for place, fault in places]

    @cached_property
    def _validator(self) -> Any:
        """None for a server's schema that is invalid, or refers to a URL. The server checks it."""
        import jsonschema_rs  # Only a turn that calls a tool needs it.

        # JSON Schema demands a time zone, which a user seldom gives and a model would invent.
        formats = {"date-time": partial(_is_iso, datetime), "time": partial(_is_iso, time)}
        with suppress(ValueError, jsonschema_rs.ReferencingError):
            return jsonschema_rs.validator_for(
                self._schema, formats=dict(formats), validate_formats=True, offline=True
            )
        return None


def _is_iso(kind: type[datetime] | type[time], text: str) -> bool:
    with suppress(ValueError):
        kind.fromisoformat(text)
        return True
    return False


class _Simplifier:
    """Rewrites a schema, which may be anybody's, within bounds."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._parts_left = MAX_PARTS

    def simplified(self, schema: object, around: tuple[str, ...]) -> Json:
        """`around` has an item for each enclosing level: the reference that it followed, or ""."""
        self._parts_left -= 1
        if not isinstance(schema, dict) or self._parts_left < 0 or len(around) > MAX_DEPTH:
            return {}
        inner, plain = partial(self.simplified, around=(*around, "")), dict(schema)
        if isinstance(reference := plain.pop("$ref", None), str) and reference not in around:
            return self.simplified(self._target(reference) | plain, (*around, reference))
        if isinstance(parts := plain.get("allOf"), list) and len(parts) == 1:
            del plain["allOf"]
            return inner(parts[0]) | inner(plain)
        if "const" in plain:
            plain["enum"] = [plain.pop("const")]
        if isinstance(kinds := plain.get("type"), list):
            typed = {key: plain.pop(key) for key in ("properties", "items") if key in plain}
            shared = {key: plain[key] for key in ("required", "format") if key in plain}
            plain["anyOf"] = [{"type": kind, **typed, **shared} for kind in kinds]
        plain = {
            key: value for key, value in plain.items() if isinstance(value, _KEYS.get(key, object))
        }
        if choices := plain.pop("oneOf", None) or plain.get("anyOf"):
            plain["anyOf"] = [inner(choice) for choice in choices]
        if "properties" in plain:
            plain["properties"] = {name: inner(part) for name, part in plain["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(plain.get(key), dict):
                plain[key] = inner(plain[key])
        return plain

    def _target(self, reference: str) -> Json:
        found: Any = self._root if reference.startswith("#") else {}
        for key in reference.split("/")[1:]:
            key = key.replace("~1", "/").replace("~0", "~")
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}


# What each key must hold for it to be read.
_KEYS: dict[str, type] = {"type": str, "description": str, "properties": dict, "items": dict}
_KEYS |= dict.fromkeys(("enum", "required", "anyOf", "oneOf"), list)


def choices_of(schema: Json) -> list[Json]:
    """The kinds of value that a plain schema takes, null aside."""
    if "properties" in schema or not schema.get("anyOf"):
        return [] if schema.get("type") == "null" else [schema]
    listed = {"enum": [v for v in schema["enum"] if v is not None]} if "enum" in schema else {}
    return [choice | listed for part in schema["anyOf"] for choice in choices_of(part)]


def null_counts(schema: Json) -> bool:
    """Whether null for an optional parameter is a value, which differs from leaving it out."""
    takes_null = any(choice.get("type") == "null" for choice in schema.get("anyOf", ()))
    return takes_null and schema.get("default", ...) is not None


def _fitted(value: Any, schema: Json) -> Any:
    if value is None or len(choices := choices_of(schema)) != 1:
        return value
    (schema,) = choices
    value = _converted(value, schema.get("type"))
    if isinstance(value, list):
        return [_fitted(item, schema.get("items", {})) for item in value]
    if isinstance(value, str) and "enum" in schema:
        same = [v for v in schema["enum"] if str(v).casefold() == value.casefold()]
        return same[0] if len(same) == 1 else value
    if not (isinstance(value, dict) and (known := schema.get("properties"))):
        return value
    fitted = {}
    for key, item in value.items():
        if key not in known:
            key = _meant(key, [name for name in known if name not in value and name not in fitted])
        is_given = key not in known or key in schema.get("required", ()) or null_counts(known[key])
        if item is not None or is_given:
            fitted[key] = _fitted(item, known.get(key, {}))
    return fitted


def _converted(value: Any, kind: str | None) -> Any:
    """7 for "7", "7" for 7, and a list for its only item."""
    if kind is None or kind in _TYPES[type(value)]:
        return value
    if kind == "string":
        return str(value) if type(value) is int else value
    if isinstance(value, str):
        with suppress(msgspec.DecodeError, RecursionError):
            decoded = msgspec.json.decode(value.lower() if kind == "boolean" else value)
            if kind in _TYPES.get(type(decoded), ()):
                return decoded
    # "a, b" may be one item or two, and "" none.
    is_one = not isinstance(value, str) or re.fullmatch(r"(?!null$|none$)[^,;\[\n]+", value, re.I)
    return [value] if kind == "array" and is_one else value


def _meant(key: str, names: list[str]) -> str:
    """The one name that differs from `key` only as `orderId` does from `order_id`."""
    same = [name for name in names if bare_name(name) == bare_name(key)]
    return same[0] if len(same) == 1 else key


def bare_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
