"""One remembered fact, and its file."""

import re
from collections.abc import Sequence
from typing import Literal, get_args
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from router.errors import InputError, first, suggestion
from router.storage import documents
from router.storage.layout import MEMORY_INDEX
from router.text import Json, one_line, printable_name, words

LayerName = Literal["shared", "agent"]
EntryType = Literal["user", "feedback", "project", "reference"]

TYPES = get_args(EntryType)
_INDEX_FILE = MEMORY_INDEX.casefold()
MAX_TOPIC_CHARACTERS = 50
EARLIER = "Earlier notes, which the above overrides:"
_OWN_KEYS = ("name", "description", "type")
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


class Entry(Struct, frozen=True, omit_defaults=True):
    """A remembered fact as it is stored. `slug` is its path in its layer, without `.md`.

    `extra` has the frontmatter's other keys, such as `saved`, the day of its last save.
    """

    slug: str
    name: str
    description: str
    type: str
    body: str
    extra: Json = {}

    @classmethod
    def parse(cls, slug: str, text: str, source: object) -> "Entry":
        """What the frontmatter leaves out comes from the file's name and first line."""
        metadata, body = documents.parse_frontmatter(text, source)
        extra = {key: value for key, value in metadata.items() if key.lower() not in _OWN_KEYS}
        nested = extra["metadata"] if isinstance(extra.get("metadata"), dict) else {}
        fields = {str(k).lower(): one_line(v) for k, v in (nested | metadata).items() if v}
        first_line = one_line(body.partition("\n")[0].lstrip("# "))[:MAX_DERIVED_DESCRIPTION]
        (kind, *_) = words((fields.get("type") or slug.rpartition("/")[2]).lower()) or [""]
        name, description = fields.get("name") or one_line(slug), fields.get("description")
        kind = kind if kind in TYPES else "reference"
        return cls(slug, name, description or first_line, kind, body, extra)

    @classmethod
    def unreadable(cls, slug: str) -> "Entry":
        return cls(slug, slug, "(unreadable)", "reference", "")

    def text(self) -> str:
        head = {"name": self.name, "description": self.description, "type": self.type}
        others = dict(self.extra)
        head |= {"saved": others.pop("saved")} if "saved" in others else {}
        typed = documents.dump_yaml(others, bare=True) if others else ""
        return f"---\n{documents.dump_yaml(head)}{typed}---\n\n{self.body}\n"

    def index_line(self) -> str:
        return f"- [{self.name}]({printable_name(self.slug)}.md) — {self.description}"

    def gist(self) -> str:
        """The description and the body, without saying the same twice."""
        both = f"{self.description}\n{self.body}".strip()
        return self.body if self.description in self.body else both

    def searchable(self) -> tuple[str, str]:
        return f"{self.name} {self.description}", "" if self.body == self.description else self.body

    def says(self, name: str, description: str, body: str) -> bool:
        """Whether saving these would add nothing. A change of capitals is a change.

        Only under another name may the description start in lower case and still be the same.
        """
        said = _plain(self.description)
        if _plain(description) not in (said, said if name == self.name else _uncapitalised(said)):
            return False
        known = set(map(_uncapitalised, words(_plain(f"{self.name} {said}"))))
        bodies = ("", description, self.body, self.body.partition(EARLIER)[0])
        is_named = known.issuperset(map(_uncapitalised, words(_plain(name))))
        return is_named and _plain(body) in map(_plain, bodies)

    def corrected(self, by: "Entry", *, body_was_seen: bool) -> "Entry":
        """This entry as `by` has it, but with all that the author of `by` could not have meant."""
        body = by.body
        if self.body not in ("", self.description) and self.body not in body:
            if body == by.description:
                body = self.body
            elif not body_was_seen:
                body = f"{body}\n\n{EARLIER}\n{self.body}"
        return replace(by, slug=self.slug, body=body, extra=self.extra | by.extra)


def _plain(text: str) -> str:
    return " ".join(normalize("NFC", text).split()).rstrip(".。")


def _uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def is_entry_file(name: str) -> bool:
    """Whether a path in a layer is an entry's. Hidden files and folders hold none."""
    return name.endswith(".md") and "/." not in f"/{name}" and name.casefold() != _INDEX_FILE


def name_key(name: str) -> str:
    """Names with the same key are the same name."""
    return " ".join(re.sub("[_-]", " ", normalize("NFKC", name)).casefold().split())


def slug_for(kind: str, name: str) -> str:
    topic = "_".join(words(normalize("NFKC", name).lower())).removeprefix(f"{kind}_")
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
