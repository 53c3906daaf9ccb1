"""A model that runs in this process, on mistral.rs."""

import asyncio
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from router.errors import ConfigError
from router.messages import Completion, Json, Request, TextSink, compact_json
from router.models import wire

# Each cached prompt holds about 0.2 MB a token for the default model.
CACHED_PROMPTS = 12


@cache
def _runner(folder: Path) -> Any:
    """Loaded once, however many projects this process opens."""
    os.environ.setdefault("RUST_LOG", "off")
    import mistralrs

    shards = sorted(str(path) for path in folder.glob("*.uqff"))
    which: Any = mistralrs.Which.Plain(model_id=str(folder), from_uqff=shards)
    try:
        return mistralrs.Runner(which, token_source="none", prefix_cache_n=CACHED_PROMPTS)
    except ValueError as error:
        raise ConfigError(f"{folder} does not load ({error}); delete it to rebuild it") from None


class EmbeddedModel:
    def __init__(self, folder: Path) -> None:
        self._runner = _runner(folder)
        # One request already uses every core.
        self._one_at_a_time = asyncio.Lock()

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        loop = asyncio.get_running_loop()
        chunks: asyncio.Queue[Json | None] = asyncio.Queue()
        abandoned = threading.Event()

        def deliver(chunk: Json | None) -> None:
            with suppress(RuntimeError):  # The loop may have closed since the call was abandoned.
                loop.call_soon_threadsafe(chunks.put_nowait, chunk)

        def generate() -> None:
            try:
                for chunk in self._runner.send_chat_completion_request(_native(request)):
                    if abandoned.is_set():
                        break
                    deliver(_as_json(chunk))
            except ValueError as error:
                deliver({"error": {"message": str(error), "code": 400}})
            finally:
                deliver(None)

        collector = wire.Collector(on_text)
        async with self._one_at_a_time:
            # A daemon, since reading a prompt cannot be interrupted and must not delay an exit.
            threading.Thread(target=generate, daemon=True).start()
            try:
                while chunk := await chunks.get():
                    collector.add(chunk)
            finally:
                abandoned.set()
        if not collector.finish_reason:
            raise wire.failure(None, "the embedded model stopped before the answer was complete")
        return collector.completion()


def _native(request: Request) -> Any:
    import mistralrs

    grammar: Json = {}
    if request.schema:
        compact = {**request.schema, "x-guidance": {"whitespace_flexible": False}}
        grammar = {"grammar_type": "json_schema", "grammar": compact_json(compact)}
    return mistralrs.ChatCompletionRequest(
        model="default",
        # The tokenizer would take a typed `<|im_end|>` for the real end of a message.
        messages=[
            {"role": m.role, "content": m.content.replace("<|", "<\u200b|")}
            for m in request.messages
        ],
        temperature=request.temperature,
        max_tokens=request.max_tokens,
        enable_thinking=False,
        stream=True,
        **grammar,
    )


def _as_json(chunk: Any) -> Json:
    choice, usage = chunk.choices[0], chunk.usage
    delta = {"delta": {"content": choice.delta.content}, "finish_reason": choice.finish_reason}
    counts = ("prompt_tokens", "completion_tokens")
    return {"choices": [delta], "usage": usage and {key: getattr(usage, key) for key in counts}}
