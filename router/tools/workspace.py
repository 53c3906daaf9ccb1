"""The only place that opens a path which a model chose."""

import os
import re
import zlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from msgspec import Struct

from router.access.grants import Grants
from router.memory.entry import is_entry_file
from router.memory.layer import Layer
from router.secrets import Secrets
from router.storage import files, locks
from router.storage.globbing import glob
from router.storage.threads import finish_in_thread
from router.tools.base import Output, ToolError, deny_if

MAX_FILE_BYTES = 10_000_000
_LOCK_FILES = 256


class Workspace(Struct, frozen=True):
    """The files that one call of a tool may reach, by the paths that a model gives.

    It may change only those in `cleared`, which the runner has checked and had approved. So a tool
    that forgets to declare a write is denied it.
    """

    grants: Grants
    layers: Mapping[str, Layer]
    secrets: Secrets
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

    def shown_text(self, path: str) -> str:
        """A file's text as a model may see it. Blocks."""
        return self.secrets.redact(text_of(self.readable(path))).removeprefix("\ufeff")

    def matches(self, folder: str, pattern: str) -> list[str]:
        """A line for each readable path in `folder` that matches. Blocks."""
        names = glob(self.readable(folder), pattern, self.may_read)
        return [f"{os.path.join(folder, name)}\n" for name in names]

    def layer_around(self, path: str) -> Layer | None:
        """The memory layer that `path` is, or lies directly in."""
        at = self.resolve(path)
        return next((x for x in self.layers.values() if x.folder in (at, at.parent)), None)

    async def write(self, path: str, text: str) -> Output:
        target = self.writable(self.resolve(path))
        return await self._change(target, lambda: self._store(path, target, text))

    async def update(
        self, path: str, change: Callable[[str], str], *, may_create: bool = False
    ) -> Output:
        """Replace a file's text by what `change` makes of it, with no other write in between."""
        target = self.writable(self.readable(path))

        def rewrite() -> Output:
            text = "" if may_create and not target.exists() else text_of(target)
            return self._store(path, target, change(text))

        return await self._change(target, rewrite)

    async def delete(self, path: str) -> Output:
        target = self.writable(self.resolve(path, follow_link=False))

        def remove() -> Output:
            if layer := self._layer_of(target):
                return Output(memory=layer.delete(target.name))
            target.unlink()
            return Output()

        return await self._change(target, remove)

    async def _change(self, target: Path, work: Callable[[], Output]) -> Output:
        """Run `work` in a thread, with `target` held against other turns and processes."""
        if layer := self._layer_of(target):
            return await layer.change(work)
        number = zlib.crc32(os.fsencode(target)) % _LOCK_FILES
        async with locks.locked(self.grants.layout.locks / str(number)):
            return await finish_in_thread(work)

    def _layer_of(self, path: Path) -> Layer | None:
        layer = next((x for x in self.layers.values() if path.is_relative_to(x.folder)), None)
        if layer and not (path.parent == layer.folder and is_entry_file(path.name)):
            raise ToolError("a memory entry is a .md file directly in its layer's folder")
        return layer

    def _store(self, path: str, target: Path, text: str) -> Output:
        if layer := self._layer_of(target):
            return Output(memory=layer.write(target.name, text))
        if len(data := text.encode()) > MAX_FILE_BYTES:
            raise ToolError(f"larger than {MAX_FILE_BYTES:,} bytes")
        if target.is_dir() or path.endswith("/") or target == self.resolve(""):
            raise ToolError("it is a folder; name a file")
        same_size = target.is_file() and target.stat().st_size == len(data)
        if not (same_size and target.read_bytes() == data):
            files.replace(target, data)
        return Output()


def text_of(path: Path) -> str:
    """The text exactly as stored, so that an edit keeps the file's line ends."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"larger than {MAX_FILE_BYTES:,} bytes")
    if not path.is_file():
        raise ToolError("it is not a regular file")
    return path.read_bytes().decode()


def with_line_ends_of(text: str, part: str) -> str:
    return re.sub(r"\r?\n", "\r\n", part) if "\r\n" in text else part
