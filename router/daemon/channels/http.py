"""The OpenAI-compatible channel: each agent is a model."""

import asyncio
import os
import time
from collections import Counter
from contextlib import suppress
from hashlib import sha256

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from router import errors
from router.access.sender import Sender
from router.daemon.intake import BusyError, ClosingError, Incoming, Intake, Outcome
from router.daemon.retries import Attempt, KeyReusedError, Posted, Retries
from router.errors import log
from router.journal.history import PastMessage
from router.secrets import MIN_SECRET_LENGTH
from router.text import Json

DEFAULT_PORT = 8765
MAX_BODY_BYTES = 2_000_000
MAX_CONVERSATION_ID = 256
BODY_SECONDS = 30
# Longer than the 60 s for which proxies usually keep a connection that they may use again.
IDLE_SECONDS = 75
_STATUS_OF: dict[object, tuple[int, str]] = {
    errors.InputError: (400, "invalid_request"),
    errors.ContextOverflowError: (400, "context_length_exceeded"),
    errors.BudgetError: (429, "insufficient_quota"),
    errors.ModelError: (502, "model_error"),
    BusyError: (429, "rate_limit_exceeded"),
    ClosingError: (503, "shutting_down"),
    None: (502, "turn_failed"),
}


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if other := next((part.type for part in self.content if part.type != "text"), None):
            raise _Refusal(f"only text is understood, not {other}")
        return "\n".join(part.text for part in self.content)


class _Body(msgspec.Struct):
    model: str
    messages: list[_Message]
    stream: bool | None = None
    stream_options: Json | None = None


class _Refusal(Exception):
    """An error response, in OpenAI's format."""

    def __init__(self, message: str, status: int = 400, code: str = "invalid_request") -> None:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if status == 429 else kind
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": code}}
        # OpenAI's clients repeat a failed request unless told not to, at the cost of model calls.
        busy = code in ("rate_limit_exceeded", "shutting_down")
        headers = {"Retry-After": "1"} if busy else {"X-Should-Retry": "false"}
        self.response = _json(self.body, status, headers)

    @classmethod
    def of(cls, outcome: Outcome) -> "_Refusal":
        status, code = _STATUS_OF.get(outcome.fault, (500, "turn_failed"))
        return cls("; ".join(outcome.failures), status, code)


