"""A layer of memory: one folder of entries, with their versions and their index."""

import glob
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from router.errors import ConfigError, InputError, log
from router.memory.entry import Entry, Fact, MemoryChange, is_entry_file, name_key, slug_for
from router.memory.index_file import facts_in_a_line, take_typed_text, write_index
from router.search.folder import SearchableFolder
from router.storage import documents, files, locks
from router.storage.layout import MEMORY_INDEX
from router.storage.threads import finish_in_thread, in_thread
from router.storage.versions import Versions
from router.text import one_line

T = TypeVar("T")


class Entries:
    """A layer's readable entries at one moment. `all` are in the order of their files' names."""

    def __init__(self, items: Mapping[str, Entry | None]) -> None:
        self.all = list(filter(None, items.values()))

    @cached_property
    def by_name_length(self) -> dict[str, list[Entry]]:
        """Those of type `user`, those of type `feedback`, and the `other`s."""
        groups: dict[str, list[Entry]] = {"user": [], "feedback": [], "other": []}
        for entry in sorted(self.all, key=lambda entry: len(entry.name)):
            groups.get(entry.type, groups["other"]).append(entry)
        return groups


class Layer:
    """One folder of entries. A turn reads it after `update`, and alters it through `change`.

    A command, which has no other conversation to hold up, uses `read` and `locked` instead.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.realpath(folder))
        self._lock_file = self.folder / ".lock"
        self._index_file = self.folder / MEMORY_INDEX
        self._files: SearchableFolder[Entry, Entries] = SearchableFolder(
            self.folder,
            entry_files,
            self._load,
            Entries,
            texts=lambda entry: [entry.searchable()],
            cache=self.folder / ".cache" / "entries",
            shape=Entry,
        )
        # The entries that MEMORY.md was last made from, and its signature then.
        self._indexed: tuple[Entries, files.Signature | None] = self.entries, None

    @property
    def entries(self) -> Entries:
        """As last read."""
        return self._files.view

    def slugs(self) -> list[str]:
        """As last read, and with those of unreadable entries."""
        return sorted(name[:-3] for name in self._files.items)

    def versions(self, slug: str) -> Versions:
        return Versions(self.folder / ".versions" / slug, ".md", may_be_large=False)

    def slugs_with_versions(self) -> set[str]:
        return {name.rpartition("/")[0] for name in entry_files(self.folder / ".versions")}

    def search(self, query: str, limit: int) -> list[Entry]:
        """The best matches among the entries as last read. Blocks."""
        return [entry for entry, _ in self._files.search(query, limit)]

    async def update(self) -> None:
        """Read what has changed, and mend MEMORY.md. It never waits for a writer."""
        await self._files.update()
        if not (self._files.catching_up or self._index_is_current()):
            await in_thread(self._mend_index)

    async def follow(self) -> None:
        """Start to read any change to the listing, for a process that is often idle."""
        await self._files.follow()

    def read(self) -> list[Entry]:
        """Like `update`, but blocking. Returns the entries."""
        self._files.refresh()
        if not self._index_is_current():
            self._mend_index()
        return self.entries.all

    async def change(self, work: Callable[[], T]) -> T:
        """Run `work`, which may write and delete, in a thread that has the layer to itself."""

        def held(lock: int) -> T:
            with self._held(lock):
                return work()

        async with locks.locked(self._lock_file) as lock:
            if not self._index_is_current():  # So that no reader waits behind a bulk change.
                await self._files.update()
            return await finish_in_thread(held, lock)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Like `change`, but blocking."""
        with locks.locked_blocking(self._lock_file) as lock, self._held(lock):
            yield

    def entry_for(
        self, fact: Fact, day: str = "", was_shown: Callable[[str], bool] = lambda text: False
    ) -> tuple[Entry, bool]:
        """The entry that saving `fact` on `day` gives, and whether the layer has just that already.

        It takes its namesake's place, or else a new one. `was_shown` tells whether the fact's
        author has seen a text, and so may replace it.
        """
        name, body = one_line(fact.name), fact.body.strip()
        description = one_line(fact.description or body.partition("\n")[0])
        key, known = name_key(name), self.entries.all
        namesake = next((entry for entry in known if name_key(entry.name) == key), None)
        for entry in [namesake] if namesake else known:
            if entry.says(name, description, body):
                return entry, True
        base = slug_for(fact.type, name)
        numbered = (base if n == 1 else f"{base}_{n}" for n in count(1))
        free = (slug for slug in numbered if not os.path.lexists(self.folder / f"{slug}.md"))
        new = Entry(
            "", name, description, fact.type, body or description, {"saved": day} if day else {}
        )
        if namesake:
            return namesake.corrected(new, body_was_seen=was_shown(namesake.body)), False
        return replace(new, slug=next(free)), False

    def write(self, name: str, text: str, entry: Entry | None = None) -> MemoryChange:
        """`entry` is what `text` says, if that is known."""
        data, path = text.encode(), self.folder / name
        if len(data) > documents.MAX_DOCUMENT_BYTES:
            raise InputError(f"an entry holds at most {documents.MAX_DOCUMENT_BYTES:,} bytes")
        entry, old = entry or Entry.parse(name[:-3], text, name), self._files.items.get(name)
        if path.is_file():
            if path.read_bytes() == data:
                return MemoryChange("unchanged", entry.slug, entry.name, entry.description)
            self.versions(entry.slug).keep(path)
        files.replace(path, data, alone=True)
        self._files.record({name: (entry, data)})
        replaced = old.gist() if old else None
        if old and old.body in entry.body:
            replaced = old.description
        return MemoryChange("saved", entry.slug, entry.name, entry.description, replaced)

    def write_all(self, entries: Sequence[Entry], *, overwrite: bool) -> list[str]:
        """Write all these entries or none, and return the slugs written. It takes the lock itself.

        All that needs room or time is done first, so that the layer is held only for the renames.
        """
        files.make_folder(self.folder)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=self.folder) as staging:
            staged = {f"{entry.slug}.md": (entry, entry.text().encode()) for entry in entries}
            for name, (_, data) in staged.items():
                files.replace(Path(staging, "new", name), data)
            with self.locked():
                taken = set() if overwrite else {slug.casefold() for slug in self.slugs()}
                new = {n: item for n, item in staged.items() if n[:-3].casefold() not in taken}
                self._move_in(Path(staging), new)
                self._files.record(new)
        return [name[:-3] for name in new]

    def _move_in(self, staging: Path, new: Mapping[str, tuple[Entry, bytes]]) -> None:
        """Rename the staged files into place, and back again if one cannot be."""
        with ExitStack() as undo:
            for number, (name, (entry, data)) in enumerate(new.items()):
                files.make_folder((path := self.folder / name).parent)
                if path.is_file():
                    if path.read_bytes() != data:
                        self.versions(entry.slug).keep(path)
                    os.link(path, old := staging / str(number), follow_symlinks=False)
                    undo.callback(os.replace, old, path)
                else:
                    undo.callback(path.unlink, missing_ok=True)
                os.replace(staging / "new" / name, path)
            undo.pop_all()

    def restore(self, slug: str, version: Path) -> None:
        """Bring a version back byte for byte. What it replaces becomes a version in turn."""
        data, path = version.read_bytes(), self.folder / f"{slug}.md"
        if path.is_file():
            self.versions(slug).keep(path)
        files.replace(path, data, alone=True)
        self._files.refresh(rescan=True)

    def delete(self, name: str) -> MemoryChange:
        slug, path = name[:-3], self.folder / name
        if not path.is_file():
            raise FileNotFoundError(path)
        old = self._files.items.get(name) or Entry.unreadable(slug)
        self.versions(slug).keep(path)
        path.unlink()
        self._files.record({}, deleted=name)
        return MemoryChange("forgot", slug, old.name, old.description)

    def purge(self, slug: str) -> None:
        """Delete an entry with its versions and drafts, and whatever was derived from it."""
        with self.locked():
            (self.folder / f"{slug}.md").unlink(missing_ok=True)
            self._files.refresh(rescan=True)
            drafts = self.folder.glob(f".drafts/{glob.escape(slug)}.*")
            for file in (*drafts, *self.folder.glob(".cache/*"), *self.folder.glob(".saving.tmp")):
                file.unlink()
            for copy in self.folder.glob(f"{MEMORY_INDEX}.*.bak"):
                lines = copy.read_bytes().splitlines(True)
                files.replace(copy, b"".join(x for x in lines if f"({slug}.md)".encode() not in x))
            self.versions(slug).delete()

    @contextmanager
    def _held(self, lock: int) -> Iterator[None]:
        """Start from what is on disk, and leave MEMORY.md true."""
        self._files.refresh(rescan=self._index_was_changed())
        yield
        with self._reindexing():
            self._write_index(lock)

    def _mend_index(self) -> None:
        """Rewrite MEMORY.md, unless a writer holds the layer and so is about to."""
        with self._reindexing(), files.opened(self._lock_file, os.O_RDWR) as lock:
            if not locks.try_lock(lock):
                return
            if self._files.refresh(unless_bulk=True, rescan=self._index_was_changed()):
                self._write_index(lock)

    def _write_index(self, lock: int) -> None:
        if not self._index_is_current():
            if typed := take_typed_text(self._index_file, self.entries.all, lock):
                self._adopt(typed)
            write_index(self._index_file, (entries := self.entries).all, lock)
            self._indexed = entries, files.signature(self._index_file)
            self._files.accept_listing()

    def _adopt(self, typed: str) -> None:
        """Make an entry of what was typed into MEMORY.md."""
        names = (f"Typed notes {number}" for number in count(1))
        taken = {name_key(entry.name) for entry in self.entries.all}
        name = next(name for name in names if name_key(name) not in taken)
        fact = Fact(name=name, description=facts_in_a_line(typed), body=typed)
        entry, _ = self.entry_for(fact)
        self.write(f"{entry.slug}.md", entry.text())
        log.info("What was typed into %s is now the entry %s", self._index_file, entry.slug)

    @contextmanager
    def _reindexing(self) -> Iterator[None]:
        """MEMORY.md is derived, so a failure to write it undoes nothing and is tried again."""
        try:
            yield
        except (OSError, InputError) as error:
            log.warning("%s cannot be reindexed: %s", self.folder, error)

    def _index_was_changed(self) -> bool:
        """Another process's save shows in MEMORY.md, even within one tick of the folder's time."""
        return files.signature(self._index_file) != self._indexed[1]

    def _index_is_current(self) -> bool:
        return self._indexed == (self.entries, files.signature(self._index_file))

    def _load(self, path: Path) -> Entry | None:
        try:
            (name := str(path.relative_to(self.folder))).encode()
            return Entry.parse(name[:-3], documents.read(path), path)
        except UnicodeEncodeError:
            log.warning("passing over a memory entry: %s: its name is not UTF-8", path)
        except ConfigError as error:
            log.warning("passing over a memory entry: %s", error)
        return None


def entry_files(folder: Path, prefix: str = "") -> Iterator[str]:
    """The entries in a folder and in those below it. A link to a folder is not followed."""
    with suppress(FileNotFoundError), os.scandir(f"{folder}/{prefix}") as found:
        for item in found:
            if item.name[0] != "." and item.is_dir(follow_symlinks=False):
                yield from entry_files(folder, f"{prefix}{item.name}/")
            elif is_entry_file(prefix + item.name):
                yield prefix + item.name
