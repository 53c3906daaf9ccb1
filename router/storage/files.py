"""Atomic writes and appends."""

import errno
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

Signature = tuple[int, int, int]

LOOP = Path("/dev/null/loop")
PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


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


def replace(
    path: Path, data: str | bytes, *, private: bool = True, sync: bool = True, alone: bool = False
) -> None:
    """Give `path` this content, all or nothing. Derived files need no `sync`.

    A writer that is `alone` in the folder, by a lock, reuses what a killed one left behind.
    """
    if path.is_symlink():
        path, alone = path.resolve(), False
    writer = "saving" if alone else f"{os.getpid()}-{threading.get_ident()}"
    temporary = path.with_name(f".{writer}.tmp")
    try:
        with open(
            open_creating(temporary, os.O_WRONLY | os.O_TRUNC, private=private), "wb"
        ) as file:
            with suppress(FileNotFoundError):
                mode = stat.S_IMODE(path.stat().st_mode)
                os.fchmod(file.fileno(), mode & PRIVATE_FOLDER if private else mode)
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            if sync:
                os.fsync(file)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


@contextmanager
def opened(path: Path | str, flags: int = os.O_RDWR | os.O_APPEND) -> Iterator[int]:
    """The descriptor of a private file, which is created if it is missing."""
    descriptor = open_creating(path, flags)
    try:
        if (status := os.fstat(descriptor)).st_mode & 0o077 and status.st_uid == os.getuid():
            os.fchmod(descriptor, PRIVATE_FILE)
        yield descriptor
    finally:
        os.close(descriptor)


def append_lines(descriptor: int, data: bytes) -> None:
    """Add whole lines to a file opened for appending, even if its last writer died in mid-line.

    One write puts them at the end in one piece, so writers need no lock.
    """
    size = os.lseek(descriptor, 0, os.SEEK_END)
    if size and os.pread(descriptor, 1, size - 1) != b"\n":
        data = b"\n" + data
    if (written := os.write(descriptor, data)) < len(data):
        if os.fstat(descriptor).st_size == size + written:
            os.ftruncate(descriptor, size)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def append_record(path: Path | str, record: object) -> None:
    """Add one line of JSON to a log."""
    with opened(path) as descriptor:
        append_lines(descriptor, msgspec.json.encode(record) + b"\n")


def overwrite_lines(path: Path, change: Callable[[bytes], bytes | None]) -> None:
    """Put what `change` gives in place of a line, padded to its length. It must be no longer.

    The file stays where it is, so nothing is lost that another process appends meanwhile.
    """
    with suppress(FileNotFoundError), open(path, "r+b") as file:
        position, has_changed = 0, False
        for whole in file:
            if (new := change(line := whole.rstrip(b"\n"))) is not None:
                assert len(new) <= len(line)
                os.pwrite(file.fileno(), new.ljust(len(line)), position)
                has_changed = True
            position += len(whole)
        if has_changed:
            os.fsync(file)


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
    return status.st_ctime_ns, status.st_size, status.st_ino


def real_path(path: str | os.PathLike[str]) -> Path:
    """`path` with no link left in it; or LOOP if its links go round, where realpath gives up."""
    with suppress(OSError):
        return Path(os.path.realpath(path, strict=True))
    real = Path(os.path.realpath(path))
    return LOOP if any(map(os.path.islink, (real, *real.parents))) else real
