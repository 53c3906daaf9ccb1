"""Which of a project's files a throwaway copy takes."""

import os
import re
from collections.abc import Iterator
from glob import glob
from itertools import chain

import msgspec

from router.agents.profile import load_profile
from router.errors import ConfigError, log
from router.phase.declaration import PHASES, load_phase
from router.routing.tuning import FILES
from router.search.documents import document_files
from router.settings import Settings, load_settings
from router.storage import documents
from router.storage import layout as paths
from router.storage.layout import MEMORY_INDEX, PROFILE, STATE, Layout

Contents = dict[str, bytes]

SETTINGS = paths.SETTINGS_FILES[0]
MAX_COPIED_BYTES = 200_000_000
_PROFILES, _IDENTITIES = f"{STATE}/agents/*/{PROFILE}", f"{STATE}/agents/*/IDENTITY.md"
_DERIVED = (".git", ".versions", ".cache")
_NOT_COPIED_STATE = (
    *_DERIVED,
    "events",
    "archive",
    "cache",
    "spend",
    "daemon",
    "turns",
    "approvals",
    "people",
)

_NAME = r"[^/.][^/]*"
_AGENT = rf"\.reyn/agents/{_NAME}"
DEFINITION = re.compile(
    rf"reyn\.yaml|REYN\.md|\.reyn/topologies/{_NAME}|{_AGENT}/(profile\.yaml|IDENTITY\.md)"
)
_HOME = rf"(?:{_AGENT}|\.reyn/people/\w\w/\w\w/{_NAME})"
EFFECT = re.compile(rf"(\.reyn|{_HOME})/memory(/{_NAME})+\.md|{_HOME}/workspace/.+")
PRIVATE_STATE = re.compile(
    rf"(?!.*/memory/{MEMORY_INDEX}$)({EFFECT.pattern}|{_AGENT}/(history|conversations/{_NAME})\.jsonl)"
)


def project_files(origin: Layout, *, private_state: bool = False) -> Contents:
    """What defines the agents, and the folders that they are given to read."""
    settings = load_settings(origin)
    folders = {*paths.WORDING, *_readable(origin)}
    found = [path for folder in sorted(folders) for path in _walk(origin, folder)]
    for folder in _doc_folders(origin, settings):
        found += (f"{folder}/{name}" for name in document_files(origin.root / folder))
        found += [folder] if (origin.root / folder).is_file() else []
    found += _matching(origin, "REYN.md", f"{STATE}/topologies/*", _PROFILES, _IDENTITIES)
    found += _routing_files(origin, private=False)
    if private_state:
        found += filter(PRIVATE_STATE.fullmatch, _walk(origin, STATE))
        found = [path for path in found if _is_recordable(origin, path)]
    if sum((origin.root / path).stat().st_size for path in found) > MAX_COPIED_BYTES:
        raise ConfigError(f"{origin.root}: more than {MAX_COPIED_BYTES:,} bytes to copy")
    # A folder of documents that lies outside the project is read where it is.
    outside = {
        key: tuple(
            str(origin.root / p) if p.startswith("..") else p for p in getattr(settings, key)
        )
        for key in ("docs", "public")
    }
    merged = documents.dump_yaml(msgspec.to_builtins(msgspec.structs.replace(settings, **outside)))
    return {SETTINGS: merged.encode()} | _read(origin, found)


def knowledge_files(origin: Layout, person: str) -> Contents:
    """All else that shapes an agent's requests but its histories, with the files of a `person`."""
    found = _routing_files(origin, private=True)
    theirs = _walk(origin, paths.person_folder(person)) if person else ()
    for path in filter(EFFECT.fullmatch, chain(_walk(origin, STATE), theirs)):
        is_workspace_link = "/workspace/" in path and (origin.root / path).is_symlink()
        if not (is_workspace_link or path.endswith(f"/memory/{MEMORY_INDEX}")):
            found.append(path)
    return _read(origin, found)


def effect_files(layout: Layout) -> Contents:
    """Every file that an agent can write."""
    found = chain(_walk(layout, STATE), _walk(layout, paths.PEOPLE))
    return _read(layout, sorted(filter(EFFECT.fullmatch, found)))


def as_text(data: bytes) -> str:
    return data.decode(errors="replace")


def _read(layout: Layout, found: list[str]) -> Contents:
    return {path: (layout.root / path).read_bytes() for path in found}


def _matching(layout: Layout, *patterns: str) -> list[str]:
    found = (path for pattern in patterns for path in glob(pattern, root_dir=layout.root))
    return sorted(path for path in found if (layout.root / path).is_file())


def _routing_files(layout: Layout, *, private: bool) -> list[str]:
    names = (name for name in FILES if (".private." in name) == private)
    return _matching(layout, *(f"{paths.agent_routing('*')}/{name}" for name in names))


def _doc_folders(layout: Layout, settings: Settings) -> Iterator[str]:
    named = [*settings.docs, *settings.public, *glob(paths.agent_docs("*"), root_dir=layout.root)]
    for profile in _matching(layout, _PROFILES):
        if re.search(b"docs|public", (layout.root / profile).read_bytes()):
            loaded = load_profile(layout.root / profile)
            named += [*loaded.docs, *loaded.public]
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
    skipped = _NOT_COPIED_STATE if folder == STATE else _DERIVED
    for parent, folders, names in os.walk(top):
        inside = os.path.relpath(parent, layout.root)
        if not re.match(rf"{_HOME}/workspace(/|$)", inside):
            folders[:] = [name for name in folders if name not in skipped]
        for name in names:
            if not name.startswith(".env") and os.path.isfile(f"{parent}/{name}"):
                yield f"{inside}/{name}"
