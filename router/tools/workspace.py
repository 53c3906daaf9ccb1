"""The only place that opens a path which a model chose."""

import os
import re
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from router.access.grants import Grants
from router.errors import ToolError
from router.memory.entry import is_entry_file
from router.memory.layer import Layer
from router.search.documents import DocumentFolder
from router.secrets import Secrets
from router.storage import documents, files, locks
from router.storage.globbing import glob
from router.storage.layout import Layout
from router.storage.threads import finish_in_thread
from router.storage.versions import Versions
from router.text import printable_name
from router.tools.base import Output, deny_if
from router.tools.seen import Seen

T = TypeVar("T")

MAX_FILE_BYTES = 10_000_000
_LOCK_FILES = 256
_A_FOLDER = "it is a folder; name a file"


class Workspace(Struct, frozen=True):
    """The files that one call of a tool may reach, by the paths that a model gives.

    It may change only those in `cleared`, which the runner has checked and had approved. So a tool
    that forgets to declare a write is denied it.
    """

    grants: Grants
    layers: Mapping[str, Layer]
    documents: Sequence[DocumentFolder]
    secrets: Secrets
    seen: Seen
    cleared: Collection[Path] = ()

    def resolve(self, path: str, *, follow_link: bool = True) -> Path:
        folder, name = os.path.split(path)
        if not follow_link and (link := self.grants.resolve(folder) / name).is_symlink():
            return link
        return self.grants.resolve(path)

    def may_read(self, resolved: Path) -> bool:
        return not self.grants.refusal("read", resolved)

    def readable(self, path: str) -> Path:
        deny_if(self.grants.refusal("read", resolved := self.resolve(path)))
        return resolved

    def writable(self, resolved: Path) -> Path:
        if resolved not in self.cleared:
            raise ToolError("it is not a file that this op was cleared to change", "denied")
        return resolved

    def read(self, path: str) -> tuple[Path, str]:
        """The file that `path` names or cites, and its text as a model may see it. Blocks."""
        cited = self._cited(path)
        try:
            data = _bytes_of(file := cited or self.readable(path))
            text = documents.decode(data or b"", path)
        except Exception:
            self.seen.failed(cited or self.resolve(path))
            raise
        self.seen.opened(file, data)
        if data is None:
            raise FileNotFoundError(path)
        return file, self.secrets.redact(text)

    def is_folder(self, path: str) -> bool:
        return self.may_read(resolved := self.resolve(path)) and resolved.is_dir()

    def matches(self, folder: str, pattern: str) -> list[str]:
        """A line for each readable path in `folder` that matches. Blocks."""
        names = glob(self.readable(folder), pattern, self.may_read)
        return [f"{printable_name(os.path.join(folder, name))}\n" for name in names]

    def layer_around(self, path: str) -> Layer | None:
        """The memory layer that `path` is, or lies directly in."""
        at = self.resolve(path)
        return next((x for x in self.layers.values() if x.folder in (at, at.parent)), None)

    async def write(self, path: str, text: str) -> Output:
        """Make or replace a file, unless the turn has read it and may have missed some of it."""
        target = self.writable(self.resolve(path))

        def overwrite() -> Output:
            if target.is_dir():
                raise ToolError(_A_FOLDER)
            if objection := self.seen.objection(target, old := _bytes_of(target)):
                raise ToolError(objection)
            output = self._store(path, target, old, text)
            return Output(memory=output.memory, replaced=old not in (None, b"", text.encode()))

        return await self._change(target, overwrite)

    async def update(
        self, path: str, change: Callable[[str], str], *, may_create: bool = False
    ) -> Output:
        """Replace a file's text by what `change` makes of it, with no other write in between."""
        target = self.writable(self.readable(path))

        def rewrite() -> Output:
            if (old := _bytes_of(target)) is None and not may_create:
                raise FileNotFoundError(path)
            return self._store(path, target, old, change((old or b"").decode()))

        return await self._change(target, rewrite)

    async def delete(self, path: str) -> Output:
        target = self.writable(self.resolve(path, follow_link=False))

        def remove() -> Output:
            output = Output()
            if layer := self._layer_of(target):
                output = Output(memory=layer.delete(str(target.relative_to(layer.folder))))
            else:
                if target.is_file() and not target.is_symlink():
                    Versions(self.grants.layout.versions(target)).keep(target)
                target.unlink()
            self.seen.files.pop(str(target), None)
            return output

        return await self._change(target, remove)

    async def _change(self, target: Path, work: Callable[[], Output]) -> Output:
        if layer := self._layer_of(target):
            return await layer.change(work)
        return await change_file(self.grants.layout, target, work)

    def _cited(self, path: str) -> Path | None:
        """The document that a search cites as `path`, unless the agent has a file of that name."""
        if not self.documents or (self.may_read(own := self.resolve(path)) and own.is_file()):
            return None
        found = filter(None, (folder.cited(path) for folder in self.documents))
        return next(filter(self.grants.may_search, found), None)

    def _layer_of(self, path: Path) -> Layer | None:
        layer = next((x for x in self.layers.values() if path.is_relative_to(x.folder)), None)
        if layer and not is_entry_file(str(path.relative_to(layer.folder))):
            raise ToolError("a memory entry is a .md file in its layer's folder")
        return layer

    def _store(self, path: str, target: Path, old: bytes | None, text: str) -> Output:
        output, data = Output(), text.encode()
        if old is None and any(character < " " for character in path):
            raise ToolError("a file's name may not hold a line break or other control character")
        if layer := self._layer_of(target):
            output = Output(memory=layer.write(str(target.relative_to(layer.folder)), text))
        elif len(data) > MAX_FILE_BYTES:
            raise ToolError(f"larger than {MAX_FILE_BYTES:,} bytes")
        elif path.endswith("/") or target == self.resolve(""):
            raise ToolError(_A_FOLDER)
        elif data != old:
            if old:
                Versions(self.grants.layout.versions(target)).keep(target)
            files.replace(target, data)
        self.seen.changed(target, old, data)
        return output


async def change_file(layout: Layout, file: Path, work: Callable[[], T]) -> T:
    """Run `work` in a thread, with `file` held against other turns and processes."""
    async with locks.locked(layout.locks / str(zlib.crc32(os.fsencode(file)) % _LOCK_FILES)):
        return await finish_in_thread(work)


def text_of(file: Path) -> str:
    return documents.decode(_bytes_of(file) or b"", file.name)


def _bytes_of(file: Path) -> bytes | None:
    """None if there is no such file."""
    if not file.exists():
        return None
    if not file.is_file():
        raise ToolError("it is not a regular file")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"larger than {MAX_FILE_BYTES:,} bytes")
    return file.read_bytes()


def with_line_ends_of(text: str, part: str) -> str:
    return re.sub(r"\r?\n", "\r\n", part) if "\r\n" in text else part
