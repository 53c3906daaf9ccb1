"""Asks a local server how large its model is. No turn does, since a replay has no server."""

import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from router import sizes
from router.secrets import Secrets
from router.settings import ModelSpec
from router.text import Json

OLLAMA_URL = "http://localhost:11434"
TIMEOUT_SECONDS = 1.5


def is_small_unawares(spec: ModelSpec, secrets: Secrets) -> bool:
    """Whether a model's name gives no size, and its server says that it is small."""
    if spec.small or spec.runs_locally or sizes.parameters_in_name(spec.name):
        return False
    if not sizes.is_served_locally(spec.name, spec.api_base):
        return False
    key = secrets.get(spec.api_key_env) if spec.api_key_env else ""
    # Any server may be down, or answer in another shape.
    with suppress(OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError):
        if spec.api_base:
            name = spec.name.removeprefix("openai/")
            return sizes.is_small(_at_endpoint(spec.api_base, name, key))
        base = secrets.get("OLLAMA_API_BASE") or OLLAMA_URL
        return sizes.is_small(_at_ollama(base, spec.name.partition("/")[2], key))
    return False


def _at_endpoint(api_base: str, name: str, key: str) -> float | None:
    base = api_base.rstrip("/").removesuffix("/chat/completions")
    listed = _ask(f"{base}/models", key)["data"]
    for model in listed:
        # llama.cpp answers to any name with the one model that it has.
        if "meta" in model and (model["id"] == name or len(listed) == 1):
            return float(model["meta"]["n_params"])
    return _at_ollama(base, name, key)


def _at_ollama(base: str, name: str, key: str) -> float:
    shown = _ask(f"{base.rstrip('/').removesuffix('/v1')}/api/show", key, {"model": name})
    return float(shown["model_info"]["general.parameter_count"])


def _ask(address: str, key: str, body: Json | None = None) -> Any:
    """With http.client, which takes no proxy and follows no redirect."""
    url = urlsplit(address)
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    with closing(connect(url.hostname or "", url.port, timeout=TIMEOUT_SECONDS)) as connection:
        method, data = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, url.path, data, headers)
        return json.load(connection.getresponse())
