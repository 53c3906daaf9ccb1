"""The tools that search what an agent knows."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from router.access.scope import Scope
from router.errors import ToolError
from router.search.documents import Passage, search_documents
from router.text import clip, estimate_tokens, printable_name
from router.tools.base import Output, Tool, ToolContext

MAX_PASSAGES = 8
# More are sought than are shown, since the agent may not be allowed to read some.
_SOUGHT = 3 * MAX_PASSAGES
# A line of a passage that could pass for the one which names the next passage's file.
_LIKE_A_SOURCE = re.compile(r"^[^\S\n]*\[.*[./].*\][^\S\n]*$", re.MULTILINE)


class RecallTool(Tool, frozen=True, kw_only=True):
    """A tool that returns the passages which best match a query."""

    family = "recall"
    read_only = True
    subject_key = "query"

    kind: str | None = None
    query: Annotated[str, Meta(pattern=r"\S")]

    def _output(self, context: ToolContext, passages: list[Passage]) -> Output:
        if not passages:
            raise ToolError("nothing matches", "not_found")
        shown: list[str] = []
        left = context.tokens
        for passage in passages[:MAX_PASSAGES]:
            whole = _LIKE_A_SOURCE.sub(r"> \g<0>", context.workspace.secrets.redact(passage.text))
            short = clip(whole, context.tokens // 3)
            place = ": ".join(filter(None, (passage.path, passage.heading)))
            text = f"[{printable_name(place)}]\n{short}{'…' * (short != whole)}"
            if (left := left - estimate_tokens(text)) < 0 and shown:
                break
            shown.append(text)
        return Output("\n\n".join(shown))


class SearchMemory(RecallTool, tag="memory", frozen=True):
    """Searches the entries that lie within the phase's prefixes."""

    past_tense = "searched memory for"

    @classmethod
    def is_useful(cls, scope: Scope) -> bool:
        return not scope.memory.is_empty

    async def run(self, context: ToolContext) -> Output:
        memory = context.scope.memory
        found = (memory.passage(*placed) for placed in await memory.recall(self.query, _SOUGHT))
        return self._output(context, [p for p in found if context.workspace.may_read(Path(p.file))])


class SearchDocuments(RecallTool, tag="docs", frozen=True):
    """Searches the documents, which need no prefix but must not be closed to agents."""

    past_tense = "searched the docs for"

    @classmethod
    def is_useful(cls, scope: Scope) -> bool:
        return bool(scope.documents)

    @classmethod
    def access_mode(cls) -> None:
        """A scope holds only the documents that its sender may read."""
        return

    def refusal(self, scope: Scope) -> str | None:
        return None if scope.documents else scope.rights["classify"].grants.mode_refusal("read")

    async def run(self, context: ToolContext) -> Output:
        folders, allowed = context.scope.documents, context.workspace.grants.may_search
        found = await search_documents(folders, self.query, MAX_PASSAGES, allowed)
        return self._output(context, found)
