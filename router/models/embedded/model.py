"""A model that runs on this machine, on llama.cpp."""

import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from router.models import wire
from router.models.base import Completion, Request, TextSink
from router.models.embedded import shortcut
from router.models.embedded.engine import Client, Engine
from router.models.embedded.starts import load_start
from router.models.embedded.weights import cache_folder

# The shapes that control tokens have: <|im_end|>, <start_of_turn>, </s>, [INST].
_MARKER = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Za-z_]{1,40}\]")

# Unless it is told this, SmolLM3's template starts with the date, and all is read anew each day.
_OWN_HEADER = "/system_override"

# One server for each model, shared by all the projects that this process opens.
_engine = cache(Engine)


class EmbeddedModel(Struct):
    """The model in the GGUF file `weights`."""

    weights: Path

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        engine = _engine(self.weights, cache_folder() / "starts")
        body = wire.request_body(request, stream=True)
        body["chat_template_kwargs"] = wire.NO_THINKING["chat_template_kwargs"]
        async with engine.client() as client:
            for token in await _control_tokens(client, request.prompt):
                for message in body["messages"]:
                    as_text = f"{token[0]}\u200b{token[1:]}"
                    message["content"] = message["content"].replace(token, as_text)
            if _OWN_HEADER in await client.chat_template() and request.messages[0].role == "system":
                body["messages"][0]["content"] += f" /no_think {_OWN_HEADER}"
            # llama.cpp's grammar for a schema lets a model think first, even with thinking off.
            think = (await client.post("/tokenize", content="<think>"))["tokens"]
            if len(think) == 1:
                body["logit_bias"] = [[think[0], False]]
            if request.stable:
                await load_start(engine, client, body["messages"][: request.stable])
            return await shortcut.chat(client, request, body, on_text)


async def _control_tokens(client: Client, text: str) -> list[str]:
    """What in `text` the tokenizer would take for a real mark, such as the end of a message."""
    found = []
    for marker in set(_MARKER.findall(text)):
        as_mark = await client.post("/tokenize", content=marker, parse_special=True)
        if as_mark != await client.post("/tokenize", content=marker, parse_special=False):
            found.append(marker)
    return found
