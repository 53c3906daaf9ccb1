"""The folders of documents that the `recall` op searches, cut into passages."""

import logging
import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from router import documents
from router.errors import ConfigError
from router.messages import Hit
from router.search import Catalog, Text, best_of
from router.watching import Watched

log = logging.getLogger("router")

ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")
MAX_FILES = 20_000
MAX_FILE_BYTES = 10_000_000
PASSAGE_CHARACTERS = 900

_HEADING = re.compile(r"(#{1,6})[ \t]+(.*?)(?:[ \t]+#+)?[ \t]*$")
_UNDERLINE = re.compile(r"={3,}|-{3,}|~{5,}")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_FRONTMATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)

Document = tuple[str, list[Text]]
"""A file's path in its folder, and each passage under its heading."""


class Shelf:
    """One folder. `label` stands for it in results, which must hold no absolute path."""

    def __init__(self, folder: Path, label: str, cache: Path) -> None:
        self._label = label
        self._watched = Watched(folder, document_files, self._load)
        self._catalog = Catalog(self._watched, cache, Document, _searchable)

    def search(self, query: str, limit: int) -> list[Hit]:
        self._watched.expire()  # A folder's own time does not show a change further down.
        self._catalog.refresh()
        return [
            Hit(
                os.path.normpath(f"{self._label}/{document[0]}"),
                *document[1][position],
                os.path.realpath(self._watched.folder / document[0]),
            )
            for document, position in self._catalog.search(query, limit)
            if document
        ]

    def _load(self, path: Path) -> Document | None:
        try:
            text = documents.read(path, MAX_FILE_BYTES)
        except ConfigError as error:
            log.warning("passing over a document: %s", error)
            return None
        name = os.fsencode(path.relative_to(self._watched.folder)).decode(errors="replace")
        return name, list(_passages(text))


def search_shelves(shelves: Sequence[Shelf], query: str, limit: int) -> list[Hit]:
    rankings = (shelf.search(query, limit) for shelf in shelves)
    found = best_of(query, rankings, lambda hit: (f"{hit.path} {hit.heading}", hit.text))
    return list(dict.fromkeys(found))[:limit]


def _searchable(document: Document | None) -> list[Text]:
    name, passages = document or ("", [])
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
    trail: dict[int, str] = {}
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        under_text = bool(lines and lines[-1].strip())
        if mark := _FENCE.match(line):
            if fence and mark[1].startswith(fence):
                fence = ""
            elif not fence and not (under_text and len(mark[1]) > 4):  # Else an underline.
                fence = mark[1]
        if not fence and (marked := _HEADING.match(line)):
            level, title = len(marked[1]), marked[2]
        elif not fence and under_text and _UNDERLINE.fullmatch(line.rstrip()):
            level, title = 1 if line[0] == "=" else 2, lines.pop().strip()
        else:
            lines.append(line)
            continue
        yield " > ".join(trail.values()), "\n".join(lines)
        trail, lines = {n: t for n, t in trail.items() if n < level} | {level: title[:200]}, []
    yield " > ".join(trail.values()), "\n".join(lines)
