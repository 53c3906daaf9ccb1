"""The tools that work on many files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import UNSET, UnsetType

from router.errors import ToolError
from router.storage import documents
from router.storage.threads import in_thread
from router.text import one_line
from router.tools.base import FileTool, Output, ToolContext
from router.tools.workspace import Workspace, text_of

DEFAULT_ENTRY_TEMPLATE = "- [{slug}]({slug}.md)"
_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


class Glob(FileTool, tag="glob", frozen=True):
    """Lists the paths that match the pattern in `path`."""

    read_only = True
    description = "the path is a pattern"
    past_tense = "listed"
    unlisted = ("kind", "offset")

    offset: int | None = None

    async def run(self, context: ToolContext) -> Output:
        parts, start = self.path.split("/"), max(self.offset or 0, 0)
        fixed = next((n for n, part in enumerate(parts) if set(part) & set("*?[")), len(parts))
        if ".." in parts[fixed:]:
            raise ToolError("a pattern may not climb out of its folder", "denied")
        base = "/".join(parts[:fixed]) or ("/" if self.path.startswith("/") else "")
        if fixed == len(parts) and context.workspace.readable(base).is_file():
            return Output(f"{self.path}\n")
        lines = await in_thread(context.workspace.matches, base, "/".join(parts[fixed:]) or "*")
        return Output("".join(lines[start:]), start)


class RegenerateIndex(FileTool, tag="regenerate_index", frozen=True):
    """Writes a list of the Markdown files in a folder. A memory layer supplies its own form."""

    description = "lists the .md files of the folder in output_path; memory never needs it"
    past_tense = "indexed"

    output_path: str | UnsetType = UNSET
    entry_template: str | UnsetType = UNSET
    header: str | UnsetType = UNSET

    def allowed_as(self, workspace: Workspace) -> str:
        """Indexing a layer is a part of writing to it."""
        return "write" if workspace.layer_around(self.path) else self.op

    def writes(self, workspace: Workspace) -> Sequence[Path]:
        if layer := workspace.layer_around(self.path):
            return [layer.folder]
        if not self.output_path:
            raise ToolError("output_path is missing")
        return [workspace.resolve(self.output_path)]

    async def run(self, context: ToolContext) -> Output:
        if layer := context.workspace.layer_around(self.path):
            await layer.update()
            return Output()
        text = await in_thread(self._listing, context.workspace)
        return await context.workspace.write(self.output_path or "", text)

    def _listing(self, workspace: Workspace) -> str:
        folder, output = workspace.readable(self.path), self.writes(workspace)
        lines = [self.header.removesuffix("\n")] if self.header else []
        for name in sorted(n for n in os.listdir(folder) if n.endswith(".md") and n[0] != "."):
            path = workspace.resolve(str(folder / name))
            if path not in output and path.is_file() and workspace.may_read(path):
                fields, _ = documents.parse_frontmatter(text_of(path), name)
                lines.append(self._line({**fields, "slug": name[:-3]}))
        return workspace.secrets.redact("".join(f"{line}\n" for line in lines))

    def _line(self, fields: dict[str, object]) -> str:
        """Plain substitution: a model writes the template, so nothing in it is evaluated."""
        template = (self.entry_template or DEFAULT_ENTRY_TEMPLATE).rstrip("\n")
        return _PLACEHOLDER.sub(lambda key: one_line(fields.get(key[1], "")), template)
