"""The streamable HTTP transport: the SDK's, with our headers and limits."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from router.storage.threads import in_thread
from router.toolbox.mcp.config import ServerConfig
from router.toolbox.mcp.exchange import note_response
from router.toolbox.mcp.mending import MendedStream
from router.toolbox.mcp.stdio import MAX_MESSAGE_BYTES

_CONNECT_SECONDS = 10


@asynccontextmanager
async def http_streams(config: ServerConfig) -> AsyncIterator[tuple[Any, Any]]:
    """A session for the SDK's client. A request that fails leaves the others running."""
    async with (
        await in_thread(_client, config) as client,
        streamable_http_client(
            config.url,
            http_client=client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as (reader, writer),
    ):
        yield MendedStream(reader), writer


def _client(config: ServerConfig) -> httpx2.AsyncClient:
    """Slow to make, since it loads the certificates. Each call brings its own time-out."""
    return httpx2.AsyncClient(
        headers=config.headers,
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        event_hooks={"response": [note_response]},
    )
