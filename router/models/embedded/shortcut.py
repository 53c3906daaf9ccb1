"""Spares the model the writing of what its schema has already fixed.

On a CPU a token takes twice as long to write as to read, and a narrow answer is half punctuation.
"""

import json
from typing import NamedTuple

from router.models.base import Request

_END = '"}'


class Shortcut(NamedTuple):
    """The `start` of an answer, which the model is given, and an `end` at which it is stopped."""

    start: str = ""
    end: str = ""

    @classmethod
    def of(cls, request: Request) -> "Shortcut":
        """Only an answer that has examples gets one, since they show it spelt in this way."""
        fields = (request.schema or {}).get("properties", {})
        if not (request.stable > 1 and fields and request.schema):
            return cls()
        if request.schema.get("required") != list(fields):
            return cls()
        (name, first), *_ = fields.items()
        start = f'{{{json.dumps(name)}:"' if first.get("type") == "string" else ""
        *others, last = fields.values()
        is_flat = all(field.get("type") == "string" for field in others)
        # A text that is copied from the message could hold the end.
        may_stop = is_flat and "enum" in last and "}" not in request.messages[-1].content
        return cls(start, _END * may_stop)
