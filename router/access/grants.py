"""Which paths one agent may read and write in one phase."""

import copy
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Literal, get_args
from unicodedata import normalize

from msgspec import Struct, field

from router.access.boundary import Boundary
from router.settings import Access
from router.storage.files import LOOP, real_path
from router.storage.layout import (
    MEMORY_INDEX,
    SETTINGS_FILES,
    SHARED_MEMORY,
    STATE,
    Layout,
    agent_memory,
)

Mode = Literal["read", "write"]

_RECORDS = ("topologies", "events", "archive", "cache", "cases", "spend", "daemon", "input_history")
_IN_STATE = [
    f"{STATE}/{name}"
    for name in (
        *_RECORDS,
        "turns",
        "approvals",
        "people",
        ".versions",
        ".gitignore",
        ".registry.lock",
    )
]
_PROTECTED = (*SETTINGS_FILES, ".env", "REYN.md", "prompts", "phases", "tools", *_IN_STATE)
_PROTECTED_ANYWHERE = {".env", ".git", ".mcp.json", "reyn.yaml", "reyn.local.yaml"}
_FORBIDDEN = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/proc", "/run", "/sbin", "/sys", "/usr"),
    *("/var/lib", "/var/log", "/var/spool", "/Library", "/System"),
    *("~/.aws", "~/.azure", "~/.config", "~/.docker", "~/.gnupg", "~/.kube", "~/.netrc", "~/.ssh"),
    *("~/Library", "~/.local/share/keyrings", "~/.git-credentials", "~/.npmrc", "~/.pypirc"),
)


class Prefix(Struct, frozen=True):
    """A path that a phase grants, by itself or with all that lies below it."""

    path: str
    scope: Literal["recursive", "just_path"] = "recursive"


class Permissions(Struct, frozen=True):
    """The prefixes that a phase grants."""

    read: tuple[Prefix, ...] = field(default=(), name="file.read")
    write: tuple[Prefix, ...] = field(default=(), name="file.write")


def _fold(path: str) -> str:
    """Denials ignore letter case and Unicode's forms, since some file systems do."""
    return path.lower() if path.isascii() else normalize("NFKD", normalize("NFKD", path).casefold())


def _folded(paths: Iterable[str | Path]) -> tuple[str, ...]:
    return tuple(_fold(_slashed(path)) for path in paths)


def _slashed(path: str | Path) -> str:
    """The slash ends a whole component."""
    return os.path.join(os.path.realpath(path), "")


def _moved(prefixes: list[tuple[str, bool]], places: dict[str, str]) -> list[tuple[str, bool]]:
    """What the prefixes grant within these folders, once each has moved to its new place."""
    moved = []
    for (prefix, recursive), (old, new) in product(prefixes, places.items()):
        if prefix.startswith(old):
            moved.append((new + prefix.removeprefix(old), recursive))
        elif recursive and old.startswith(prefix):
            moved.append((new, True))
    return moved


