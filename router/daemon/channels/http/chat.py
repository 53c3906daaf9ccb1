"""`POST /v1/chat/completions`: a turn, streamed or not."""

import os
import time
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from router.access.people import checked_id
from router.access.sender import Sender
from router.daemon.channels.http.wire import Refusal, json_response, read_body
from router.daemon.intake import Incoming, Intake
from router.daemon.outcome import Outcome
from router.daemon.retries import Attempt, Posted, Retries
from router.errors import InputError
from router.journal.history import PastMessage
from router.text import Json

MAX_CONVERSATION_ID = 256
USER_HEADER = "X-OpenWebUI-User-Id"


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
            raise Refusal(f"only text is understood, not {other}")
        return "\n".join(part.text for part in self.content)


class _Body(msgspec.Struct):
    model: str
    messages: list[_Message]
    stream: bool | None = None
    stream_options: Json | None = None
    user: Any = None


class Completions:
    """The chat completions of one channel."""

    def __init__(self, intake: Intake, retries: Retries) -> None:
        self._intake = intake
        self._retries = retries

    async def complete(self, request: web.Request, sender: Sender) -> web.StreamResponse:
        body = await read_body(request, _Body)
        # Open WebUI sets the header itself, and passes on a body that its user may have written.
        sender = self._speaker(sender, request.headers.get(USER_HEADER, body.user))
        if body.model not in self._intake.agents_for(sender):
            raise Refusal("no such agent is open to you; see /v1/models", 404, "model_not_found")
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
        completion = {**head, "object": "chat.completion", "choices": [choice]}
        return json_response(completion | _usage(outcome) | _about(outcome))

    def _speaker(self, sender: Sender, user: object) -> Sender:
        """The end user whom a trusted backend names. From anybody else, a name changes nothing."""
        if user is None or not sender.names_users:
            return sender
        try:
            return self._intake.sender(f"{sender.channel}/{sender.id}", checked_id(user, "user"))
        except InputError as error:
            raise Refusal(str(error)) from None

    async def _answer(self, request: web.Request, attempt: Attempt) -> Outcome:
        """A turn that waits or had an effect is never an HTTP error, which clients would repeat."""
        outcome = await attempt.outcome()
        self._retries.finish(attempt, outcome, request.transport)
        if not (outcome.reply or outcome.pending or attempt.progress.has_effects):
            raise Refusal.of(outcome)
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

        async def send_delta(**delta: str) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": None}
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
            if shown != outcome.reply and not (outcome.pending or attempt.progress.has_effects):
                await send(Refusal.of(outcome).body)
                return response
            rest = outcome.text.removeprefix(
                outcome.reply if shown.startswith(outcome.reply) else shown
            )
            if rest := rest if shown == outcome.reply else f"\n\n{rest.lstrip()}":
                await send_delta(content=rest)
            stop = {"index": 0, "delta": {}, "finish_reason": "stop"}
            await send({**head, "choices": [stop], **_about(outcome)})
            if with_usage:
                await send({**head, "choices": [], **_usage(outcome)})
            await response.write(b"data: [DONE]\n\n")
        return response


def _incoming(sender: Sender, body: _Body, thread: str | None) -> Incoming:
    """System messages are passed over: the agent's own prompt stands."""
    said = [m for m in body.messages if m.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise Refusal("the last message must be the user's")
    if thread is None:
        past = [PastMessage("user" if m.role == "user" else "agent", m.text) for m in said[:-1]]
        return Incoming(sender, body.model, "", said[-1].text, past)
    if not (thread.isprintable() and thread.strip() and len(thread) <= MAX_CONVERSATION_ID):
        raise Refusal(f"X-Reyn-Conversation takes 1 to {MAX_CONVERSATION_ID} characters")
    return Incoming(sender, body.model, thread, said[-1].text)


def _usage(outcome: Outcome) -> Json:
    read, written = outcome.usage.input_tokens, outcome.usage.output_tokens
    counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"usage": counts}


def _about(outcome: Outcome) -> Json:
    """What a backend may want to know beyond OpenAI's fields."""
    about = {"route": outcome.route, "chain_id": outcome.chain_id}
    return {"reyn": about | ({"pending": outcome.pending} if outcome.pending else {})}
