"""The chat-completions format, which the direct adapter, litellm and the embedded model share."""

import math
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from router.errors import ContextOverflowError, ModelError
from router.models.base import Completion, Request, TextSink
from router.text import Json

MAX_RESPONSE_BYTES = 20_000_000
# llama.cpp and vLLM take the first of these, and Ollama the second.
NO_THINKING: Json = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}

_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size)|(prompt|input) is too long|too many (input )?tokens"
    r"|sequence length is greater|maximum (number of tokens|(prompt|model) length)",
    re.IGNORECASE,
)
# Other providers' words for OpenAI's finish reasons.
_FINISHES = {"eos": "stop", "model_length": "length"}
_BROKEN_OFF = ("error", "aborted", "insufficient_system_resource")


def request_body(request: Request, *, stream: bool, length_key: str = "max_tokens") -> Json:
    body: Json = {"messages": [{"role": m.role, "content": m.content} for m in request.messages]}
    if request.schema:
        schema = {"name": "decision", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.max_tokens:
        body[length_key] = request.max_tokens
    if stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    return body


class Collector:
    """A completion being built from a whole response or a stream. Reasoning is left out."""

    def __init__(self, on_text: TextSink | None = None) -> None:
        self.finish_reason: str | None = None
        self._on_text = on_text
        self._pieces: list[str] = []
        self._usage: Json = {}

    def add(self, payload: Any) -> None:
        try:
            if error := payload.get("error"):
                raise failure(_status_of(error), error_text(payload))
            self._usage = dict(payload.get("usage") or self._usage)
            choice = (payload.get("choices") or [{}])[0]
            part = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
            text = part.get("content") or ""
            if not isinstance(text, str):
                text = "".join(block["text"] for block in text if block.get("type") == "text")
        except (AttributeError, LookupError, TypeError, ValueError):
            raise failure(None, f"not a chat completion: {str(payload)[:200]}") from None
        if part.get("refusal"):
            self.finish_reason = "content_filter"
        self.finish_reason = self.finish_reason or choice.get("finish_reason")
        # litellm turns a reason that it does not know into `stop`, and keeps the original here.
        native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
        if (reason := native or self.finish_reason) in _BROKEN_OFF:
            raise failure(None, f"the answer broke off: {choice.get('error', reason)}")
        if text:
            self._pieces.append(text)
            if self._on_text:
                self._on_text(text)

    def completion(self) -> Completion:
        counts = (self._usage.get(f"{key}_tokens") for key in ("prompt", "completion", "total"))
        given, written, total = map(_count, counts)
        reason = self.finish_reason or "stop"
        # Some providers bill reasoning as output, but count it in the total alone.
        written = max(written, total - given)
        return Completion("".join(self._pieces), _FINISHES.get(reason, reason), given, written)


def _count(value: Any) -> int:
    """Some servers send a count as text or as a float. What is no count is 0, and is estimated."""
    try:
        return max(math.ceil(float(value)), 0)
    except (TypeError, ValueError, OverflowError):
        return 0


def _status_of(error: object) -> int | None:
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else None


def error_text(payload: Any) -> str:
    """The message in a provider's error body, however deep, and the code that names its cause."""
    code = None
    while isinstance(payload, dict) and (inner := payload.get("error") or payload.get("message")):
        code, payload = payload.get("code"), inner
    return f"{payload} ({code})" if code and isinstance(code, str) else str(payload)


def failure(
    status: int | None, detail: str, *, retry_after: str | None = None, key_advice: str = ""
) -> ModelError:
    """The error for a failed call. `key_advice` is given when the key was refused."""
    # A request larger than a whole minute's allowance of tokens never passes by waiting.
    too_large = status == 413 or (status == 429 and "Request too large" in detail)
    if too_large or (status in (None, 400, 422) and _OVERFLOW.search(detail)):
        return ContextOverflowError(detail, status=status)
    if status in (401, 403) and key_advice:
        detail = f"{key_advice}. The provider said: {detail}"
    return ModelError(detail, status=status, retry_after=_seconds(retry_after))


def _seconds(retry_after: str | None) -> float | None:
    """Retry-After holds a number of seconds or an HTTP date."""
    if not retry_after:
        return None
    try:
        return max(0.0, float(retry_after))
    except ValueError:
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