class Grants:
    """The paths that one agent may read and write, in one phase and for one sender's access.

    Every comparison is between resolved paths, so neither `..` nor a link gets round it.
    """

    def __init__(
        self, layout: Layout, boundary: Boundary, permissions: Permissions, access: Access
    ) -> None:
        self.layout = layout
        self._boundary = boundary
        self._access = access
        self._root = _slashed(root := layout.root)
        self.workspace = _slashed(boundary.workspace)
        # Prompts name every workspace by its usual place, wherever it lies.
        places = {s.agent: s.workspace for s in boundary.siblings}
        places[boundary.agent] = boundary.workspace
        self._moved = {f"{layout.workspace(agent)}/": _slashed(at) for agent, at in places.items()}
        self._layers = _slashed(root / SHARED_MEMORY), _slashed(root / agent_memory(boundary.agent))
        self._borrowed = tuple(_slashed(root / agent_memory(a)) for a in boundary.reads_memory_of)
        self._own: tuple[str, ...] = (_slashed(layout.workspace(boundary.agent)), *self._layers)
        self._is_personal = False
        self._private = _folded([*self._own, *self._borrowed])
        (self._agents,) = _folded([layout.agents])
        self._protected = _folded(root / name for name in _PROTECTED)
        self._listed_forbidden = _folded(boundary.forbidden)
        self._built_in_forbidden = _folded(os.path.expanduser(path) for path in _FORBIDDEN)
        self.prefixes: dict[Mode, list[tuple[str, bool]]] = {
            mode: [bound for p in getattr(permissions, mode) for bound in self._bind(p, mode)]
            for mode in get_args(Mode)
        }

    def within(self, home: str) -> "Grants":
        """The same grants for a person: their folder has the memory and the workspace, and no more.

        Paths keep their usual names, so that no prompt shows where the folder lies.
        """
        theirs, root, agent = copy.copy(self), self._root, self._boundary.agent
        memory, workspace = f"{home}/memory/", f"{home}/workspace/"
        places = {**dict.fromkeys(self._layers, memory), self.workspace: workspace}
        theirs.workspace, theirs._layers, theirs._borrowed = workspace, (memory, memory), ()
        theirs._own, theirs._is_personal = (workspace, memory), True
        theirs._moved = {f"{root}{SHARED_MEMORY}/": memory, f"{root}{agent_memory(agent)}/": memory}
        theirs._moved[f"{root}{STATE}/agents/{agent}/workspace/"] = workspace
        theirs.prefixes = {mode: _moved(old, places) for mode, old in self.prefixes.items()}
        return theirs

    def resolve(self, path: str) -> Path:
        """`.reyn/…` starts at the project's root, and any other relative path at the workspace."""
        path = os.path.expanduser(path) if path.startswith("~/") else path
        in_state = path.removeprefix("./").partition("/")[0] == STATE
        joined = os.path.join(self._root if in_state else self.workspace, path.removeprefix("./"))
        for usual, real in self._moved.items():
            if f"{joined}/".startswith(usual):
                joined = real + joined[len(usual) :]
                break
        return real_path(joined)

    def closure(self, mode: Mode, resolved: Path) -> str | None:
        """Why no phase can grant this access, or None if one can."""
        return self._closed_to_all(mode, resolved) or self.mode_refusal(mode)

    def _closed_to_all(self, mode: Mode, resolved: Path) -> str | None:
        path = os.path.join(resolved, "")
        if resolved == LOOP:
            return "its links go round in a loop"
        if reason := self._protection(mode, path):
            return reason
        return "it is a forbidden path" if self._is_forbidden(path) else None

    def mode_refusal(self, mode: Mode) -> str | None:
        """Why nothing at all may be read, or written."""
        if self._access not in (mode, "own", "write"):
            return f"this sender's messages may not {mode}"
        if mode == "write" and self._boundary.level == "readonly":
            return f"{self._boundary.agent} is readonly"
        return None

    def refusal(self, mode: Mode, resolved: Path) -> str | None:
        """Why this access is denied. If it is not, a write may still need approval."""
        path = os.path.join(resolved, "")
        if reason := self.closure(mode, resolved):
            return reason
        if self.layout.confined and not path.startswith(self._root):
            return "it is outside this throwaway project"
        if not any(path.startswith(p) if below else path == p for p, below in self.prefixes[mode]):
            return f"it is outside what {self._boundary.agent} may {mode}"
        return None

    def may_search(self, document: Path) -> bool:
        """Whether a document is open, and not within a folder that is another agent's alone.

        The innermost folder decides. With `docs: [.]` for all and `docs: [hr]` in hr's profile,
        only hr finds hr/pay.md.
        """
        path = _fold(os.path.join(document, ""))
        own, others = self._searched
        deepest = max((len(folder) for folder in own if path.startswith(folder)), default=0)
        is_anothers = any(len(folder) > deepest and path.startswith(folder) for folder in others)
        # A link in a public folder must not show others what is the owner's.
        is_private = self._access in ("none", "own") and path.startswith(self._private)
        return not (is_anothers or is_private or self._closed_to_all("read", document))

    @cached_property
    def _searched(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return _folded(self._boundary.own_folders), _folded(self._boundary.agents_folders)

    def needs_approval(self, written: Path | None) -> bool:
        """Whether a person must agree to this write. None stands for an effect that is no write."""
        is_own = written is not None and os.path.join(written, "").startswith(self._own)
        return self._boundary.level == "supervised" and not is_own

    def _is_forbidden(self, path: str) -> bool:
        """A project or workspace that lies in a system folder, as in /usr/src/app, is not one."""
        folded, places = _fold(path), (self._root, self.workspace, *self._own)
        homes = [_fold(place) for place in places if path.startswith(place)]
        for folder in filter(folded.startswith, self._built_in_forbidden):
            if not any(home.startswith(folder) and home != folder for home in homes):
                return True
        return folded.startswith(self._listed_forbidden)

    def _protection(self, mode: Mode, path: str) -> str | None:
        known = (*self._own, *(self._borrowed if mode == "read" else ()))
        inside = next((folder for folder in known if path.startswith(folder)), None)
        folded = _fold(path)
        parts = _fold(path.removeprefix(inside or self._root)).split("/")
        # Another project's state is closed as well as this one's.
        in_a_state = STATE in parts[0 if inside or not path.startswith(self._root) else 1 :]
        is_named = any(part in _PROTECTED_ANYWHERE or part.startswith(".env.") for part in parts)
        is_protected = folded.startswith(self._protected) and not (inside and self._is_personal)
        if in_a_state or is_named or is_protected:
            return "settings, secrets and the router's own records are closed to agents"
        if inside in (*self._layers, *self._borrowed):
            if any(part.startswith(".") for part in parts):
                return "the router's own records are closed to agents"
            if mode == "write" and parts[0] == MEMORY_INDEX.casefold():
                return "the index is rebuilt from the entries; write an entry instead"
        agent, folder, *_ = (*folded.removeprefix(self._agents).split("/"), "")
        is_open = folder == "workspace" or (agent, folder) == (self._boundary.agent, "docs")
        if folded.startswith(self._agents) and not (inside or is_open):
            return "profiles, histories and other agents' memory are closed to agents"
        return None

    def _bind(self, prefix: Prefix, mode: Mode) -> Iterator[tuple[str, bool]]:
        """`{workspace}` alone also stands for all that the agent's boundary adds to it."""
        boundary, recursive = self._boundary, prefix.scope == "recursive"
        path = prefix.path.replace("{agent}", boundary.agent).replace("{project}", self._root[:-1])
        path = path.replace("{workspace}", self.workspace[:-1])
        yield os.path.join(self.resolve(path), ""), recursive
        if prefix.path.rstrip("/") == "{workspace}":
            added = [_slashed(s.workspace) for s in boundary.siblings if mode in s.access]
            added += self._borrowed if mode == "read" else ()
            added += () if boundary.jailed or self._access != "write" else ("/",)
            yield from ((folder, recursive) for folder in added)
