"""The wrappers that stand around every model: a deadline, redaction, and two kinds of retry."""

import asyncio
import re
from random import uniform

import tenacity
from msgspec import Struct
from msgspec.structs import replace

from router.errors import ContextOverflowError, ModelError
from router.models.base import Completion, Message, Request, TextSink, WrapperModel
from router.secrets import Secrets

FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 8.0
MAX_ERROR_CHARACTERS = 600
# One unexplained refusal may be chance; after this many in a row, schemas are no longer sent.
MAX_SCHEMA_REFUSALS = 2

_NAMES_SCHEMA = re.compile(r"response_format|json_schema|schema in format|required for format")
# These fault one request's schema or output, and say nothing of the next.
_PASSING_REFUSAL = re.compile(r"enum values|failed_generation|tool_use_failed")


class DeadlineModel(WrapperModel):
    """A model that gives up on a call, retries included, after `limits.llm.timeout`."""

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        try:
            async with asyncio.timeout(self.spec.timeout):
                return await self.wrapped.complete(request, on_text)
        except TimeoutError:
            late = f"gave no whole answer in {self.spec.timeout:g} s (limits.llm.timeout)"
            raise ModelError(f"{self.spec.name} {late}") from None


class RedactingModel(WrapperModel):
    """A model that keeps secrets out of its requests, its answers and its errors."""

    secrets: Secrets

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        try:
            completion = await self.wrapped.complete(redacted(request, self.secrets), on_text)
            return replace(completion, text=self.secrets.redact(completion.text))
        except ModelError as error:
            over_http = error.status and not self.spec.runs_locally
            status = f" (HTTP {error.status})" if over_http else ""
            detail = " ".join(self.secrets.redact(str(error)).split())[:MAX_ERROR_CHARACTERS]
            failure = type(error)(f"{self.spec.name} failed{status}: {detail}", status=error.status)
        # Raised out here so that the original, which may hold a key, is not its context.
        raise failure


class SchemaFallbackModel(WrapperModel):
    """A model that asks again without the schema if the endpoint refuses it, and remembers that."""

    refusals: int = 0

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        stream, refusals = Stream(on_text), 0
        if request.schema and self.refusals < MAX_SCHEMA_REFUSALS:
            try:
                completion = await self.wrapped.complete(request, stream.sink)
                self.refusals = 0
                return completion
            except ModelError as error:
                if stream.started or self.spec.enforces_schema or not _may_refuse_schema(error):
                    raise
                if not _PASSING_REFUSAL.search(str(error)):
                    refusals = MAX_SCHEMA_REFUSALS if _NAMES_SCHEMA.search(str(error)) else 1
        completion = await self.wrapped.complete(replace(request, schema=None), on_text)
        self.refusals += refusals
        return completion


class RetryingModel(WrapperModel):
    """A model that tries again after a passing fault, unless part of an answer has been shown."""

    max_retries: int

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        stream = Stream(on_text)
        try:  # tenacity would add a tenth to a turn, so it takes over only after a failure.
            return await self.wrapped.complete(request, stream.sink)
        except ModelError as error:
            first_failure = [error]

        async def attempt() -> Completion:
            if first_failure:
                raise first_failure.pop()
            return await self.wrapped.complete(request, stream.sink)

        retry = tenacity.retry_if_exception(lambda e: not stream.started and _may_pass(e, request))
        retrying = tenacity.AsyncRetrying(retry=retry, wait=_wait, stop=self._stop, reraise=True)
        return await retrying(attempt)

    def _stop(self, state: tenacity.RetryCallState) -> bool:
        error = _error_of(state)
        # llama.cpp says this until its model is read, which outlasts a few retries.
        loading = error.status == 503 and "Loading model" in str(error)
        too_late = tenacity.stop_before_delay(self.spec.timeout)(state)
        return too_late or (state.attempt_number > self.max_retries and not loading)


class Stream(Struct):
    """Passes an answer's pieces on, and notes whether there were any."""

    on_text: TextSink | None
    started: bool = False

    @property
    def sink(self) -> TextSink | None:
        return self._relay if self.on_text else None

    def _relay(self, text: str) -> None:
        self.started = True
        if self.on_text:
            self.on_text(text)


def redacted(request: Request, secrets: Secrets) -> Request:
    messages = tuple(Message(m.role, secrets.redact(m.content)) for m in request.messages)
    return replace(request, messages=messages)


def _may_refuse_schema(error: ModelError) -> bool:
    """Endpoints word this in every way, so any bad request is tried once without the schema."""
    if isinstance(error, ContextOverflowError):
        return False
    named = _NAMES_SCHEMA.search(str(error))
    return error.status in (400, 422) or (error.status in (404, 500, 501) and bool(named))


def _may_pass(error: BaseException, request: Request) -> bool:
    if not isinstance(error, ModelError) or isinstance(error, ContextOverflowError):
        return False
    if "insufficient_quota" in str(error) or (request.schema and _may_refuse_schema(error)):
        return False
    return error.status is None or error.status in (408, 409, 429) or error.status >= 500


def _error_of(state: tenacity.RetryCallState) -> ModelError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, ModelError)
    return error


def _wait(state: tenacity.RetryCallState) -> float:
    if (asked := _error_of(state).retry_after) is not None:
        return asked
    backoff = tenacity.wait_exponential(FIRST_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS)
    return backoff(state) * uniform(0.75, 1.25)
