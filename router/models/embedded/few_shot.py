"""Spares the model the writing of what a step's schema has already fixed.

On a CPU a token takes twice as long to write as to read, and a narrow answer is half punctuation.
"""

import json

from msgspec.structs import replace

from router.models.base import Completion, TextSink
from router.models.embedded.engine import Client
from router.text import Json

_END = '"}'
_REST = "REYN_REST_OF_PROMPT"


async def fixed_start(client: Client, messages: list[Json]) -> str:
    """The text with which every prompt begins that has these messages, and then a user's."""
    rendered = await client.rendered([*messages, {"role": "user", "content": _REST}])
    return rendered.partition(_REST)[0]


async def complete(
    client: Client, schema: Json, body: Json, on_text: TextSink | None
) -> Completion:
    """The whole answer, of which the model was given the start and stopped short of the end."""
    messages = body.pop("messages")
    (start, rest), end = _grammar(schema), _end(schema, messages[-1]["content"])
    del body["response_format"]
    prompt = await client.rendered(messages)
    body |= {"prompt": prompt + start, "grammar": f"%llguidance {{}}\nstart: {rest}"}
    body["stop"] = [end] if end else []
    if on_text and start:
        on_text(start)
    completion = await client.generate("/v1/completions", body, on_text)
    if completion.finish_reason != "stop" or completion.text.endswith("}"):
        end = ""
    if on_text and end:
        on_text(end)
    return replace(completion, text=start + completion.text + end)


def _grammar(schema: Json) -> tuple[str, str]:
    """How every answer starts, and a rule for the rest. Like the examples, it has no spaces."""
    fields = schema.get("properties")
    if not fields or schema.get("required") != list(fields):
        return "", _rule(schema)
    first, *others = map(json.dumps, fields)
    leads = ['":', *(f",{name}:" for name in others)]
    pairs = zip(leads, fields.values(), strict=True)
    rest = " ".join(f"{json.dumps(lead)} {_rule(field)}" for lead, field in pairs)
    return "{" + first.removesuffix('"'), rest + ' "}"'


def _rule(schema: Json) -> str:
    return "%json " + json.dumps(schema | {"x-guidance": {"whitespace_flexible": False}})


def _end(schema: Json, question: str) -> str:
    """What can only be the end of an answer. A text copied from the question could hold it."""
    fields = list(schema.get("properties", {}).values())
    is_flat = all(field.get("type") == "string" for field in fields)
    return _END if fields and is_flat and "enum" in fields[-1] and "}" not in question else ""
