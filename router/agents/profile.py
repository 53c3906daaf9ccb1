"""An agent's profile.yaml."""

import re
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Literal

from msgspec import Struct

from router.agents import check_name
from router.errors import ConfigError, InputError
from router.storage import documents

SiblingAccess = Literal["read", "write", "read_write"]


class WorkspaceSettings(Struct, frozen=True, omit_defaults=True):
    """Where an agent works, and what else it is granted."""

    path: str | None = None
    access: dict[str, SiblingAccess] = {}
    read_memory_from: tuple[str, ...] = ()
    unrestricted_filesystem: bool = False


_USUAL_WORKSPACE = WorkspaceSettings()
_RESTRICTIONS = (
    *("enabled", "disabled", "level", "readonly", "forbidden_paths", "access", "permissions"),
    *("allowed_ops", "channels", "workspace", "sees_conversation", "active"),
)
_SWITCHES = ("enabled", "sees_conversation", "keeps_conversation", "unrestricted_filesystem")
_TRUTH = {"yes": True, "on": True, "no": False, "off": False}
_DISABLED = re.compile(r"""^enabled?:\s*["']?(false|no|off|0)\b""", re.IGNORECASE | re.MULTILINE)


class Profile(Struct, frozen=True, omit_defaults=True):
    """The definition of an agent."""

    name: str
    role: str = ""
    created_at: str | None = None
    model: str | None = None
    enabled: bool = True
    docs: tuple[str, ...] = ()
    public: tuple[str, ...] = ()
    risk_profile: str | None = None
    channels: tuple[str, ...] = ()
    workspace: WorkspaceSettings = _USUAL_WORKSPACE
    sees_conversation: bool = True
    keeps_conversation: bool = False
    tools: tuple[str, ...] = ()
    auto_approve: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        """The line of the role that peers see."""
        return "".join(self.role.strip().splitlines()[:1])


class FaultyProfile(Struct, frozen=True):
    """A profile that cannot be loaded. It is not `enabled` if a line of it says so."""

    fault: str
    enabled: bool


def profile_or_fault(path: Path) -> Profile | FaultyProfile:
    try:
        return load_profile(path)
    except ConfigError as error:
        text = ""
        with suppress(ConfigError):
            text = documents.read(path)
        return FaultyProfile(str(error), enabled=not _DISABLED.search(text))


def profile_text(path: Path) -> str:
    return documents.quote_prose(documents.read(path), ("role",), comments=True)


def load_profile(path: Path) -> Profile:
    data = documents.parse_yaml(profile_text(path), path)
    # Ignoring a restriction would run the agent with more rights than it was given.
    documents.report_unknown_keys(data, Profile, path, ("risk", "workspace."), _RESTRICTIONS)
    for fields, key in product((data, data.get("workspace")), _SWITCHES):
        if isinstance(fields, dict) and isinstance(word := fields.get(key), str):
            fields[key] = _TRUTH.get(word.lower(), word)
    profile = documents.convert(data, Profile, path)
    folder = path.parent.name
    if profile.name != folder:
        raise ConfigError(f"{path}: name is '{profile.name}', but the folder is '{folder}'")
    try:
        check_name(profile.name)
    except InputError as error:
        raise ConfigError(f"{path}: {error}") from None
    return profile
