"""Typed output: a reply that is an instance of the application's own class."""

from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from router.errors import InputError
from router.phase.answer import find_answer
from router.phase.rejection import Rejection
from router.phase.strict import NULL, strict
from router.text import Json, compact_json
from router.toolbox.parameters import Parameters
from router.toolbox.signature import signature

_KINDS = "a dataclass, a TypedDict, a msgspec Struct or a pydantic model"


class Output:
    """A class whose instances are JSON objects. `schema` is the strictest that a model can take."""

    def __init__(self, kind: Any) -> None:
        self._kind = kind
        self._is_pydantic = hasattr(kind, "model_validate_json")
        try:
            described = kind.model_json_schema() if self._is_pydantic else msgspec.json.schema(kind)
        except Exception as error:  # Annotations are code, and can fail in any way.
            raise InputError(
                f"`output` is {_KINDS}, with fields of JSON's types: {error}"
            ) from None
        self._takes = Parameters(described)
        if not self._takes.plain.get("properties"):
            raise InputError(f"`output` is {_KINDS} with at least one field, not {kind!r}")
        self.usage = signature(self._takes.plain)

    @cached_property
    def schema(self) -> Json | None:
        """None if strict mode has no way to state it."""
        with suppress(ValueError):
            return strict(self._takes.plain)
        return None

    def in_decision(self, schema: Json) -> Json:
        """A decision's schema, with this as its reply."""
        if not (self.schema and "properties" in schema):
            return schema
        reply = {"reply_text": {"anyOf": [self.schema, NULL]}}
        return schema | {"properties": schema["properties"] | reply}

    def checked(self, text: str) -> str:
        """The JSON of an instance, from a model's text; or else a Rejection."""
        if not (objects := find_answer(text).objects):
            raise Rejection("wrong_output", "it is no JSON object", text)
        try:
            self.parse(data := compact_json(self._takes.fitted(objects[0])))
        except (ValueError, msgspec.ValidationError) as error:
            raise Rejection("wrong_output", str(error), text) from None
        return data

    def parse(self, data: str) -> Any:
        if self._is_pydantic:
            return self._kind.model_validate_json(data)
        return msgspec.json.decode(data, type=self._kind)


_of_class = lru_cache(maxsize=256)(Output)


def output_of(kind: object) -> Output:
    if not isinstance(kind, type):
        raise InputError(f"`output` is a class, not an instance of {type(kind).__name__}: {_KINDS}")
    return _of_class(kind)
