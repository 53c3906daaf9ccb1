"""The tool behind a decision's `remember`."""

from router.memory.entry import Fact, MemoryChange, slug_for
from router.memory.view import Memory
from router.secrets import Secrets
from router.tools.base import FileTool, Output, ToolContext, deny_if


class Remember(FileTool, tag="write", frozen=True, kw_only=True):
    """A write of one fact, to its namesake's file or else a new one.

    Until it runs, `path` is the file that a new entry would get. So a refusal tells nothing of
    what the layer holds.
    """

    fact: Fact

    @classmethod
    def of(cls, fact: Fact, memory: Memory, secrets: Secrets) -> "Remember":
        # A refusal is logged with its path, and in a slug no redaction would find a secret.
        slug = slug_for(fact.type, secrets.redact(fact.name))
        return cls(f"{memory.folders[fact.layer]}/{slug}.md", fact=fact)

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    async def run(self, context: ToolContext) -> Output:
        layer, workspace = context.scope.memory.layer(self.fact.layer), context.workspace

        def save() -> Output:
            entry, is_there = layer.entry_for(self.fact, context.today, context.was_shown)
            if (path := f"{self.folder}/{entry.slug}.md") != self.path:
                deny_if(workspace.grants.refusal("write", workspace.resolve(path)))
            if is_there:
                change = MemoryChange("unchanged", entry.slug, entry.name, entry.description)
                return Output(memory=change, path=path)
            return Output(memory=layer.write(f"{entry.slug}.md", entry.text(), entry), path=path)

        return await layer.change(save)
