"""One remembered fact, and its file."""

import re

from msgspec import Struct

from router import documents
from router.workspace.listing import index_line, one_line

INDEX_HEADER = "# Memory Index\n\n"
INDEX_TEMPLATE = "- [{name}]({slug}.md) — {description}"
TYPES = ("user", "feedback", "project", "reference")
MAX_TOPIC_CHARACTERS = 50
MAX_DERIVED_DESCRIPTION = 200


class Entry(Struct, frozen=True):
    slug: str
    name: str
    description: str
    type: str
    body: str

    @classmethod
    def parse(cls, slug: str, text: str, source: object) -> "Entry":
        """What the frontmatter leaves out comes from the file's name and first line."""
        metadata, body = documents.parse_frontmatter(text, source)
        fields = {key.lower(): one_line(value) for key, value in metadata.items()}
        first_line = one_line(body.partition("\n")[0].lstrip("# "))[:MAX_DERIVED_DESCRIPTION]
        kind = (fields.get("type") or slug.partition("_")[0]).lower().partition(" ")[0]
        return cls(
            slug=slug,
            name=fields.get("name") or slug,
            description=fields.get("description") or first_line,
            type=kind if kind in TYPES else "reference",
            body=body,
        )

    def text(self) -> str:
        head = {"name": self.name, "description": self.description, "type": self.type}
        return f"---\n{documents.dump_yaml(head)}---\n\n{self.body}\n"

    def index_line(self) -> str:
        fields = {"slug": self.slug, "name": self.name, "description": self.description}
        return index_line(INDEX_TEMPLATE, fields)


def name_key(name: str) -> str:
    """Names with the same key are the same name."""
    return " ".join(name.replace("_", " ").casefold().split())


def slug_for(kind: str, name: str) -> str:
    topic = "_".join(re.findall(r"[^\W_]+", name.lower())).removeprefix(f"{kind}_")
    return f"{kind}_{topic[:MAX_TOPIC_CHARACTERS].rstrip('_') or 'note'}"
