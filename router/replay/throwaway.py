"""A project in a temporary folder, which knows every file that it was given."""

import logging
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from router import documents, files
from router.agents.profile import load_profile
from router.config import Settings, load_settings
from router.errors import ConfigError, InputError
from router.layout import (
    MEMORY_INDEX,
    PROFILE,
    SETTINGS_FILES,
    STATE,
    WORDING,
    Layout,
    agent_docs,
    agent_routing,
    bundled_files,
)
from router.memory.library import document_files
from router.messages import Json
from router.phase.declaration import PHASES, load_phase
from router.routing.tuning import FILES

log = logging.getLogger("router")

SETTINGS = SETTINGS_FILES[0]
BUNDLED = "bundled/"
MAX_COPIED_BYTES = 200_000_000

_NAME = r"[^/.][^/]*"
_AGENT = rf"\.reyn/agents/{_NAME}"
DEFINITION = re.compile(
    rf"reyn\.yaml|REYN\.md|\.reyn/topologies/{_NAME}|{_AGENT}/(profile\.yaml|IDENTITY\.md)"
)
EFFECT = re.compile(rf"(\.reyn|{_AGENT})/memory/{_NAME}\.md|{_AGENT}/workspace/.+")
PRIVATE_STATE = re.compile(
    rf"(?!.*/memory/{MEMORY_INDEX}$)({EFFECT.pattern}|{_AGENT}/(history|conversations/{_NAME})\.jsonl)"
)
# Nothing is ever sent there: it only makes a model's bare name valid without its endpoint.
_NO_ENDPOINT = "http://replay.invalid"


class Throwaway:
    """`origin` is the project that it was copied from, which supplies keys and local weights."""

    def __init__(self, parent: str | None = None) -> None:
        self.layout = Layout(Path(tempfile.mkdtemp(prefix="reyn-", dir=parent)), confined=True)
        self.origin: Layout | None = None
        self.given: dict[str, bytes] = {}

    def write(self, path: str, content: str | bytes) -> None:
        relative = os.path.normpath(path)
        if os.path.isabs(relative) or relative.split("/")[0] == ".." or "\0" in relative:
            raise InputError(f"{path} is outside the throwaway project")
        self.given[relative] = data = content.encode() if isinstance(content, str) else content
        descriptor = files.open_creating(self.layout.root / relative, os.O_WRONLY | os.O_TRUNC)
        try:
            files.write_all(descriptor, data)
        finally:
            os.close(descriptor)

    def _take_settings(self, origin: Layout) -> Settings:
        """A folder of documents that lies outside the project is read where it is."""
        self.origin, settings = origin, load_settings(origin)
        docs = tuple(str(origin.root / d) if d.startswith("..") else d for d in settings.docs)
        data = msgspec.to_builtins(msgspec.structs.replace(settings, docs=docs))
        self.write(SETTINGS, documents.dump_yaml(data))
        return settings

    def copy(self, origin: Layout, *, private_state: bool = False) -> None:
        """Take what defines the agents, and the folders that they are given to read."""
        settings = self._take_settings(origin)
        folders = {*WORDING, *_readable(origin)}
        found = [path for folder in sorted(folders) for path in _walk(origin, folder)]
        for folder in _doc_folders(origin, settings):
            found += (f"{folder}/{name}" for name in document_files(origin.root / folder))
        found += [path for path in ("REYN.md",) if (origin.root / path).is_file()]
        found += filter(DEFINITION.fullmatch, _definitions(origin))
        found += _routing_files(origin, private=False)
        if private_state:
            found += filter(PRIVATE_STATE.fullmatch, _walk(origin, STATE))
            found = [path for path in found if _is_recordable(origin, path)]
        if sum((origin.root / path).stat().st_size for path in found) > MAX_COPIED_BYTES:
            raise ConfigError(f"{origin.root}: more than {MAX_COPIED_BYTES:,} bytes to copy")
        for path in found:
            self.write(path, (origin.root / path).read_bytes())

    def copy_knowledge(self, origin: Layout) -> None:
        """Take all else that shapes an agent's requests but its histories."""
        found = [
            *filter(EFFECT.fullmatch, _walk(origin, STATE)),
            *_routing_files(origin, private=True),
        ]
        for path in found:
            if not (
                path.endswith(f"/memory/{MEMORY_INDEX}")
                or ("/workspace/" in path and (origin.root / path).is_symlink())
            ):
                self.write(path, (origin.root / path).read_bytes())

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
        paths = sorted(filter(EFFECT.fullmatch, _walk(self.layout, STATE)))
        return {path: as_text((self.layout.root / path).read_bytes()) for path in paths}

    def checksums(self) -> dict[str, str]:
        """One for each file that may shape a request, the bundled wording included."""
        shipped = {BUNDLED + name: path.read_bytes() for name, path in bundled_files().items()}
        inputs = shipped | self.given | {p: t.encode() for p, t in self.texts(DEFINITION).items()}
        return {path: f"{zlib.crc32(data):08x}" for path, data in sorted(inputs.items())}

    def remove(self) -> None:
        shutil.rmtree(self.layout.root, ignore_errors=True)


