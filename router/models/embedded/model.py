"""A model that runs on this machine, in a child process.

On a CPU, mistral.rs keeps every prompt that it has read (0.2 GB each for the default model), and
only ending its process gives that memory back.
"""

import asyncio
import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import psutil

from router.models import wire
from router.models.base import Completion, Request, TextSink
from router.text import Json, compact_json

MAX_CACHE_BYTES = 8_000_000_000


class _Engine:
    """The child process of one model, shared by all the projects that this process opens."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._child: subprocess.Popen[bytes] | None = None
        self._warm_size = 0
        # One request already uses every core.
        self._one_at_a_time = threading.Lock()
        atexit.register(self._stop)

    def chunks(self, request: Json, abandoned: threading.Event) -> Iterator[Json]:
        with self._one_at_a_time:
            if abandoned.is_set():
                return
            child = self._running_child()
            assert child.stdin and child.stdout
            child.stdin.write(msgspec.json.encode(request) + b"\n")
            child.stdin.flush()
            while (line := child.stdout.readline()) != b"\n":
                if not line:
                    raise BrokenPipeError
                if abandoned.is_set():
                    os.write(child.stdin.fileno(), b"\n")
                yield msgspec.json.decode(line)
            size = psutil.Process(child.pid).memory_info().rss
            self._warm_size = self._warm_size or size
            if size - self._warm_size > min(MAX_CACHE_BYTES, psutil.virtual_memory().available):
                self._stop()

    def _running_child(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._child.poll() is not None:
            self._warm_size = 0
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "router.models.embedded.engine", self._folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C cancels a turn, and must not reach the model.
                env={**os.environ, "RUST_LOG": "off"},
            )
        return self._child

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()


_engine = cache(_Engine)


class EmbeddedModel(msgspec.Struct):
    """A model whose quantised weights lie in `folder`."""

    folder: Path

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        loop, engine = asyncio.get_running_loop(), _engine(self.folder)
        chunks: asyncio.Queue[Json | None] = asyncio.Queue()
        abandoned = threading.Event()

        def deliver(chunk: Json | None) -> None:
            with suppress(RuntimeError):  # The loop may have closed since the call was abandoned.
                loop.call_soon_threadsafe(chunks.put_nowait, chunk)

        def relay() -> None:
            try:
                with suppress(OSError, psutil.Error):  # The child died: reported below.
                    for chunk in engine.chunks(_native(request), abandoned):
                        deliver(chunk)
            finally:
                deliver(None)

        collector = wire.Collector(on_text)
        # A daemon, since reading a prompt cannot be interrupted and must not delay an exit.
        threading.Thread(target=relay, daemon=True).start()
        try:
            while chunk := await chunks.get():
                collector.add(chunk)
        finally:
            abandoned.set()
        if not collector.finish_reason:
            advice = f"It may have run out of RAM; if not, delete {self.folder} to rebuild it"
            raise wire.failure(400, f"its process stopped. {advice}")
        return collector.completion()


def _native(request: Request) -> Json:
    # The tokenizer would take a typed `<|im_end|>` for the real end of a message.
    said = [(m.role, m.content.replace("<|", "<\u200b|")) for m in request.messages]
    native: Json = {"messages": [{"role": role, "content": text} for role, text in said]}
    native |= {"temperature": request.temperature, "max_tokens": request.max_tokens}
    if request.schema:
        compact = {**request.schema, "x-guidance": {"whitespace_flexible": False}}
        native |= {"grammar_type": "json_schema", "grammar": compact_json(compact)}
    return native
