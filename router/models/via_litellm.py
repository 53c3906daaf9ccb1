"""Every other provider, through litellm."""

import os
import re
import warnings
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from router.errors import ConfigError, ContextOverflowError, ModelError
from router.models import wire
from router.models.base import Completion, Request, TextSink
from router.secrets import Secrets
from router.settings import ModelSpec
from router.text import Json


def import_litellm() -> Any:
    """Takes seconds. Without these variables it fetches files, and loads any .env it finds."""
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # Its types make pydantic warn in the middle of a streamed reply.
    warnings.filterwarnings("ignore", message="Items? .* on TypedDict class")
    import litellm

    litellm.suppress_debug_info = True
    # Its counter may download a tokenizer, and missing counts are estimated here anyway.
    litellm.disable_token_counter = True
    return litellm


class LiteLLMModel:
    """A model behind litellm, which keeps its connections until the process ends."""

    def __init__(self, spec: ModelSpec, secrets: Secrets) -> None:
        self._spec = spec
        self._variable = spec.api_key_env or f"{spec.name.partition('/')[0].upper()}_API_KEY"
        self._key = secrets.get(self._variable) or None
        if spec.api_key_env and not self._key:
            raise ConfigError(f"{spec.name} needs a key: set {self._variable}, or put it in .env")
        # Regions, projects and less usual keys reach a provider through the environment alone.
        secrets.export(n for n in secrets.from_file if not (self._key and n.endswith("_API_KEY")))
        self._litellm = import_litellm()

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        collector = wire.Collector(on_text)
        async with aclosing(self._payloads(request, stream=bool(on_text))) as payloads:
            async for payload in payloads:
                collector.add(payload)
        return collector.completion()

    async def _payloads(self, request: Request, *, stream: bool) -> AsyncGenerator[Json, None]:
        provider = request.model.partition("/")[0]
        # Reasoning models refuse `max_tokens`, and a deployment's name need not show one.
        length_key = "max_completion_tokens" if provider == "azure" else "max_tokens"
        body = wire.request_body(request, stream=stream, length_key=length_key)
        if provider in ("ollama", "ollama_chat"):
            # Otherwise Ollama cuts a long prompt from the front, where the rules are.
            body["extra_body"] = {"truncate": False}
            if self._spec.small:  # Ollama's usual penalty on repeats spoils copied text.
                body |= {"reasoning_effort": "none", "repeat_penalty": 1.0}
        elif provider == "hosted_vllm" and self._spec.small:
            body["extra_body"] = {"chat_template_kwargs": wire.NO_THINKING["chat_template_kwargs"]}
        body |= {"api_key": self._key, "max_retries": 0, "timeout": self._spec.timeout}
        try:
            response = await self._litellm.acompletion(model=request.model, **body)
            if stream:
                async with aclosing(response):  # A server writes on until its stream is closed.
                    async for chunk in response:
                        yield chunk.model_dump(warnings=False)
            else:
                yield response.model_dump(warnings=False)
        except self._litellm.ContextWindowExceededError as error:
            raise ContextOverflowError(str(error), status=400) from None
        except Exception as error:  # Not all of a provider's faults come as litellm's own errors.
            raise self._translate(error) from None

    def _translate(self, error: Exception) -> ModelError:
        detail = re.sub(r"^(litellm\.\w+: )+", "", str(error)).split("\nTraceback")[0]
        missing = self._litellm.validate_environment(self._spec.name)["missing_keys"]
        # Some providers report a key that was never set as a server error.
        if missing and not self._key and re.search(r"api[ _]?key|credentials", detail, re.I):
            return ModelError(f"set {' and '.join(missing)}, or put it in .env", status=401)
        headers = getattr(error, "litellm_response_headers", None) or {}
        status, wait = getattr(error, "status_code", None), headers.get("retry-after")
        advice = f"the key in {self._variable} was refused" if self._key else ""
        return wire.failure(status, detail, retry_after=wait, key_advice=advice)
