"""Which entry a person means."""

from collections.abc import Sequence

from router.errors import InputError, first, suggestion
from router.memory.entry import Entry, name_key

MAX_LISTED = 20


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
