"""Tools, their calls and approvals, as a cassette holds them.

Schemas and arguments are JSON text, since a cassette's YAML does not tell 7 from "7".
"""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from router.access.approval import Approval
from router.errors import Status, ToolError, ToolFaultError
from router.replay.live_tools import Listed, Source
from router.secrets import Secrets
from router.text import Json, compact_json
from router.toolbox.base import ToolSpec


class RecordedTool(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A tool's spec, and where it came from."""

    name: str
    source: Source
    description: str = ""
    parameters: str = "{}"
    read_only: bool = False

    def __post_init__(self) -> None:
        _require_object(self.parameters)

    @classmethod
    def of(cls, tool: Listed, secrets: Secrets) -> "RecordedTool":
        spec, redact = tool.spec, secrets.redact
        texts = redact(spec.description), redact(compact_json(spec.parameters))
        return cls(spec.name, tool.source, *texts, spec.read_only)

    @property
    def listed(self) -> Listed:
        parameters = msgspec.json.decode(self.parameters)
        spec = ToolSpec(self.name, self.description, parameters, self.read_only)
        return Listed(spec, self.source)


class ToolList(Struct, frozen=True, forbid_unknown_fields=True):
    """The tools that a profile's list of `names` gave."""

    names: tuple[str, ...]
    specs: tuple[RecordedTool, ...]


class ToolCall(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A call, and its result or the reason that it failed. A `fault` was a ToolFaultError.

    It ended `after` so many of its turn's model calls.
    """

    agent: str
    tool: str
    arguments: str
    result: str = ""
    status: Status = "ok"
    fault: bool = False
    after: int = 0

    def __post_init__(self) -> None:
        _require_object(self.arguments)

    def outcome(self) -> str:
        """Its result; or it raises its failure."""
        if self.status != "ok":
            raise (ToolFaultError if self.fault else ToolError)(self.result, self.status)
        return self.result


class RecordedApproval(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An approval, without its id and expiry. `approved` is None if it was left waiting."""

    agent: str
    tool: str
    arguments: str
    approved: bool | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        _require_object(self.arguments)

    @classmethod
    def of(cls, approval: Approval, root: Path, secrets: Secrets) -> "RecordedApproval":
        """A path is told from the project's `root`, which is another in each replay."""
        arguments = dict(approval.all_arguments)
        if approval.path:
            arguments["path"] = os.path.relpath(approval.path, root)
        return cls(approval.agent, approval.tool, arguments_text(arguments, secrets))


def arguments_text(arguments: Json, secrets: Secrets) -> str:
    """The same text for the same arguments, in whatever order they were given."""
    return secrets.redact(msgspec.json.encode(arguments, order="sorted").decode())


def _require_object(text: str) -> None:
    try:
        msgspec.json.decode(text, type=Json)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("it holds text that should be a JSON object") from None