def as_text(data: bytes) -> str:
    return data.decode(errors="replace")


def without_endpoints(text: str, source: object) -> str:
    """Settings that shape requests as before, but name no server and no key."""

    def stripped(settings: Json) -> Json:
        kept = {key: value for key, value in settings.items() if key != "api_key_env"}
        return kept | ({"api_base": _NO_ENDPOINT} if "api_base" in kept else {})

    parsed = documents.convert(documents.parse_yaml(text, source), Settings, source)
    data = stripped(msgspec.to_builtins(parsed))
    # Who may write, and with which token, shapes no request and is nobody else's business.
    data.pop("peer_groups", None)
    if "channels" in data:
        data["channels"] = {
            name: {"token_env": f"T{n}", "tokens": {"a": "T"}}
            for n, name in enumerate(data["channels"])
        }
    for name, model in data.get("models", {}).items():
        data["models"][name] = stripped(model) if isinstance(model, dict) else model
    return documents.dump_yaml(data)


def _definitions(layout: Layout) -> Iterator[str]:
    candidates = [f"topologies/{name}" for name in _names(layout.topologies)]
    for agent in _names(layout.agents):
        candidates += [f"agents/{agent}/{PROFILE}", f"agents/{agent}/IDENTITY.md"]
    return (f"{STATE}/{path}" for path in candidates if os.path.isfile(f"{layout.state}/{path}"))


def _routing_files(layout: Layout, *, private: bool) -> Iterator[str]:
    for folder in map(agent_routing, _names(layout.agents)):
        names = _names(layout.root / folder)
        yield from (f"{folder}/{n}" for n in names if n in FILES and (".private." in n) == private)


def _names(folder: Path) -> list[str]:
    return sorted(os.listdir(folder)) if folder.is_dir() else []


def _doc_folders(layout: Layout, settings: Settings) -> Iterator[str]:
    named = [*settings.docs]
    for agent in _names(layout.agents):
        named.append(agent_docs(agent))
        profile = layout.home(agent) / PROFILE
        if profile.is_file() and b"docs" in profile.read_bytes():
            named += load_profile(profile).docs
    folders = dict.fromkeys(map(os.path.normpath, named))
    return (folder for folder in folders if not folder.startswith(("/", "~", "..")))


def _is_recordable(layout: Layout, path: str) -> bool:
    """Private state goes into the cassette as text, and a link may lead to anything."""
    file = layout.root / path
    if PRIVATE_STATE.fullmatch(path) and (
        file.is_symlink() or as_text(data := file.read_bytes()).encode() != data
    ):
        log.warning("%s is left out of the recording: it is a link, or not UTF-8 text", path)
        return False
    return True


def _readable(layout: Layout) -> Iterator[str]:
    for name in PHASES:
        for prefix in load_phase(layout.root, name).permissions.read:
            start, _, folder = os.path.normpath(prefix.path).partition("/")
            if start == "{project}" and folder and not folder.startswith("."):
                yield folder


def _walk(layout: Layout, folder: str) -> Iterator[str]:
    if (top := layout.root / folder).is_file():
        yield folder
    skipped = {
        ".git",
        ".versions",
        ".cache",
        *(("events", "archive", "cache", "spend", "daemon") if folder == STATE else ()),
    }
    for parent, folders, names in os.walk(top):
        folders[:] = [n for n in folders if n not in skipped or "/workspace" in parent]
        for path in (os.path.join(parent, name) for name in names if not name.startswith(".env")):
            if os.path.isfile(path):
                yield os.path.relpath(path, layout.root)
