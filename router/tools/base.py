"""The Tool protocol, and the values that pass through it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from router.access.grants import Mode
from router.access.scope import Scope
from router.errors import Status, ToolError
from router.memory.entry import MemoryChange
from router.text import Json, one_line, words

if TYPE_CHECKING:
    from router.tools.workspace import Workspace


def deny_if(reason: str | None) -> None:
    if reason:
        raise ToolError(reason, "denied")


class ToolContext(NamedTuple):
    """What a tool is given to work with. `tokens` is the room that is left for its output.

    `was_shown` tells whether the request that the model answered held a text.
    """

    scope: Scope
    workspace: "Workspace"
    tokens: int
    today: str
    was_shown: Callable[[str], bool]


class Output(Struct, frozen=True):
    """What a tool returns.

    With an `offset`, `content` is the lines of a longer text from there on, and can be shown in
    pages; `more` says that others follow them, and `source` is the file that holds them. `path`
    replaces the op's own in the result.
    """

    content: str = ""
    offset: int | None = None
    more: bool = False
    memory: MemoryChange | None = None
    path: str | None = None
    source: Path | None = None
    replaced: bool = False


class OpResult(Struct, frozen=True):
    """What came of one op. `content` is what it read or listed, or the reason that it failed.

    `path` is the op's subject: a path, or a query. If there is more to read, `next_offset` is the
    line to go on from. `cut` says that the last line shown is not whole, and `replaced` that a
    write took the place of another text. An `unknown` op began, and may or may not have finished.
    For a call, `path` is the tool's name. One that a person `declined` is denied.
    """

    op: str
    path: str
    status: Status
    content: str = ""
    next_offset: int | None = None
    cut: bool = False
    memory: MemoryChange | None = None
    replaced: bool = False
    read_only: bool = False
    declined: bool = False

    @property
    def ok(self) -> bool:
        return self.status == "ok"


class Tool(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="op"):
    """Something that a model can have the runtime do. An instance is one call of it.

    A subclass's tag is its name in `allowed_ops`, and its fields are its arguments. Only `run`
    must be written: every default here is the cautious one.
    """

    # The name in `allowed_ops` that stands for all the tools like it.
    family: ClassVar[str] = ""
    # Whether it has no effect, so that it needs no consent and serves senders who may only read.
    read_only: ClassVar[bool] = False
    # Whether it is passed over when another op of its decision fails to have its effect.
    destructive: ClassVar[bool] = False
    # What the prompt says after its name. None lists its required arguments, and "" says nothing.
    description: ClassVar[str | None] = None
    # What the chat says once it has run.
    past_tense: ClassVar[str] = "ran"
    # The argument that says what it works on.
    subject_key: ClassVar[str] = "path"
    # Arguments that are accepted, but that no schema offers.
    unlisted: ClassVar[tuple[str, ...]] = ("kind",)
    # Whether it reaches beyond the project's files. It may then be slow, carry a secret away even
    # if it only reads, and have had an effect even if it fails.
    external: ClassVar[bool] = False

    async def run(self, context: ToolContext) -> Output:
        """Do it, or raise ToolError. Work that may block belongs in a thread."""
        raise NotImplementedError

    def writes(self, workspace: "Workspace") -> Sequence[Path]:
        """The files that it will change, so that they can be checked and approved beforehand."""
        return ()

    def allowed_as(self, workspace: "Workspace") -> str:
        """The name in `allowed_ops` that this call needs."""
        return self.op

    def refusal(self, scope: Scope) -> str | None:
        """Why this call may not run, though its phase allows the op."""
        return None

    def has_effects(self, scope: Scope) -> bool:
        return not self.read_only

    def defaults(self, scope: Scope) -> Json:
        """The values that it will use for what the model left out."""
        return {}

    def is_approved(self, scope: Scope) -> bool:
        """Whether the owner has agreed to it beforehand."""
        return False

    def mends(self, failed: "Tool") -> bool:
        """Whether its success in a later step does what `failed` was to do."""
        return self == failed

    @classmethod
    def is_useful(cls, scope: Scope) -> bool:
        """Whether it is worth offering to the model in this turn."""
        return True

    @classmethod
    def tool_name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def access_mode(cls) -> Mode | None:
        """The access to the owner's data that it needs."""
        return "read" if cls.read_only else "write"

    @classmethod
    def listed_fields(cls) -> list[msgspec.structs.FieldInfo]:
        """The arguments that a model is told of."""
        return [field for field in msgspec.structs.fields(cls) if field.name not in cls.unlisted]

    @property
    def op(self) -> str:
        return self.tool_name()

    @property
    def subject(self) -> str:
        return str(getattr(self, self.subject_key, ""))

    @property
    def arguments(self) -> Json:
        """All that the model gave."""
        given = msgspec.to_builtins(self).items()
        return {k: v for k, v in given if k != "op" and (k, v) != ("kind", self.family)}


class FileTool(Tool, frozen=True):
    """A tool that works on the file or folder at `path`."""

    family = "file"

    path: str = ""
    kind: str | None = None

    def writes(self, workspace: "Workspace") -> Sequence[Path]:
        return () if self.read_only else [workspace.resolve(self.path)]

    def mends(self, failed: Tool) -> bool:
        """The same op on the file does, or any that puts in the text which was to go in."""
        if os.path.normpath(self.path) != os.path.normpath(failed.subject):
            return False
        mine, theirs = self.new_text, failed.new_text if isinstance(failed, FileTool) else None
        if mine is None or theirs is None:
            return self.op == failed.op
        if failed.op == "write":  # Its text was the whole file's, of which the rest may be there.
            return self.op == "write" or bool(mine and mine in theirs)
        if self.op == failed.op == "edit" and _brought(self) == _brought(failed) != set():
            return True
        return mine == theirs or bool(theirs and theirs in mine)

    @property
    def new_text(self) -> str | None:
        """The text that it puts in the file, if it has one, without its case and spacing."""
        text = getattr(self, "content", getattr(self, "new_string", None))
        return None if text is None else one_line(text).casefold()


def _brought(edit: Tool) -> set[tuple[str, bool]]:
    """The words that an edit puts in or takes out, if it replaces any: two tries share them."""
    old, new = (
        set(words(str(edit.arguments[key]).casefold())) for key in ("old_string", "new_string")
    )
    return {(word, word in new) for word in old ^ new} if old - new else set()
