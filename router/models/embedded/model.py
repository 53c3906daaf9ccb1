"""A model that runs on this machine, on llama.cpp."""

import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from router.models import wire
from router.models.base import Completion, Request, TextSink
from router.models.embedded import few_shot
from router.models.embedded.engine import Client, Engine
from router.models.embedded.starts import load_start
from router.models.embedded.weights import cache_folder
from router.text import Json

# The shapes that control tokens have: <|im_end|>, <start_of_turn>, </s>, [INST].
_MARKER = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Za-z_]{1,40}\]")

# One server for each model, shared by all the projects that this process opens.
_engine = cache(Engine)


class EmbeddedModel(Struct):
    """The model in the GGUF file `weights`."""

    weights: Path

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        engine = _engine(self.weights, cache_folder() / "starts")
        body = wire.request_body(request, stream=True)
        async with engine.client() as client:
            for token in await _control_tokens(client, request.prompt):
                for message in body["messages"]:
                    as_text = f"{token[0]}\u200b{token[1:]}"
                    message["content"] = message["content"].replace(token, as_text)
            if not (request.schema and request.stable):
                return await _chat(client, body, on_text)
            start = await few_shot.fixed_start(client, body["messages"][: request.stable])
            await load_start(engine, client, start)
            return await few_shot.complete(client, request.schema, body, on_text)


async def _chat(client: Client, body: Json, on_text: TextSink | None) -> Completion:
    body |= await client.without_thinking(body["messages"])
    # llama.cpp's grammar for a schema lets a model think first, even with thinking off.
    think = (await client.post("/tokenize", content="<think>"))["tokens"]
    if len(think) == 1:
        body["logit_bias"] = [[think[0], False]]
    return await client.generate("/v1/chat/completions", body, on_text)


async def _control_tokens(client: Client, text: str) -> list[str]:
    """What in `text` the tokenizer would take for a real mark, such as the end of a message."""
    found = []
    for marker in set(_MARKER.findall(text)):
        as_mark = await client.post("/tokenize", content=marker, parse_special=True)
        if as_mark != await client.post("/tokenize", content=marker, parse_special=False):
            found.append(marker)
    return found
