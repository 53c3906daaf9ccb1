"""`.mcp.json`, as the various MCP clients write it."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from router.errors import ConfigError
from router.secrets import Secrets
from router.storage import documents
from router.text import Json
from router.toolbox.mcp import credentials

_HTTP_TYPES = ("http", "streamablehttp")
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_STRING = r'(?P<string>"(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")

_Scalar = str | int | float | bool


class ServerConfig(Struct, frozen=True):
    """One server, with its variables filled in. It has a `command`, a `url` or a `problem`.

    A `problem` says why the server cannot be used. It is reported only when the server is needed.
    """

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    read_only_tools: tuple[str, ...] = ()
    timeout_seconds: float | None = None
    problem: str = ""

    def __repr__(self) -> str:
        return "ServerConfig(…)"  # Any of its fields may hold a secret.


class _Entry(Struct, rename="camel"):
    """A server as it is written. Other clients' keys are passed over."""

    type: str = ""
    command: str = ""
    args: tuple[_Scalar, ...] = ()
    env: dict[str, _Scalar | None] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, _Scalar | None] = {}
    disabled: bool = False
    read_only_tools: tuple[str, ...] = ()
    timeout_seconds: Annotated[float, Meta(gt=0)] | None = None


class _Variables:
    """Fills in `${NAME}` and `${NAME:-default}`, and notes what it could not fill in."""

    def __init__(self, root: Path, secrets: Secrets) -> None:
        self._secrets = secrets
        self._editors_own = {
            "workspaceFolder": str(root),
            "CLAUDE_PROJECT_DIR": str(root),
            "userHome": os.path.expanduser("~"),
        }
        self.problem = ""

    def fill(self, value: _Scalar) -> str:
        if not isinstance(value, str):
            return json.dumps(value)
        if "${input:" in value:
            self.problem = "nobody can be asked for ${input:…}; write ${NAME}, and set NAME in .env"
        return _VARIABLE.sub(self._value, value)

    def fill_all(self, values: dict[str, _Scalar | None]) -> dict[str, str]:
        return {name: self.fill(value) for name, value in values.items() if value is not None}

    def _value(self, match: re.Match[str]) -> str:
        name, default = match["name"], match["default"]
        value = self._editors_own.get(name) or self._secrets.get(name) or default
        if value is None:
            self.problem = f"the variable {name} is not set, in the environment or in .env"
            return ""
        credentials.hide_named(name, value, self._secrets)
        return value


def load_servers(file: Path, secrets: Secrets) -> dict[str, ServerConfig]:
    """The servers of a file, by name. `secrets` hides their keys and passwords from now on."""
    document = _parse(documents.read(file), file)
    entries = document.get("mcpServers", document.get("servers")) or {}
    has_strays = not entries and any(
        isinstance(value, dict) and {"command", "url"} & value.keys() for value in document.values()
    )
    if has_strays or not isinstance(entries, dict):
        raise ConfigError(f"{file}: `mcpServers` must be an object, with a key for each server")
    return {name: _server(name, entry, file, secrets) for name, entry in entries.items()}


def _parse(text: str, file: Path) -> Json:
    """JSON, with the comments and trailing commas that editors allow."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found["string"] or "\n" * found[0].count("\n"), text)
    try:
        document = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise ConfigError(f"{file}, line {error.lineno}: not valid JSON: {error.msg}") from None
    if not isinstance(document, dict):
        raise ConfigError(f"{file}: must be an object with the key `mcpServers`")
    return document


def _server(name: str, written: Any, file: Path, secrets: Secrets) -> ServerConfig:
    if not isinstance(written, dict):
        return ServerConfig(problem=f"{file.name}: it must be an object with `command` or `url`")
    try:
        given = {key: value for key, value in written.items() if value is not None}
        entry = documents.convert(given, _Entry, file.name)
    except ConfigError as error:
        credentials.hide_within(name, json.dumps(written, ensure_ascii=False), secrets)
        return ServerConfig(problem=str(error))

    variables = _Variables(file.parent, secrets)
    command, *args = map(variables.fill, (*_command_line(entry, file.parent), *entry.args))
    config = ServerConfig(
        command=os.path.expanduser(command),
        args=tuple(args),
        env=variables.fill_all(entry.env),
        cwd=os.path.expanduser(variables.fill(entry.cwd)),
        url=variables.fill(entry.url).strip(),
        headers={key: value.strip() for key, value in variables.fill_all(entry.headers).items()},
        read_only_tools=entry.read_only_tools,
        timeout_seconds=entry.timeout_seconds,
    )
    credentials.hide_in_command(name, config.args, config.env, secrets)
    credentials.hide_in_request(name, config.url, config.headers, secrets)

    if entry.disabled:
        return ServerConfig(problem=f"{file.name}: it is disabled")
    if problem := variables.problem or _problem(entry.type, config):
        return ServerConfig(problem=f"{file.name}: {problem}")
    if entry.type:
        unused = "url" if entry.type.lower() == "stdio" else "command"
        return msgspec.structs.replace(config, **{unused: ""})
    return config


def _command_line(entry: _Entry, root: Path) -> list[str]:
    """The words of `command`, where Cursor allows the arguments too."""
    if entry.args or os.path.exists(root / entry.command):
        return [entry.command]
    try:
        return shlex.split(entry.command) or [""]
    except ValueError:
        return [entry.command]


def _problem(written_type: str, config: ServerConfig) -> str:
    kind = re.sub("[-_]", "", written_type.lower())
    if kind == "sse":
        return "the type `sse` is not supported; use `http`, with the server's streamable HTTP url"
    if kind not in ("", "stdio", *_HTTP_TYPES):
        return f"the type `{written_type}` is unknown; use `stdio` or `http`"
    if not kind and bool(config.command) == bool(config.url):
        return "it needs either `command` or `url`"
    if kind == "stdio" or (not kind and config.command):
        return "" if config.command else "it needs a `command`"
    if not _is_an_address(config.url):
        return "its `url` must be an address that starts with http:// or https://"
    for name, value in config.headers.items():
        if not (value.isascii() and value.isprintable()):
            return f"its header {name} must be one line of ASCII"
    return ""


def _is_an_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
