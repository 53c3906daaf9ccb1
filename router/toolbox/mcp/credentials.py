"""Finds the keys and passwords in a server's configuration, and has them redacted."""

import os
import re
from itertools import pairwise
from urllib.parse import unquote

from router.secrets import Secrets

# These apply to a name in snake case: GITHUB_TOKEN, --api-key and apiKey are secret, and
# TOKEN_FILE, MAX_TOKENS and PWD are not.
_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|passphrase|_pwd)(_|$)"
    r"|(^|_)(pass|pat|auth|authorization|bearer|cookie|credentials?|sig|signature)(_\d+)?$"
)
_ABOUT_A_SECRET = re.compile(r"_(file|path|dir|url|uri|endpoint|id|name|type|mode|header|prefix)$")
_PLAIN_HEADER = re.compile(r"accept(-.*)?|content-.*|user-agent|origin|host|.*-version", re.I)

_SCHEME_AND_TOKEN = re.compile(r"\b(?:Bearer|Basic|Token) +([\w.~+/=-]+)", re.IGNORECASE)
# The value is only looked at, since it may hold further pairs, as in `--url=https://…?key=…`.
_PAIR = re.compile(r"""(?<![\w-])([\w-]+)["']?(?:=|: ?)["']?(?=([^\s"'&;,]+))""")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^\s/]+)@")
_HTTP_URL = re.compile(r"""https?://[^\s"']+""")
# Some services put a key in a URL's path, or before its `@`.
_RANDOM_PART = re.compile(r"(?<=/)(?=[\w=-]*\d)(?=[\w=-]*[A-Za-z])[\w=-]{24,}(?=[/?@]|$)")


def hide_in_command(
    server: str, args: tuple[str, ...], env: dict[str, str], secrets: Secrets
) -> None:
    for name, value in env.items():
        hide_named(name, value, secrets)
        hide_within(server, value, secrets)
    for flag, value in pairwise(args):
        if re.fullmatch(r"-[\w-]+", flag) and not value.startswith("--"):
            hide_named(flag.lstrip("-"), value, secrets)
    for argument in args:
        hide_within(server, argument, secrets)


def hide_in_request(server: str, url: str, headers: dict[str, str], secrets: Secrets) -> None:
    hide_within(server, url, secrets)
    for name, value in headers.items():
        if not _PLAIN_HEADER.fullmatch(name):
            secrets.hide(name, value)
            hide_within(server, value, secrets)


def hide_named(name: str, value: str, secrets: Secrets) -> None:
    """Hide a value if its name is that of a secret, unless it is the path of a file of them."""
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    is_secret = _SECRET_NAME.search(snake_case) and not _ABOUT_A_SECRET.search(snake_case)
    if is_secret and not ("/" in value and os.path.exists(os.path.expanduser(value))):
        secrets.hide(name, value)


def hide_within(server: str, text: str, secrets: Secrets) -> None:
    """Hide the secrets that are part of a text, such as a URL, a header or some JSON."""
    for token in _SCHEME_AND_TOKEN.findall(text):
        secrets.hide(server, token, even_a_word=f"Bearer {token}" in text)
    for name, value in _PAIR.findall(text):
        hide_named(name.lstrip("-"), value, secrets)
        hide_named(name.lstrip("-"), unquote(value), secrets)
    for password in _URL_PASSWORD.findall(text):
        secrets.hide(server, password)
        secrets.hide(server, unquote(password))
    for url in _HTTP_URL.findall(text):
        for part in _RANDOM_PART.findall(url):
            secrets.hide(server, part)
