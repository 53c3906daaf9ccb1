"""OpenAI-compatible endpoints over aiohttp, without litellm's import and per-call cost."""

from collections.abc import AsyncIterator
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from router.errors import ConfigError, ContextOverflowError, ModelError, UnreachableError
from router.models import wire
from router.models.base import Completion, Request, TextSink
from router.models.connections import Connections
from router.secrets import Secrets
from router.settings import ModelSpec
from router.text import Json

OPENAI_URL = "https://api.openai.com/v1"
# Parameters that some endpoints refuse, each with a word that the refusal holds.
_REFUSALS = {
    "max_tokens": "max_completion_tokens",
    "stream_options": "stream_options",
    "chat_template_kwargs": "chat_template",
    "reasoning_effort": "reasoning",
}


class DirectModel:
    """A model at an OpenAI-compatible endpoint."""

    def __init__(self, spec: ModelSpec, secrets: Secrets) -> None:
        base = spec.api_base or secrets.get("OPENAI_BASE_URL") or OPENAI_URL
        try:
            url = URL(base)
        except ValueError as error:
            raise ConfigError(f"api_base is not a URL: {error}") from None
        path = url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = url.with_path(path, keep_query=True)
        self._refused = {"max_tokens"} if base == OPENAI_URL else set()
        self._extras = wire.NO_THINKING if spec.small else {}
        headers = {"Content-Type": "application/json"}
        variable = spec.api_key_env or (None if spec.api_base else "OPENAI_API_KEY")
        self._key_advice = "no key was sent; name its variable with api_key_env"
        if variable:
            if not (key := secrets.get(variable)):
                raise ConfigError(f"{spec.name} needs a key: set {variable}, or put it in .env")
            if not (key.isascii() and key.isprintable()):
                raise ConfigError(f"{variable} holds characters that no key has")
            headers["Authorization"] = f"Bearer {key}"
            self._key_advice = f"the key in {variable} was refused"
        # Resolved once: aiohttp's trust_env would look again on each call, and send ~/.netrc.
        proxies = {} if proxy_bypass(url.host_port_subcomponent or "") else getproxies()
        self._proxy = proxies.get(url.scheme) or proxies.get("all")
        self._connections = Connections(headers)

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        length_key = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        body = wire.request_body(request, stream=bool(on_text), length_key=length_key)
        body = {"model": request.model.removeprefix("openai/"), **body, **self._extras}
        body = {key: value for key, value in body.items() if key not in self._refused}
        try:
            return await self._post(body, on_text)
        except ModelError as error:
            named = {key for key, word in _REFUSALS.items() if key in body and word in str(error)}
            suspects = set() if isinstance(error, ContextOverflowError) else self._extras.keys()
            if not (named or suspects & body.keys()) or error.status not in (400, 422):
                raise
        if named:
            self._refused |= named
            return await self.complete(request, on_text)
        # A refusal that names nothing is laid to the extras only if the call passes without them.
        completion = await self._post({k: v for k, v in body.items() if k not in suspects}, on_text)
        self._refused.update(suspects)
        return completion

    async def _post(self, body: Json, on_text: TextSink | None) -> Completion:
        data, collector = msgspec.json.encode(body), wire.Collector(on_text)
        client = self._connections.client
        post = client.post(self._url, data=data, proxy=self._proxy, allow_redirects=False)
        try:
            async with post as response:
                if response.status == 200 and response.content_type == "text/event-stream":
                    await read_stream(response, collector)
                else:
                    collector.add(await self._read_whole(response))
        except aiohttp.ClientError as error:
            detail = f"the connection to {self._url.origin()} failed: {error}"
            if isinstance(error, aiohttp.ClientConnectorError):
                raise UnreachableError(detail) from None
            raise wire.failure(None, detail) from None
        return collector.completion()

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def _read_whole(self, response: aiohttp.ClientResponse) -> object:
        payload = _decode(b"".join([block async for block in _blocks(response)]))
        if response.status == 200:
            return payload
        detail, wait = wire.error_text(payload), response.headers.get("Retry-After")
        raise wire.failure(response.status, detail, retry_after=wait, key_advice=self._key_advice)


async def _blocks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    while block := await response.content.readany():
        if response.content.total_bytes > wire.MAX_RESPONSE_BYTES:
            raise wire.failure(response.status, f"more than {wire.MAX_RESPONSE_BYTES:,} bytes")
        yield block


async def read_stream(response: aiohttp.ClientResponse, collector: wire.Collector) -> None:
    pending = b""
    async for block in _blocks(response):
        *lines, pending = (pending + block).split(b"\n")
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            if data == b"[DONE]":
                return
            if data:
                collector.add(_decode(data))
    if not collector.finish_reason:
        raise wire.failure(None, "the stream ended before the answer did")


def _decode(data: bytes) -> object:
    """JSON, or else the text itself for an error message to quote."""
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return data.decode(errors="replace")
