"""A server's list of tools, kept on disk so that a turn that calls none starts no server."""

import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from router.secrets import Secrets
from router.storage import files
from router.toolbox.base import ToolSpec
from router.toolbox.mcp.config import ServerConfig

MAX_AGE_SECONDS = 24 * 3600
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".php", ".jar")


class Listing(Struct, frozen=True):
    """The tools that a server had at one time, under its own names for them."""

    key: str
    listed_at: float
    tools: tuple[ToolSpec, ...]

    @property
    def is_old(self) -> bool:
        return abs(time.time() - self.listed_at) > MAX_AGE_SECONDS


class ToolCache:
    """One server's file in the cache."""

    def __init__(
        self, name: str, config: ServerConfig, root: Path, folder: Path, secrets: Secrets
    ) -> None:
        self._config, self._root, self._secrets = config, root, secrets
        self._file = folder / f"mcp-{_digest(name)}.json"
        self._signature: files.Signature | None = None
        self._listing: Listing | None = None

    def key(self) -> str:
        """Differs when the configuration does, or a script that its command line names.

        Secrets are left out, since a weak one could be found from its hash.
        """
        config = self._config
        values = [config.command, *config.args, config.cwd, config.url]
        values += [f"{name}={value}" for name, value in (config.env | config.headers).items()]
        paths = [self._root / config.cwd / arg for arg in config.args if arg.endswith(_SCRIPTS)]
        if os.sep in config.command:
            paths.append(self._root / config.command)
        changes = [files.signature(path) for path in paths]
        return _digest([[self._secrets.redact(value) for value in values], changes])

    def load(self) -> Listing | None:
        """What was last listed, by any process; None if the server has changed since."""
        if (signature := files.signature(self._file)) != self._signature:
            self._signature = signature
            with suppress(OSError, ValueError, msgspec.DecodeError):
                self._listing = msgspec.json.decode(self._file.read_bytes(), type=Listing)
        return self._listing if self._listing and self._listing.key == self.key() else None

    def save(self, key: str, tools: tuple[ToolSpec, ...]) -> None:
        """Keep a list. Its `key` is the one from before the server started."""
        self._listing = Listing(key, time.time(), tools)
        with suppress(OSError):  # A project on a read-only disk lists its tools at each start.
            files.replace(self._file, msgspec.json.encode(self._listing), sync=False)
        self._signature = files.signature(self._file)


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:24]
