"""Folders of documents, cut into passages that can be searched."""

import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from router.errors import ConfigError, log
from router.search.folder import SearchableFolder
from router.search.text_index import Text, best_of
from router.storage import documents
from router.storage.files import real_path
from router.storage.locks import queue
from router.storage.threads import in_thread
from router.text import printable_name

ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")
MAX_FILES = 20_000
MAX_FILE_BYTES = 10_000_000
PASSAGE_CHARACTERS = 900
# How many matches are looked through for those that the agent may read.
MAX_CANDIDATES = 1000

# reStructuredText underlines a heading with what Markdown takes for a fence.
_TILDE_UNDERLINE = re.compile(r"(?<=\S\n)~{5,}[ \t]*$", re.MULTILINE)
_FRONTMATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)

Document = tuple[str, list[Text]]
"""A file's path in its folder, and each passage under its heading."""


class Passage(NamedTuple):
    """A part of a document or of a memory entry. `file` is where `path` really lies."""

    path: str
    heading: str
    text: str
    file: str


class DocumentFolder:
    """A folder of documents, or one. `label` stands for it in results, which hold no whole path."""

    def __init__(self, path: Path, label: str, cache: Path) -> None:
        is_one = path.suffix.lower() in ENDINGS and not path.is_dir()
        self._only = path.name if is_one else ""
        self._folder = folder = path.parent if is_one else path
        self._label = os.path.dirname(label) or "." if is_one else label
        self._index = SearchableFolder(
            folder, self._files, self._load, len, texts=_searchable, cache=cache, shape=Document
        )

    def search(self, query: str, limit: int, allowed: Callable[[Path], bool]) -> list[Passage]:
        self._index.refresh(rescan=True)  # A folder's own time shows no change further down.
        found: list[Passage] = []
        for (name, passages), position in self._index.search(query, MAX_CANDIDATES):
            if len(found) < limit and allowed(file := real_path(self._folder / name)):
                shown = printable_name(os.path.normpath(f"{self._label}/{name}"))
                found.append(Passage(shown, *passages[position], str(file)))
        return found

    def cited(self, path: str) -> Path | None:
        """The document that a passage names as `path`, if it lies here."""
        name = os.path.relpath(path, self._label) if path and not os.path.isabs(path) else ""
        is_hidden = any(part[:1] == "." or part == "node_modules" for part in name.split("/"))
        is_document = name.lower().endswith(ENDINGS) and not is_hidden and self._only in ("", name)
        return real_path(file) if is_document and (file := self._folder / name).is_file() else None

    def _files(self, folder: Path) -> list[str]:
        return [self._only] if self._only else document_files(folder)

    def _load(self, path: Path) -> Document | None:
        try:
            text = documents.read(path, MAX_FILE_BYTES)
        except ConfigError as error:
            log.warning("passing over a document: %s", error)
            return None
        name = os.fsencode(path.relative_to(self._folder)).decode(errors="replace")
        return name, list(_passages(text))


async def search_documents(
    folders: Sequence[DocumentFolder], query: str, limit: int, allowed: Callable[[Path], bool]
) -> list[Passage]:
    # A turn gives up the GIL dozens of times, and would wait 5 ms for each beside a long document.
    sys.setswitchinterval(min(sys.getswitchinterval(), 0.0003))
    rankings = []
    for folder in folders:
        async with queue(folder):  # Or a first indexing would fill the threads with its waiters.
            rankings.append(await in_thread(folder.search, query, limit, allowed))
    found = best_of(query, rankings, lambda hit: (f"{hit.path} {hit.heading}", hit.text))
    return list(dict.fromkeys(found))[:limit]


def _searchable(document: Document) -> list[Text]:
    name, passages = document
    return [(f"{os.path.splitext(name)[0]} {heading}", text) for heading, text in passages]


def document_files(folder: Path) -> list[str]:
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        below = "" if parent == str(folder) else f"{os.path.relpath(parent, folder)}/"
        found += [below + n for n in names if n.lower().endswith(ENDINGS) and n[0] != "."]
        if len(found) > MAX_FILES:
            raise ConfigError(f"docs: {folder.name} holds more than {MAX_FILES:,} documents")
    return found


def _passages(text: str) -> Iterator[Text]:
    """Whole paragraphs where they fit, under the trail of headings that leads to them."""
    for heading, section in _sections(_FRONTMATTER.sub("", text)):
        passage = ""
        for paragraph in re.split(r"\n\s*\n", section.strip()):
            pieces = [paragraph]
            if len(paragraph) > PASSAGE_CHARACTERS:
                pieces = textwrap.wrap(paragraph, PASSAGE_CHARACTERS, replace_whitespace=False)
            for piece in pieces:
                if passage and len(passage) + len(piece) > PASSAGE_CHARACTERS:
                    yield heading, passage
                    passage = ""
                passage = f"{passage}\n\n{piece}" if passage else piece
        if passage:
            yield heading, passage


def _sections(text: str) -> Iterator[Text]:
    """The text under each heading, with the trail of headings that leads to it."""
    trail: dict[int, str] = {}
    lines, start = text.split("\n"), 0
    for token, content in pairwise(_block_parser().parse(_TILDE_UNDERLINE.sub("---", text))):
        if token.type == "heading_open" and not token.level:
            *before, title = content.content.split("\n")
            yield " > ".join(trail.values()), "\n".join(lines[start : token.map[0] + len(before)])
            level, start = int(token.tag[1]), token.map[1]
            trail = {n: t for n, t in trail.items() if n < level} | {level: title.strip()[:200]}
    yield " > ".join(trail.values()), "\n".join(lines[start:])


@cache
def _block_parser() -> Any:
    from markdown_it import MarkdownIt  # Most chats read no document.

    return MarkdownIt("zero").enable(["heading", "lheading", "fence"]).disable("inline")
