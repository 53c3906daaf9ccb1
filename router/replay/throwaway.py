"""A project in a temporary folder, which knows every file that it was given."""

import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from router.errors import ConfigError, InputError
from router.replay.copying import DEFINITION, SETTINGS, Contents, as_text, effect_files
from router.settings import Settings
from router.storage import documents, files
from router.storage.layout import Layout, bundled_files
from router.text import Json

BUNDLED = "bundled/"
# Nothing is ever sent there: it only makes a model's bare name valid without its endpoint.
_NO_ENDPOINT = "http://replay.invalid"


class Throwaway:
    """A temporary project. Its `origin`, if it is a copy, supplies keys and local weights."""

    def __init__(self, parent: str | None = None) -> None:
        self.layout = Layout(Path(tempfile.mkdtemp(prefix="reyn-", dir=parent)), confined=True)
        self.origin: Layout | None = None
        self.given: dict[str, bytes] = {}

    def write(self, path: str, content: str | bytes) -> None:
        relative = os.path.normpath(path)
        if os.path.isabs(relative) or relative.split("/")[0] == ".." or "\0" in relative:
            raise InputError(f"{path} is outside the throwaway project")
        if relative.startswith("tools/") and self.origin and not self.layout.tools.exists():
            self._copy_tools(self.origin)
        self.given[relative] = data = content.encode() if isinstance(content, str) else content
        descriptor = files.open_creating(self.layout.root / relative, os.O_WRONLY | os.O_TRUNC)
        with open(descriptor, "wb") as file:
            file.write(data)

    def copy(self, origin: Layout, contents: Contents) -> None:
        self.origin = origin
        for path, data in contents.items():
            self.write(path, data)

    def restore(self, texts: Mapping[str, str], allowed: re.Pattern[str], source: object) -> None:
        """Write files from a cassette, which may be anybody's."""
        for path, text in texts.items():
            if not allowed.fullmatch(path) or path != os.path.normpath(path):
                raise ConfigError(f"{source}: a cassette may not hold the file {path}")
            self.write(path, without_endpoints(text, source) if path == SETTINGS else text)

    def texts(self, kind: re.Pattern[str]) -> dict[str, str]:
        """The given files of one kind, as a cassette stores them."""
        found = {p: as_text(data) for p, data in sorted(self.given.items()) if kind.fullmatch(p)}
        if SETTINGS in found:
            found[SETTINGS] = without_endpoints(found[SETTINGS], SETTINGS)
        return found

    def effects(self) -> dict[str, str]:
        """The present text of every file that an agent can write."""
        return {path: as_text(data) for path, data in effect_files(self.layout).items()}

    def checksums(self) -> dict[str, str]:
        """One for each file that may shape a request, the bundled wording included."""
        shipped = {BUNDLED + name: path.read_bytes() for name, path in bundled_files().items()}
        inputs = shipped | self.given | {p: t.encode() for p, t in self.texts(DEFINITION).items()}
        return {path: f"{zlib.crc32(data):08x}" for path, data in sorted(inputs.items())}

    def close(self) -> None:
        shutil.rmtree(self.layout.root, ignore_errors=True)

    def _copy_tools(self, origin: Layout) -> None:
        """A tools/ of its own hides the origin's, so it starts as a copy of that."""
        if origin.tools.is_dir():
            compiled = shutil.ignore_patterns("__pycache__")
            shutil.copytree(origin.tools, self.layout.tools, ignore=compiled)
            if str(origin.root) not in sys.path:  # A tool may import the application around it.
                sys.path.append(str(origin.root))


def without_endpoints(text: str, source: object) -> str:
    """Settings that shape requests as before, but name no server and no key."""

    def stripped(settings: Json) -> Json:
        kept = {key: value for key, value in settings.items() if key != "api_key_env"}
        return kept | ({"api_base": _NO_ENDPOINT} if "api_base" in kept else {})

    parsed = documents.convert(documents.parse_yaml(text, source), Settings, source)
    data = stripped(msgspec.to_builtins(parsed))
    # Who may write, and with which token, shapes no request and is nobody else's business.
    data.pop("peer_groups", None)
    for number, name in enumerate(data.get("channels", ())):
        data["channels"][name] = {"token_env": f"T{number}", "tokens": {"a": "T"}}
    for name, model in data.get("models", {}).items():
        data["models"][name] = stripped(model) if isinstance(model, dict) else model
    return documents.dump_yaml(data)
