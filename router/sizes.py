"""Tells a small model on a local server from its name and address alone."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

# Models that are sold as 4B have up to this many parameters.
MOST_SMALL_PARAMETERS = 4.5e9
OLLAMA_PREFIXES = ("ollama/", "ollama_chat/")

# 3b, 1.7B, e4b or 135m; but not the 3b of 8x3b or a3b, nor the 1m of a context's length.
_SIZE = re.compile(r"(?<![a-z\d])(?<!\d\.)e?(\d+(?:\.\d+)?b|\d{2,}m)(?![a-z\d])")
_PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")


def parameters_in_name(name: str) -> float | None:
    sizes = _SIZE.findall(name.lower())
    return max((float(s[:-1]) * (1e9 if s[-1] == "b" else 1e6) for s in sizes), default=None)


def is_small(parameters: float | None) -> bool:
    return parameters is not None and 0 < parameters <= MOST_SMALL_PARAMETERS


def is_served_locally(name: str, api_base: str | None) -> bool:
    """Whether a model is at Ollama, on this machine or on a private network, without DNS."""
    if not api_base:
        return name.startswith(OLLAMA_PREFIXES)
    try:
        host = urlsplit(api_base).hostname or ""
    except ValueError:
        return False
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)
