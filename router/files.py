"""Atomic writes, appends, locks, and noticing that files changed."""

import fcntl
import os
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")
Signature = tuple[int, int, int]

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


def read_text(path: Path) -> str:
    with open(path, encoding="utf-8-sig") as file:
        return file.read()


def make_folder(folder: Path | str, *, private: bool = True) -> None:
    """Unlike os.makedirs, gives the missing parents the same mode."""
    try:
        with suppress(FileExistsError):
            os.mkdir(folder, PRIVATE_FOLDER if private else 0o777)
    except FileNotFoundError:
        make_folder(os.path.dirname(folder), private=private)
        make_folder(folder, private=private)


def open_creating(path: Path | str, flags: int, *, private: bool = True) -> int:
    """A descriptor for `path`, which is created with its folders if it is missing."""
    mode = PRIVATE_FILE if private else 0o666
    try:
        return os.open(path, flags | os.O_CREAT, mode)
    except FileNotFoundError:
        make_folder(os.path.dirname(path), private=private)
        return os.open(path, flags | os.O_CREAT, mode)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def replace(path: Path, data: str | bytes, *, private: bool = True, sync: bool = True) -> None:
    """Give `path` this content, all or nothing. Derived files need no `sync`."""
    if path.is_symlink():
        path = path.resolve()
    temporary = path.with_name(f".{os.getpid()}-{threading.get_ident()}.tmp")
    descriptor = open_creating(temporary, os.O_WRONLY | os.O_TRUNC, private=private)
    try:
        with suppress(FileNotFoundError):
            mode = stat.S_IMODE(path.stat().st_mode)
            os.fchmod(descriptor, mode & PRIVATE_FOLDER if private else mode)
        write_all(descriptor, data.encode() if isinstance(data, str) else data)
        if sync:
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path | str) -> Iterator[int]:
    """Hold a private file against other processes, and yield its descriptor. Never await inside."""
    descriptor = open_creating(path, os.O_RDWR)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if (status := os.fstat(descriptor)).st_mode & 0o077 and status.st_uid == os.getuid():
            os.fchmod(descriptor, PRIVATE_FILE)
        yield descriptor
    finally:
        os.close(descriptor)


def append_lines(descriptor: int, data: bytes) -> None:
    """Add whole lines to a locked file, even if its last writer died in mid-line."""
    size = os.lseek(descriptor, 0, os.SEEK_END)
    if size and os.pread(descriptor, 1, size - 1) != b"\n":
        data = b"\n" + data
    try:
        write_all(descriptor, data)
    except OSError:
        os.ftruncate(descriptor, size)
        raise


def lines_backwards(descriptor: int) -> Iterator[bytes]:
    """The lines of a file, last first, reading no more of it than is consumed."""
    position, block, partial = os.fstat(descriptor).st_size, 4096, b""
    while position:
        size = min(block, position)
        position -= size
        partial, *lines = (os.pread(descriptor, size, position) + partial).split(b"\n")
        yield from reversed(lines)
        block = max(16384, 2 * len(partial))
    yield partial


def signature(path: str | Path) -> Signature | None:
    """Differs when a file's content does; None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _content(path: str) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.read(descriptor, 65536)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


class Watched(Generic[T]):
    """The parsed files of a folder, each read again only when it has changed.

    `locate` maps a name in the folder to the file that stands for it, relative to the folder,
    or to None.
    """

    ALWAYS_SCAN_UP_TO = 64
    SCAN_EVERY_SECONDS = 0.5
    # File times move in ticks, so a file this fresh can change again and keep its signature.
    # Until then, its content stands for it.
    SETTLED_AFTER_NS = 20_000_000

    def __init__(
        self, folder: Path, locate: Callable[[str], str | None], parse: Callable[[Path], T]
    ) -> None:
        self.folder = folder
        self.items: dict[str, T] = {}
        self._locate = locate
        self._parse = parse
        self._stamps: dict[str, Signature | bytes | None] = {}
        self._folder_signature: Signature | None = None
        self._scanned_at = 0.0

    def refresh(self) -> bool:
        """Bring `items` up to date, in name order, and say whether it changed.

        A large folder is scanned when its listing changes, and otherwise twice a second.
        """
        folder_signature = signature(self.folder)
        if (
            len(self.items) > self.ALWAYS_SCAN_UP_TO
            and folder_signature == self._folder_signature
            and time.monotonic() - self._scanned_at < self.SCAN_EVERY_SECONDS
        ):
            return False
        items: dict[str, T] = {}
        stamps: dict[str, Signature | bytes | None] = {}
        settled = time.time_ns() - self.SETTLED_AFTER_NS
        for name in sorted(os.listdir(self.folder)) if folder_signature else ():
            file = self._locate(name)
            if file is None or (current := signature(path := f"{self.folder}/{file}")) is None:
                continue
            stamp = known = self._stamps.get(name)
            if known != current:
                stamp = current if current[0] < settled else _content(path) or current
            items[name] = self.items[name] if known == stamp else self._parse(Path(path))
            stamps[name] = stamp
        changed = items != self.items
        self.items, self._stamps = items, stamps
        self._folder_signature, self._scanned_at = folder_signature, time.monotonic()
        return changed

    def expire(self) -> None:
        """Make the next refresh scan, however large the folder."""
        self._folder_signature = None

    def put(self, name: str, item: T) -> None:
        """Note a file that this process just wrote, to spare a scan."""
        is_new = name not in self.items
        self.items[name], self._stamps[name] = item, None
        if is_new:
            self.items = dict(sorted(self.items.items(), key=lambda pair: pair[0]))

    def discard(self, name: str) -> None:
        self.items.pop(name, None)
        self._stamps.pop(name, None)
