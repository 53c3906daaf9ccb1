"""What the SDK's exceptions mean: whether a call may have run, and what to tell the owner."""

import httpx2
from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from router.errors import Status
from router.text import one_line
from router.toolbox.mcp.exchange import Exchange


def innermost(error: BaseException) -> BaseException:
    """The error itself, out of the groups that the SDK's tasks put around it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def was_not_taken(error: BaseException, exchange: Exchange) -> bool:
    """Whether a call is safe to send again, since it reached no server or no session."""
    if exchange.had_session and isinstance(error, MCPError):
        # The protocol says 404 for a session that has expired, and many servers say 400.
        is_refused = exchange.status == 400 and error.code != types.INVALID_PARAMS
        return exchange.status == 404 or is_refused
    never_connected = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
    return never_connected and not exchange.status


def is_an_answer(error: BaseException, exchange: Exchange) -> bool:
    """Whether this is a JSON-RPC error in the server's own words."""
    if not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError):
        return False
    return error.code != types.PARSE_ERROR and exchange.status in (0, 200, 400, 404)


def status_of(exchange: Exchange) -> Status:
    """What became of a call that got no answer. Only a redirect or a refusal shows that."""
    return "error" if 300 <= exchange.status < 500 else "unknown"


def explain(error: BaseException, exchange: Exchange) -> str:
    """The cause of a failure, not yet redacted."""
    if exchange.status in (401, 403):
        return f"HTTP {exchange.status}; check the token in its `headers` (OAuth is not supported)"
    if isinstance(error, ValidationError):
        # Its text quotes a part of the input, and a part of a secret would not be redacted.
        fault = error.errors()[0]
        return f"its answer is not valid MCP: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    if isinstance(error, MCPError) and error.code == types.PARSE_ERROR:
        return "its answer is not valid MCP"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ConnectionClosedError):
        if error.__cause__ is None:
            return "it closed the connection"
        error = error.__cause__
    reason = one_line(error) or type(error).__name__
    return f"HTTP {exchange.status}: {reason}" if exchange.status >= 300 else reason
