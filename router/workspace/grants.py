"""Which paths one agent may read and write in one phase."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from router.layout import MEMORY_INDEX, SETTINGS_FILES, SHARED_MEMORY, STATE, Layout, agent_memory

Access = Literal["read", "write"]

_PROTECTED_IN_ROOT = (*SETTINGS_FILES, ".env", "REYN.md", "prompts", "phases")
_PROTECTED_IN_STATE = (
    "topologies",
    "events",
    "archive",
    "cache",
    "cases",
    "input_history",
    ".gitignore",
)
_PROTECTED_ANYWHERE = {".env", ".git", "reyn.yaml", "reyn.local.yaml"}
_FORBIDDEN = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/proc", "/run", "/sbin", "/sys", "/usr"),
    *("/var/lib", "/var/log", "/var/spool", "/Library", "/System"),
    *("~/.aws", "~/.azure", "~/.config", "~/.docker", "~/.gnupg", "~/.kube", "~/.netrc", "~/.ssh"),
)


class Prefix(Struct, frozen=True):
    path: str
    scope: Literal["recursive", "just_path"] = "recursive"


class Permissions(Struct, frozen=True):
    read: tuple[Prefix, ...] = field(default=(), name="file.read")
    write: tuple[Prefix, ...] = field(default=(), name="file.write")


def _folded(paths: Iterable[str | Path]) -> tuple[str, ...]:
    """Denials ignore case, since some file systems do. The slash ends a whole component."""
    return tuple(f"{os.path.realpath(path)}/".casefold() for path in paths)


class Grants:
    """Every comparison is between resolved paths, so neither `..` nor a link gets round it."""

    def __init__(self, layout: Layout, agent: str, permissions: Permissions) -> None:
        self._layout = layout
        self._agent = agent
        self._workspace = os.path.realpath(layout.workspace(agent))
        layers = (SHARED_MEMORY, agent_memory(agent))
        self._layers = tuple(f"{self.resolve(layer)}/" for layer in layers)
        self._own = (f"{self._workspace}/", *self._layers)
        (self._agents,) = _folded([layout.agents])
        self._protected = _folded(
            [layout.root / name for name in _PROTECTED_IN_ROOT]
            + [layout.state / name for name in _PROTECTED_IN_STATE]
        )
        self._forbidden = _folded(os.path.expanduser(path) for path in _FORBIDDEN)
        self._prefixes = {
            "read": [self._bind(prefix) for prefix in permissions.read],
            "write": [self._bind(prefix) for prefix in permissions.write],
        }

    def resolve(self, path: str) -> Path:
        """`.reyn/…` starts at the project's root, and any other relative path at the workspace."""
        path = os.path.expanduser(path) if path.startswith("~/") else path
        in_state = path.removeprefix("./").partition("/")[0] == STATE
        base = self._layout.root if in_state else self._workspace
        return Path(os.path.realpath(os.path.join(base, path)))

    def closure(self, access: Access, resolved: Path) -> str | None:
        """Why no phase or setting can grant this access, or None if one can."""
        path = f"{resolved}/"
        own = next((folder for folder in self._own if path.startswith(folder)), None)
        if reason := self._protection(access, path, own):
            return reason
        if not own and self._is_forbidden(path.casefold()):
            return "it is a system or credentials folder"
        return None

    def refusal(self, access: Access, resolved: Path) -> str | None:
        """Why this access is denied, or None if it is allowed."""
        path = f"{resolved}/"
        if reason := self.closure(access, resolved):
            return reason
        if not any(
            path == prefix or (recursive and path.startswith(prefix))
            for prefix, recursive in self._prefixes[access]
        ):
            return f"it is outside what {self._agent} may {access}"
        if access == "write" and not path.startswith(self._own):
            return "a write outside memory and the agent's workspace needs approval"
        return None

    def _is_forbidden(self, folded: str) -> bool:
        """A project that lies in a system folder, as in /usr/src/app, is not itself one."""
        root = f"{self._layout.root}/".casefold()
        return any(
            folded.startswith(folder) and not (folded.startswith(root) and root.startswith(folder))
            for folder in self._forbidden
        )

    def _protection(self, access: Access, path: str, own: str | None) -> str | None:
        folded = path.casefold()
        parts = path.removeprefix(own or f"{self._layout.root}/").casefold().split("/")
        if folded.startswith(self._protected) or any(
            part in _PROTECTED_ANYWHERE or part.startswith(".env.") for part in parts
        ):
            return "settings, secrets and the router's own records are closed to agents"
        if own in self._layers:
            if parts[0].startswith("."):
                return "the router's own records are closed to agents"
            if access == "write" and parts[0] == MEMORY_INDEX.casefold():
                return "the index is rebuilt from the entries; write an entry instead"
        agent, folder, *_ = (*folded.removeprefix(self._agents).split("/"), "")
        is_open = own or folder == "workspace" or (agent, folder) == (self._agent, "docs")
        if folded.startswith(self._agents) and not is_open:
            return "profiles, histories and other agents' memory are closed to agents"
        return None

    def _bind(self, prefix: Prefix) -> tuple[str, bool]:
        path = prefix.path.replace("{agent}", self._agent)
        path = path.replace("{workspace}", self._workspace)
        path = path.replace("{project}", str(self._layout.root))
        return f"{self.resolve(path)}/".replace("//", "/"), prefix.scope == "recursive"
