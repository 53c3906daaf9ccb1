"""Exporting a layer as JSON, and importing JSON or Markdown."""

from collections import Counter
from pathlib import Path

import msgspec

from router.errors import InputError, RouterError, first
from router.memory.entry import TYPES, Entry, LayerName, is_entry_file
from router.memory.index_file import facts_in_a_line, typed_facts
from router.memory.layer import Layer, entry_files
from router.secrets import Secrets
from router.storage import documents
from router.storage.layout import MEMORY_INDEX
from router.text import Json, one_line

FORMAT = 1
MAX_BYTES = 200_000_000
MAX_SLUG_BYTES = 200


class _Item(msgspec.Struct, forbid_unknown_fields=True):
    slug: str
    name: str | None = None
    description: str | None = None
    type: str | None = None
    body: str | None = None
    extra: Json = {}


class _Export(msgspec.Struct):
    entries: list[Json]
    version: int = FORMAT
    layer: str = "shared"


def export(layer: Layer, name: LayerName) -> Json:
    entries = layer.read()
    if unreadable := sorted(set(layer.slugs()) - {entry.slug for entry in entries}):
        names = ", ".join(first(unreadable, 5))
        raise InputError(f"nothing is exported, since these entries cannot be read: {names}")
    return {"version": FORMAT, "layer": name, "entries": entries}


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
        is_markdown = path.is_dir() or path.suffix.lower() in (".md", ".markdown", ".txt")
        items = _markdown_items(path) if is_markdown else _json_items(path, name)
        entries = [_checked(item, secrets) for item in items]
        for slug, count in Counter(entry.slug.casefold() for entry in entries).items():
            if count > 1:
                raise InputError(f"the slug '{slug}' is there {count} times")
        imported = layer.write_all(entries, overwrite=overwrite)
    except (msgspec.DecodeError, RecursionError, RouterError, OSError) as error:
        reason = str(getattr(error, "strerror", error)).removeprefix(f"{path}: ")
        raise InputError(f"{path}: {reason}. Nothing was imported") from None
    return {"imported": imported, "skipped": sorted({e.slug for e in entries} - set(imported))}


def _json_items(path: Path, name: LayerName) -> list[_Item]:
    data = msgspec.json.decode(documents.read(path, MAX_BYTES), type=_Export, strict=False)
    if data.version != FORMAT:
        raise InputError(f"version {data.version} is not one that this reyn-router reads")
    if name == "shared" and data.layer.lower().startswith("agent"):
        advice = 'pass --agent NAME, or set "layer" to "shared"'
        raise InputError(f"it holds an agent's own entries: {advice}")
    entries = [{key.strip().lower(): value for key, value in e.items()} for e in data.entries]
    if unknown := sorted({key for entry in entries for key in entry} - {*_Item.__struct_fields__}):
        known = "slug, name, description, type and body"
        raise InputError(f"its entries have the keys {', '.join(unknown)}; an entry has {known}")
    return msgspec.convert(entries, list[_Item], strict=False)


def _markdown_items(path: Path) -> list[_Item]:
    """An entry for each file. Of a MEMORY.md, only what was typed beside its list counts."""
    sources = {path.stem: path}
    if path.is_dir():
        sources = {name[:-3]: path / name for name in sorted(entry_files(path))}
        sources |= {"MEMORY": index} if (index := path / MEMORY_INDEX).exists() else {}
    items = []
    for slug, file in sources.items():
        text = documents.read(file)
        if is_index := slug.casefold() == "memory":
            slug, text = "user_imported_notes", typed_facts(text.splitlines())
        if text.strip():
            entry = Entry.parse(slug, text, file)
            description = facts_in_a_line(text) if is_index else entry.description
            items.append(_Item(slug, entry.name, description, entry.type, entry.body, entry.extra))
    if not items:
        raise InputError("it holds no entry")
    return items


def _checked(item: _Item, secrets: Secrets) -> Entry:
    slug = item.slug
    is_plain = slug.isprintable() and "\\" not in slug and all(slug.split("/"))
    if not (is_plain and is_entry_file(f"{slug}.md")):
        raise InputError(f"the slug '{slug}' is not a plain file name")
    if len(slug.encode()) > MAX_SLUG_BYTES:
        raise InputError(f"the slug '{slug[:40]}…' is longer than {MAX_SLUG_BYTES} bytes")
    body = (item.body or "").replace("\r\n", "\n").strip()
    implied = Entry.parse(slug, f"---\n---\n{body}", slug)
    if (kind := (item.type or implied.type).strip().lower()) not in TYPES:
        raise InputError(f"{slug}: type '{item.type}' is not one of {', '.join(TYPES)}")
    description = one_line(item.description or implied.description)
    text = Entry(slug, one_line(item.name or slug), description, kind, body, item.extra).text()
    if len(text.encode()) > documents.MAX_DOCUMENT_BYTES:
        raise InputError(f"{slug}: an entry holds at most {documents.MAX_DOCUMENT_BYTES:,} bytes")
    if secret := secrets.mentioned(text):
        raise InputError(f"{slug} holds the secret {secret}, which is never stored")
    return Entry.parse(slug, text, slug)
