"""Mends lists of tools on their way to the SDK, which refuses a whole list for one bad schema.

The SDK's middleware could do this too, but it adds a quarter to the cost of every call.
"""

from typing import Any, Self

from mcp import types
from mcp.shared.message import SessionMessage


class MendedStream:
    """A transport's read stream, in which every tool takes an object and promises nothing."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def receive(self) -> SessionMessage | Exception:
        return _mended(await self._stream.receive())

    async def aclose(self) -> None:
        await self._stream.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        return _mended(await anext(self._stream))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _mended(item: SessionMessage | Exception) -> SessionMessage | Exception:
    if isinstance(item, SessionMessage) and isinstance(item.message, types.JSONRPCResponse):
        tools = item.message.result.get("tools")
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(tool, dict):
                schema = tool.get("inputSchema")
                tool["inputSchema"] = schema if isinstance(schema, dict) else {}
                tool["inputSchema"]["type"] = "object"
                tool.pop("outputSchema", None)
    return item
