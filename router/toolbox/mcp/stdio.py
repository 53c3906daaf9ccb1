"""The stdio transport: lines of JSON over a server's pipes.

The SDK's own transport does not give out its process, so it can neither tie the server's life
to ours nor tell that the server has died before a call is sent.
"""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self

import anyio
from mcp import types
from mcp.shared.message import SessionMessage

from router.toolbox.mcp.config import ServerConfig
from router.toolbox.mcp.mending import MendedStream
from router.toolbox.mcp.process import ServerProcess

MAX_MESSAGE_BYTES = 200_000_000
_KEPT_BYTES = 32_000
_CHECK_SECONDS = 0.5


class _Output(asyncio.Protocol):
    """The end of what a server has written, other than messages."""

    def __init__(self) -> None:
        self.end = b""

    def data_received(self, data: bytes) -> None:
        self.end = (self.end + data)[-_KEPT_BYTES:]


class _Reader(asyncio.Protocol):
    """Turns a server's stdout into messages. Any other line, such as a banner, is `output`."""

    def __init__(self, output: _Output, on_end: Callable[[], None]) -> None:
        self._output, self._on_end = output, on_end
        self._partial = bytearray()
        self._sink, self.messages = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self.has_ended = False

    def data_received(self, data: bytes) -> None:
        if self.has_ended:
            return
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._deliver(line)
        elif len(self._partial) > MAX_MESSAGE_BYTES:
            self._output.data_received(f"[a message of over {MAX_MESSAGE_BYTES:,} bytes]".encode())
            self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.has_ended:
            self.close()
            self._on_end()

    def close(self) -> None:
        self.has_ended = True
        self._partial.clear()
        self._sink.close()

    def _deliver(self, line: bytearray) -> None:
        try:
            message = _parse(line)
        except (ValueError, RecursionError):
            self._output.data_received(bytes(line) + b"\n")
            return
        with suppress(anyio.BrokenResourceError):
            self._sink.send_nowait(SessionMessage(message))


def _parse(line: bytearray) -> types.JSONRPCMessage:
    try:
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValueError:
        # Bad UTF-8, or half of a surrogate pair, must not leave a call without its answer.
        mended = json.dumps(json.loads(line.decode("utf-8-sig", "replace")), ensure_ascii=False)
        data = mended.encode(errors="replace")
        return types.jsonrpc_message_adapter.validate_json(data, by_name=False)


class _Writer:
    """The SDK's write stream, straight onto a server's stdin."""

    def __init__(self, pipe: asyncio.WriteTransport) -> None:
        self._pipe = pipe

    async def send(self, item: SessionMessage, /) -> None:
        if self._pipe.is_closing():
            raise anyio.BrokenResourceError
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        self._pipe.write(line.encode() + b"\n")

    async def aclose(self) -> None:
        if not self._pipe.is_closing():
            self._pipe.abort()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


class StdioTransport:
    """One run of a server. `on_end` is called when it can answer no more."""

    def __init__(self, config: ServerConfig, root: Path, on_end: Callable[[], None]) -> None:
        self._config, self._root, self._on_end = config, root, on_end
        self._output = _Output()
        self._process: ServerProcess | None = None

    def exit_status(self) -> int | None:
        return self._process.exit_status() if self._process else None

    def output(self) -> str:
        """The end of the server's stderr, not yet redacted."""
        return self._output.end.decode(errors="replace")

    def release(self) -> None:
        if self._process:
            self._process.release()

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        """Start the server, for the SDK's client. It has ended when the block has."""
        loop = asyncio.get_running_loop()
        process = self._process = ServerProcess(self._config, self._root)
        reader = _Reader(self._output, self._on_end)
        # The server's output is read until it has ended, since its last words say why.
        async with AsyncExitStack() as pipes:
            try:
                stderr, _ = await loop.connect_read_pipe(lambda: self._output, process.stderr)
                pipes.callback(stderr.close)
                stdout, _ = await loop.connect_read_pipe(lambda: reader, process.stdout)
                pipes.callback(stdout.close)
                stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
                self._check(reader)
                async with reader.messages, _Writer(stdin) as writer:
                    yield MendedStream(reader.messages), writer
            finally:
                reader.close()
                await process.end()

    def _check(self, reader: _Reader) -> None:
        """Notice the death of a server whose child keeps its stdout open."""
        loop = asyncio.get_running_loop()
        if self.exit_status() is not None:
            loop.call_later(_CHECK_SECONDS, reader.connection_lost, None)
        elif not reader.has_ended:
            loop.call_later(_CHECK_SECONDS, self._check, reader)
