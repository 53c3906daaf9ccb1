"""One remembered fact, and its file."""

import re
from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

from router.errors import InputError, first, suggestion
from router.storage import documents
from router.storage.layout import MEMORY_INDEX
from router.text import one_line

LayerName = Literal["shared", "agent"]
EntryType = Literal["user", "feedback", "project", "reference"]

TYPES = get_args(EntryType)
_INDEX_FILE = MEMORY_INDEX.casefold()
MAX_TOPIC_CHARACTERS = 50
MAX_DERIVED_DESCRIPTION = 200
MAX_LISTED = 20


class Fact(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Something that a model asks to have remembered."""

    layer: LayerName = "shared"
    type: EntryType = "user"
    name: str
    description: str = ""
    body: str = ""


class MemoryChange(Struct, frozen=True):
    """What an op did to an entry. `replaced` is what the entry said before."""

    action: Literal["saved", "unchanged", "forgot"]
    slug: str
    name: str
    description: str
    replaced: str | None = None


class Entry(Struct, frozen=True, gc=False):
    """A remembered fact as it is stored. `slug` is its file's name without `.md`."""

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
        name, description = fields.get("name") or slug, fields.get("description") or first_line
        return cls(slug, name, description, kind if kind in TYPES else "reference", body)

    @classmethod
    def unreadable(cls, slug: str) -> "Entry":
        return cls(slug, slug, "(unreadable)", "reference", "")

    def text(self) -> str:
        head = {"name": self.name, "description": self.description, "type": self.type}
        return f"---\n{documents.dump_yaml(head)}---\n\n{self.body}\n"

    def index_line(self) -> str:
        return f"- [{self.name}]({self.slug}.md) — {self.description}"

    def gist(self) -> str:
        """The description and the body, without saying the same twice."""
        both = f"{self.description}\n{self.body}".strip()
        return self.body if self.description in self.body else both

    def searchable(self) -> tuple[str, str]:
        return f"{self.name} {self.description}", "" if self.body == self.description else self.body

    def says(self, name: str, description: str, body: str) -> bool:
        """Whether saving these would add nothing."""
        if _plain(description) != _plain(self.description):
            return False
        words = set(_plain(f"{self.name} {self.description}").replace("_", " ").split())
        bodies = ("", _plain(self.description), _plain(self.body))
        return words.issuperset(name_key(name).split()) and _plain(body) in bodies


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。")


def is_entry_file(name: str) -> bool:
    return name.endswith(".md") and name[0] != "." and name.casefold() != _INDEX_FILE


def name_key(name: str) -> str:
    """Names with the same key are the same name."""
    return " ".join(name.replace("_", " ").casefold().split())


def slug_for(kind: str, name: str) -> str:
    topic = "_".join(re.findall(r"[^\W_]+", name.lower())).removeprefix(f"{kind}_")
    return f"{kind}_{topic[:MAX_TOPIC_CHARACTERS].rstrip('_') or 'note'}"


def find(entries: Sequence[Entry], wanted: str) -> Entry:
    """By slug, then by name, then by a part of either or of the description."""
    slug, key = wanted.removesuffix(".md"), name_key(wanted)
    for matches in (
        [e for e in entries if e.slug == slug],
        [e for e in entries if key in (name_key(e.name), name_key(e.slug))],
        [e for e in entries if key and (key in name_key(e.name) or key in name_key(e.slug))],
        [e for e in entries if key and key in name_key(e.description)],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            lines = first([f"{entry.slug}  {entry.name}" for entry in matches], MAX_LISTED)
            heading = f"'{wanted}' matches {len(matches)} entries; name one by its slug:"
            raise InputError("\n  ".join([heading, *lines]))
    raise InputError(f"there is no entry '{wanted}'{suggestion(wanted, (e.slug for e in entries))}")
