"""What the SDK does not pass on about a request: its HTTP status, and what it logged."""

import logging
from contextvars import ContextVar
from types import TracebackType
from typing import Self

import httpx2

from router.errors import log
from router.secrets import Secrets

_SDK_LOGGERS = (
    "client",
    "httpx2",
    "mcp.client.client",
    "mcp.client.streamable_http",
    "mcp.shared.jsonrpc_dispatcher",
)
_current: ContextVar["Exchange | None"] = ContextVar("exchange", default=None)


class Exchange:
    """A block of our work with the SDK, which sends each request in its caller's context.

    `status` is that of the block's latest HTTP POST, or 0 if none has been answered.
    """

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.status = 0
        self.had_session = False

    def __enter__(self) -> Self:
        self._outer = _current.get()
        _current.set(self)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        _current.set(self._outer)


async def note_response(response: httpx2.Response) -> None:
    exchange = _current.get()
    if exchange and response.request.method == "POST":
        exchange.status = response.status_code
        exchange.had_session = "mcp-session-id" in response.request.headers


def _divert(record: logging.LogRecord) -> bool:
    """Make the SDK's records about our servers, which hold URLs and messages, our debug lines.

    An application's own use of the SDK is logged as before.
    """
    exchange = _current.get()
    if exchange and log.isEnabledFor(logging.DEBUG):
        log.debug("%s: %s", record.name, exchange.secrets.redact(record.getMessage()))
    return exchange is None


for _name in _SDK_LOGGERS:
    logging.getLogger(_name).addFilter(_divert)
