"""A layer as JSON, for export and import."""

from collections import Counter
from pathlib import Path

import msgspec

from router.errors import InputError
from router.memory.entry import TYPES, Entry, LayerName, is_entry_file
from router.memory.layer import Layer
from router.secrets import Secrets
from router.storage import documents
from router.text import Json, one_line

FORMAT = 1
MAX_BYTES = 200_000_000
MAX_SLUG_BYTES = 200


class _Item(msgspec.Struct):
    slug: str
    name: str | None = None
    description: str | None = None
    type: str | None = None
    body: str | None = None


class _Export(msgspec.Struct):
    entries: list[_Item]
    version: int = FORMAT
    layer: str = "shared"


def export(layer: Layer, name: LayerName) -> Json:
    return {"version": FORMAT, "layer": name, "entries": layer.read()}


def may_replace(path: Path) -> bool:
    """Whether the file is empty, or an earlier export."""
    with path.open("rb") as file:
        start = file.read(200)
    return not start or b'"entries"' in start


def import_file(
    layer: Layer, name: LayerName, path: Path, secrets: Secrets, *, overwrite: bool
) -> dict[str, list[str]]:
    """The slugs `imported` and `skipped`. If any entry is refused, none is imported."""
    try:
        data = msgspec.json.decode(documents.read(path, MAX_BYTES), type=_Export, strict=False)
        if data.version != FORMAT:
            raise InputError(f"version {data.version} is not one that this reyn-router reads")
        if name == "shared" and data.layer.lower().startswith("agent"):
            advice = 'pass --agent NAME, or set "layer" to "shared"'
            raise InputError(f"it holds an agent's own entries: {advice}")
        texts = {item.slug: _checked(item, secrets) for item in data.entries}
        for slug, count in Counter(item.slug.casefold() for item in data.entries).items():
            if count > 1:
                raise InputError(f"the slug '{slug}' is there {count} times")
    except (msgspec.DecodeError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {error}. Nothing was imported") from None
    imported = layer.write_all(texts, overwrite=overwrite)
    return {"imported": imported, "skipped": sorted(texts.keys() - set(imported))}


def _checked(item: _Item, secrets: Secrets) -> str:
    slug = item.slug
    if not (slug.isprintable() and is_entry_file(f"{slug}.md")) or set(slug) & set("/\\"):
        raise InputError(f"the slug '{slug}' is not a plain file name")
    if len(slug.encode()) > MAX_SLUG_BYTES:
        raise InputError(f"the slug '{slug[:40]}…' is longer than {MAX_SLUG_BYTES} bytes")
    body = (item.body or "").replace("\r\n", "\n").strip()
    implied = Entry.parse(slug, f"---\n---\n{body}", slug)
    if (kind := (item.type or implied.type).strip().lower()) not in TYPES:
        raise InputError(f"{slug}: type '{item.type}' is not one of {', '.join(TYPES)}")
    description = one_line(item.description or implied.description)
    text = Entry(slug, one_line(item.name or slug), description, kind, body).text()
    if len(text.encode()) > documents.MAX_DOCUMENT_BYTES:
        raise InputError(f"{slug}: an entry holds at most {documents.MAX_DOCUMENT_BYTES:,} bytes")
    if secret := secrets.mentioned(text):
        raise InputError(f"{slug} holds the secret {secret}, which is never stored")
    return text