def _json(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    data = msgspec.json.encode(body)
    return web.Response(body=data, status=status, headers=headers, content_type="application/json")


class HttpChannel:
    """An HTTP server that speaks OpenAI's chat completions."""

    def __init__(self, name: str, intake: Intake) -> None:
        self._name = name
        self._intake = intake
        self._retries = Retries(intake)
        self._senders: tuple[object, dict[bytes, str]] = None, {}

    async def run(self, stopping: asyncio.Event) -> None:
        settings = self._intake.project.settings
        channel = settings.channels[self._name]
        app = web.Application(middlewares=[self._errors], client_max_size=MAX_BODY_BYTES)
        app.router.add_get("/health", self._health)
        app.router.add_get("/v1/models", self._models)
        app.router.add_post("/v1/chat/completions", self._complete)
        drain = settings.daemon.drain_seconds + 1
        runner = web.AppRunner(
            app, access_log=None, keepalive_timeout=IDLE_SECONDS, shutdown_timeout=drain
        )
        await runner.setup()
        sweeping = asyncio.create_task(self._retries.sweep())
        try:
            port = DEFAULT_PORT if channel.port is None else channel.port
            await web.TCPSite(runner, channel.host, port, backlog=2048).start()
            log.info("%s: listening on http://%s:%d/v1", self._name, *runner.addresses[0][:2])
            await stopping.wait()
        finally:
            sweeping.cancel()
            await runner.cleanup()

    async def abandon(self) -> None:
        """Nothing outlives its request."""

    @web.middleware
    async def _errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except _Refusal as refusal:
            return refusal.response
        except BusyError as error:
            return _Refusal(str(error), *_STATUS_OF[type(error)]).response
        except KeyReusedError:
            reason = "this Idempotency-Key was first sent with another request"
            return _Refusal(reason, 422, "idempotency_key_reused").response
        except web.HTTPException as error:
            return _Refusal(error.reason, error.status).response
        except errors.RouterError as error:
            log.warning("%s: %s", self._name, error)
            return _Refusal("the project needs mending; see the log", 503, "misconfigured").response

    async def _health(self, request: web.Request) -> web.Response:
        return _json({"status": "ok"})

    async def _models(self, request: web.Request) -> web.Response:
        agents = self._intake.agents_for(self._sender(request))
        models = [{"id": a, "object": "model", "created": 0, "owned_by": "reyn"} for a in agents]
        return _json({"object": "list", "data": models})

    def _sender(self, request: web.Request) -> Sender:
        """Tokens are looked up by their hash, so the time taken says nothing about them."""
        project = self._intake.project
        if self._senders[0] != (source := (project, project.secrets.from_file)):
            tokens = project.settings.channels.get(self._name)
            values = {s: project.secrets.get(v) for s, v in tokens.tokens.items()} if tokens else {}
            holders = Counter(values.values())
            usable = (
                s for s, v in values.items() if holders[v] == 1 and len(v) >= MIN_SECRET_LENGTH
            )
            self._senders = source, {_digest(values[sender]): sender for sender in usable}
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (name := self._senders[1].get(_digest(token.strip()))):
            raise _Refusal("a valid bearer token is needed", 401, "invalid_api_key")
        if not (sender := self._intake.sender(self._name, name)).groups:
            raise _Refusal("no peer group admits this sender", 403, "permission_denied")
        return sender

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        sender = self._sender(request)
        body = await _read_body(request)
        if body.model not in self._intake.agents_for(sender):
            raise _Refusal("no such agent is open to you; see /v1/models", 404, "model_not_found")
        incoming = _incoming(sender, body, request.headers.get("X-Reyn-Conversation"))
        answer_id = f"chatcmpl-{os.urandom(12).hex()}"
        head = {"id": answer_id, "created": int(time.time()), "model": body.model}
        tries = request.headers.get("X-Stainless-Retry-Count", "0")
        key = request.headers.get("Idempotency-Key", "").encode(errors="replace").decode() or None
        posted = Posted(incoming, await request.read(), bool(body.stream), key, tries != "0")
        attempt = self._retries.attempt(posted, request.transport)
        if body.stream:
            with_usage = bool((body.stream_options or {}).get("include_usage"))
            return await self._stream(request, attempt, head, with_usage)
        outcome = await self._answer(request, attempt)
        message = {"role": "assistant", "content": outcome.text}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return _json({**head, "object": "chat.completion", "choices": [choice], **_usage(outcome)})

    async def _answer(self, request: web.Request, attempt: Attempt) -> Outcome:
        """A turn that had an effect is never an HTTP error, which clients would send again."""
        outcome = await attempt.outcome()
        self._retries.finish(attempt, outcome, request.transport)
        if not (outcome.reply or attempt.progress.has_effects):
            raise _Refusal.of(outcome)
        return outcome

    async def _stream(
        self, request: web.Request, attempt: Attempt, head: Json, with_usage: bool
    ) -> web.StreamResponse:
        """The status waits for the first piece, so that an early failure is an HTTP error."""
        pieces = attempt.pieces()
        if (piece := await anext(pieces, None)) is None and not attempt.progress.has_effects:
            await self._answer(request, attempt)
        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
        response = web.StreamResponse(headers=headers)
        head, shown = {**head, "object": "chat.completion.chunk"}, ""

        async def send(payload: object) -> None:
            await response.write(b"data: " + msgspec.json.encode(payload) + b"\n\n")

        async def send_delta(finish_reason: str | None = None, **delta: str) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            await send({**head, "choices": [choice]})

        with suppress(ConnectionError):  # The turn goes on to its end without the client.
            await response.prepare(request)
            await send_delta(role="assistant", content="")
            while piece is not None:
                await send_delta(content=piece)
                shown, piece = shown + piece, await anext(pieces, None)
        outcome = await attempt.outcome()
        self._retries.finish(attempt, outcome, request.transport)
        with suppress(ConnectionError):
            if shown != outcome.reply and not attempt.progress.has_effects:
                await send(_Refusal.of(outcome).body)
                return response
            rest = outcome.text.removeprefix(
                outcome.reply if shown.startswith(outcome.reply) else shown
            )
            if rest := rest if shown == outcome.reply else f"\n\n{rest.lstrip()}":
                await send_delta(content=rest)
            await send_delta("stop")
            if with_usage:
                await send({**head, "choices": [], **_usage(outcome)})
            await response.write(b"data: [DONE]\n\n")
        return response


def _digest(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()


async def _read_body(request: web.Request) -> _Body:
    if (request.content_length or 0) > MAX_BODY_BYTES:
        limit = f"a request holds at most {MAX_BODY_BYTES:,} bytes"
        raise _Refusal(limit, 413, "request_too_large")
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return msgspec.json.decode(await request.read(), type=_Body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _Refusal(str(error)) from None
    except (TimeoutError, ConnectionError):
        raise _Refusal("the body did not arrive", 408) from None


def _incoming(sender: Sender, body: _Body, thread: str | None) -> Incoming:
    """System messages are passed over: the agent's own prompt stands."""
    said = [m for m in body.messages if m.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise _Refusal("the last message must be the user's")
    if thread is None:
        past = [PastMessage("user" if m.role == "user" else "agent", m.text) for m in said[:-1]]
        return Incoming(sender, body.model, "", said[-1].text, past)
    if not (thread.isprintable() and 0 < len(thread) <= MAX_CONVERSATION_ID):
        raise _Refusal(f"X-Reyn-Conversation takes 1 to {MAX_CONVERSATION_ID} characters")
    return Incoming(sender, body.model, thread, said[-1].text)


def _usage(outcome: Outcome) -> Json:
    read, written = outcome.usage.input_tokens, outcome.usage.output_tokens
    counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"usage": counts}
