"""Request bodies, JSON responses, and errors in OpenAI's format."""

import asyncio
from typing import TypeVar

import msgspec
from aiohttp import web

from router import errors
from router.daemon.approvals import NotApproverError
from router.daemon.intake import BusyError, ClosingError
from router.daemon.outcome import Outcome

T = TypeVar("T")

MAX_BODY_BYTES = 2_000_000
BODY_SECONDS = 30
STATUS_OF: dict[object, tuple[int, str]] = {
    errors.InputError: (400, "invalid_request"),
    errors.NotWaitingError: (404, "approval_not_found"),
    NotApproverError: (403, "permission_denied"),
    errors.ContextOverflowError: (400, "context_length_exceeded"),
    errors.BudgetError: (429, "insufficient_quota"),
    errors.ModelError: (502, "model_error"),
    BusyError: (429, "rate_limit_exceeded"),
    ClosingError: (503, "shutting_down"),
    None: (502, "turn_failed"),
}


class Refusal(Exception):
    """An error response, in OpenAI's format."""

    def __init__(self, message: str, status: int = 400, code: str = "invalid_request") -> None:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if status == 429 else kind
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": code}}
        # OpenAI's clients repeat a failed request unless told not to, at the cost of model calls.
        busy = code in ("rate_limit_exceeded", "shutting_down")
        headers = {"Retry-After": "1"} if busy else {"X-Should-Retry": "false"}
        self.response = json_response(self.body, status, headers)

    @classmethod
    def of(cls, outcome: Outcome) -> "Refusal":
        status, code = STATUS_OF.get(outcome.fault, (500, "turn_failed"))
        return cls("; ".join(outcome.failures), status, code)


def json_response(
    body: object, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    data = msgspec.json.encode(body)
    return web.Response(body=data, status=status, headers=headers, content_type="application/json")


async def read_body(request: web.Request, kind: type[T]) -> T:
    if (request.content_length or 0) > MAX_BODY_BYTES:
        limit = f"a request holds at most {MAX_BODY_BYTES:,} bytes"
        raise Refusal(limit, 413, "request_too_large")
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(str(error)) from None
    except (TimeoutError, ConnectionError):
        raise Refusal("the body did not arrive", 408) from None
