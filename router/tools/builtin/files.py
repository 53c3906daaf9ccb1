"""The tools that read and change one file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from router.errors import ToolError
from router.storage.threads import in_thread
from router.tools.base import FileTool, Output, ToolContext
from router.tools.workspace import Workspace, with_line_ends_of

# Text that ends a line or starts an item, and so must not be joined to the last line of a file.
_A_LINE = re.compile(r"(?![\r\n ])(?:[-*#|]+ |\d+\. |.*\n)")


class Read(FileTool, tag="read", frozen=True):
    """Returns a file's lines, or the names in a folder."""

    read_only = True
    description = "offset and limit, in lines, or null"
    past_tense = "read"

    offset: int | None = None
    limit: int | None = None

    async def run(self, context: ToolContext) -> Output:
        return await in_thread(self._read, context.workspace)

    def _read(self, workspace: Workspace) -> Output:
        start = max(self.offset or 0, 0)
        if workspace.is_folder(self.path):
            return Output("".join(workspace.matches(self.path, "*")[start:]), start)
        file, text = workspace.read(self.path)
        lines = text.splitlines(True)
        end = start + self.limit if self.limit and self.limit > 0 else len(lines)
        return Output("".join(lines[start:end]), start, more=end < len(lines), source=file)


class Write(FileTool, tag="write", frozen=True, kw_only=True):
    """Makes a file, or replaces the whole of one."""

    description = "content, which replaces all that the file held"
    past_tense = "wrote"

    content: str

    async def run(self, context: ToolContext) -> Output:
        return await context.workspace.write(self.path, self.content)


class Append(FileTool, tag="append", frozen=True, kw_only=True):
    """Adds text to the end of a file, which is made if it is missing."""

    description = "content, which goes at the file's very end"
    past_tense = "appended to"

    content: str

    async def run(self, context: ToolContext) -> Output:
        def extended(text: str) -> str:
            starts_a_line = text[-1:] not in ("", "\n") and _A_LINE.match(self.content)
            return text + with_line_ends_of(text, "\n" * bool(starts_a_line) + self.content)

        return await context.workspace.update(self.path, extended, may_create=True)


class Edit(FileTool, tag="edit", frozen=True, kw_only=True):
    """Replaces a text that occurs once in a file."""

    description = "old_string, which must occur once, and new_string"
    past_tense = "edited"

    old_string: Annotated[str, Meta(min_length=1)]
    new_string: Annotated[str, Meta(min_length=0)]

    async def run(self, context: ToolContext) -> Output:
        return await context.workspace.update(self.path, self._edited)

    def _edited(self, text: str) -> str:
        old, new = (with_line_ends_of(text, part) for part in (self.old_string, self.new_string))
        if (count := text.count(old)) != 1:
            raise ToolError(f"old_string must occur once, and occurs {count} times; read the file")
        return text.replace(old, new)


class Delete(FileTool, tag="delete", frozen=True):
    """Removes a file. Given a link, it removes the link and not what that leads to."""

    destructive = True
    past_tense = "deleted"

    def writes(self, workspace: Workspace) -> Sequence[Path]:
        return [workspace.resolve(self.path, follow_link=False)]

    async def run(self, context: ToolContext) -> Output:
        return await context.workspace.delete(self.path)
