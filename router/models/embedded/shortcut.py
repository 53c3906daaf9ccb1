"""Spares the model the writing of what its schema has already fixed.

On a CPU a token takes twice as long to write as to read, and a narrow answer is half punctuation.
"""

import json

from msgspec.structs import replace

from router.models.base import Completion, Request, TextSink
from router.models.embedded.engine import Client
from router.text import Json

_END = '"}'


async def chat(
    client: Client, request: Request, body: Json, on_text: TextSink | None
) -> Completion:
    """The whole answer, of which the model was given the start and stopped short of the end."""
    start, end = _fixed_parts(request)
    if begun := start and await _begun(client, body, start):
        body["messages"].append(begun)
    else:
        start = ""
    if end:
        body["stop"] = [end]
    if on_text and start:
        on_text(start)
    completion = await client.chat(body, on_text)
    if completion.finish_reason != "stop" or completion.text.rstrip().endswith("}"):
        end = ""
    if on_text and end:
        on_text(end)
    return replace(completion, text=start + completion.text + end)


def _fixed_parts(request: Request) -> tuple[str, str]:
    """Only an answer with examples has any, since those show it spelt in this way."""
    schema = request.schema or {}
    fields = schema.get("properties")
    if request.stable < 2 or not fields or schema.get("required") != list(fields):
        return "", ""
    name, first = next(iter(fields.items()))
    start = f'{{{json.dumps(name)}:"' if first.get("type") == "string" else ""
    is_flat = all(field.get("type") == "string" for field in fields.values())
    # A text that is copied from the message could hold the end.
    is_safe = "enum" in list(fields.values())[-1] and "}" not in request.messages[-1].content
    return start, _END if is_flat and is_safe else ""


async def _begun(client: Client, body: Json, start: str) -> Json | None:
    """A last message that adds just `start` to the prompt, if the chat template allows one."""

    async def prompt(*last: Json) -> str:
        asked = body | {"messages": [{"role": "user", "content": "?"}, *last]}
        return str((await client.post("/apply-template", **asked))["prompt"])

    wanted = await prompt() + start
    # The second is for templates that write an empty thought before each answer.
    for form in ({"content": start}, {"reasoning_content": "\n\n", "content": f"\n{start}"}):
        if await prompt(message := {"role": "assistant", **form}) == wanted:
            return message
    return None
