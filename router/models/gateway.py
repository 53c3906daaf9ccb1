"""The one layer in front of every model: adapters, retries, the deadline and redaction."""

import asyncio
import random
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from router.config import EMBEDDED_PREFIX, ModelSpec
from router.errors import ContextOverflowError, ModelError
from router.messages import Completion, Message, Model, Request, TextSink
from router.secrets import Secrets

FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 8.0
MAX_ERROR_CHARACTERS = 600
# One unexplained refusal may be chance; after this many in a row, schemas are no longer sent.
MAX_SCHEMA_REFUSALS = 2

_NAMES_SCHEMA = re.compile(r"response_format|json_schema|schema in format|required for format")
# These fault one request's schema or output, and say nothing of the next.
_PASSING_REFUSAL = re.compile(r"enum values|failed_generation|tool_use_failed")
# OpenAI serves these through its Responses API alone.
_NEEDS_ANOTHER_API = re.compile(r"responses/|-pro\b|codex|deep-research|daybreak|-healthcare")


Ask = Callable[[Request, TextSink | None], Awaitable[Completion]]
StandIn = Callable[[ModelSpec, Ask, Request, TextSink | None], Awaitable[Completion]]
"""Answers in place of the live model, which it is given a way to ask."""
Count = Callable[[ModelSpec, Model, Request, TextSink | None], Awaitable[Completion]]
"""Makes a live call, to record and cap what it spends."""


class Gateway:
    def __init__(
        self,
        root: Path,
        secrets: Secrets,
        max_retries: int,
        count: Count,
        stand_in: StandIn | None = None,
    ) -> None:
        self._count = count
        self._root = root
        self._secrets = secrets
        self._max_retries = max_retries
        self._stand_in = stand_in
        self._adapters: dict[ModelSpec, Model] = {}
        self._opening: defaultdict[ModelSpec, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._schema_refusals: Counter[ModelSpec] = Counter()
        self._closers = AsyncExitStack()

    async def complete(
        self, spec: ModelSpec, request: Request, on_text: TextSink | None = None
    ) -> Completion:
        ask: Ask = partial(self._ask_live, spec)
        if self._stand_in:
            ask = partial(self._stand_in, spec, ask)
        else:
            await self.open(spec)
        redact = self._secrets.redact
        request = self.redacted(request)
        try:
            async with asyncio.timeout(spec.timeout) as deadline:
                completion = await self._with_retries(ask, spec, request, on_text, deadline)
            return replace(completion, text=redact(completion.text))
        except TimeoutError:
            raise ModelError(
                f"{spec.name} gave no whole answer in {spec.timeout:g} s (limits.llm.timeout)"
            ) from None
        except ModelError as error:
            status = f" (HTTP {error.status})" if error.status and not spec.embedded else ""
            detail = " ".join(redact(str(error)).split())[:MAX_ERROR_CHARACTERS]
            failure = type(error)(f"{spec.name} failed{status}: {detail}", status=error.status)
        # Raised out here so that the original, which may hold a key, is not its context.
        raise failure

    def redacted(self, request: Request) -> Request:
        redact = self._secrets.redact
        messages = tuple(Message(m.role, redact(m.content)) for m in request.messages)
        return replace(request, messages=messages)

    async def open(self, spec: ModelSpec) -> Model:
        """The adapter for `spec`. Opening one can take long, so it is outside any deadline."""
        if spec not in self._adapters:
            async with self._opening[spec]:
                if spec not in self._adapters:
                    self._adapters[spec] = await self._new_adapter(spec)
        return self._adapters[spec]

    async def aclose(self) -> None:
        """Close the adapters. A later call opens them again, in whatever loop it runs."""
        self._adapters.clear()
        self._opening.clear()
        await self._closers.aclose()

    async def _ask_live(
        self, spec: ModelSpec, request: Request, on_text: TextSink | None
    ) -> Completion:
        return await self._count(spec, await self.open(spec), request, on_text)

    async def _new_adapter(self, spec: ModelSpec) -> Model:
        if spec.embedded:
            from router.models.weights import quantised_folder

            folder = await quantised_folder(spec.name.removeprefix(EMBEDDED_PREFIX), self._root)
            # Only now, since the line above explains a missing extra.
            from router.models.embedded import EmbeddedModel

            return EmbeddedModel(folder)
        if is_direct(spec):
            from router.models.direct import DirectModel

            direct = DirectModel(spec, self._secrets)
            self._closers.push_async_callback(direct.aclose)
            return direct
        from router.models.via_litellm import LiteLLMModel

        routed = await asyncio.to_thread(LiteLLMModel, spec, self._secrets)
        self._closers.push_async_callback(routed.aclose)
        return routed

    async def _with_retries(
        self,
        ask: Ask,
        spec: ModelSpec,
        request: Request,
        on_text: TextSink | None,
        deadline: asyncio.Timeout,
    ) -> Completion:
        started = False

        def relay(text: str) -> None:
            nonlocal started
            started = True
            if on_text:
                on_text(text)

        plain = replace(request, schema=None)
        attempt = plain if self._schema_refusals[spec] >= MAX_SCHEMA_REFUSALS else request
        retries = refusals = 0
        while True:
            try:
                completion = await ask(attempt, relay if on_text else None)
            except ModelError as error:
                if started:
                    raise
                if attempt.schema and not spec.embedded and _may_reject_schema(error):
                    attempt = plain
                    if not _PASSING_REFUSAL.search(str(error)):
                        refusals = MAX_SCHEMA_REFUSALS if _NAMES_SCHEMA.search(str(error)) else 1
                    continue
                wait = _wait_before_retry(error, retries, deadline)
                # llama.cpp says this until its model is read, which outlasts a few retries.
                loading = error.status == 503 and "Loading model" in str(error)
                if wait is None or (retries >= self._max_retries and not loading):
                    raise
                retries += 1
                await asyncio.sleep(wait)
            else:
                earlier = 0 if attempt.schema else self._schema_refusals[spec]
                self._schema_refusals[spec] = earlier + refusals
                return completion


def is_direct(spec: ModelSpec) -> bool:
    """Whether a model that is not embedded needs no litellm."""
    at_openai = spec.name.startswith("openai/") and not _NEEDS_ANOTHER_API.search(spec.name)
    return bool(spec.api_base) or at_openai


def _may_reject_schema(error: ModelError) -> bool:
    """Endpoints word this in every way, so any bad request is tried once without the schema."""
    if isinstance(error, ContextOverflowError):
        return False
    named = _NAMES_SCHEMA.search(str(error))
    return error.status in (400, 422) or (error.status in (404, 500, 501) and bool(named))


def _wait_before_retry(error: ModelError, retries: int, deadline: asyncio.Timeout) -> float | None:
    """None if another try cannot help, or could not start before the deadline."""
    transient = error.status is None or error.status in (408, 409, 429) or error.status >= 500
    if (
        not transient
        or isinstance(error, ContextOverflowError)
        or "insufficient_quota" in str(error)
    ):
        return None
    wait = error.retry_after
    if wait is None:
        backoff = min(FIRST_BACKOFF_SECONDS * 2**retries, MAX_BACKOFF_SECONDS)
        wait = backoff * random.uniform(0.75, 1.25)
    return wait if asyncio.get_running_loop().time() + wait < (deadline.when() or 0) else None
