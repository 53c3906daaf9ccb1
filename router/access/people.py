"""People: the end users who are not the owner. All that is theirs lies in one folder."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from glob import iglob
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from router.errors import InputError, LimitError, log
from router.storage import files, locks
from router.storage.layout import Layout, person_folder

RECORD = "person.json"
MAX_ID_CHARACTERS = 20_000
MAX_WAIT_SECONDS = 30


class Person(Struct, frozen=True, dict=True):
    """Somebody who is known by `id` on a channel.

    `channel` is empty for Python and the commands, and CHANNEL/SENDER for a backend's end user.
    """

    id: str
    channel: str = ""

    @cached_property
    def key(self) -> str:
        """What stands for them in paths and logs. It starts alike for all who have one id."""
        return f"{_digest(self.id)[:32]}-{_digest(self.channel)[:12]}"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def checked_id(id: object, of: str) -> str:
    """The id of a user or a conversation, if it can be one."""
    if not isinstance(id, str):
        raise InputError(f"the {of} id must be text, not {type(id).__name__}")
    if not id.strip():
        raise InputError(f"the {of} id is empty")
    if len(id) > MAX_ID_CHARACTERS:
        raise InputError(f"a {of} id holds at most {MAX_ID_CHARACTERS:,} characters")
    if id.encode(errors="replace").decode() != id:
        raise InputError(f"the {of} id is not valid Unicode")
    return id


@asynccontextmanager
async def present(layout: Layout, person: Person) -> AsyncIterator[None]:
    """Held during each of their turns, so that erasing them waits for it. The first enrols them."""
    while True:
        with files.opened(_record_of(layout, person.key), os.O_RDWR) as descriptor:
            # A record with no links was erased after it was opened.
            if locks.try_lock(descriptor, shared=True) and os.fstat(descriptor).st_nlink:
                _fill(descriptor, person)
                yield
                return
        await asyncio.sleep(locks.MAX_POLL_SECONDS)


@contextmanager
def absent(layout: Layout, key: str) -> Iterator[None]:
    """Waits until a person has no turn running, and holds back new ones. Blocks."""
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    with files.opened(_record_of(layout, key), os.O_RDWR) as descriptor:
        while not locks.try_lock(descriptor):
            if time.monotonic() > deadline:
                running = f"a turn of this user's is still running after {MAX_WAIT_SECONDS} s"
                raise LimitError(f"nothing was erased: {running}. Try again once it has ended")
            time.sleep(locks.MAX_POLL_SECONDS)
        yield


def enrol(layout: Layout, person: Person) -> None:
    with files.opened(_record_of(layout, person.key), os.O_RDWR) as descriptor:
        _fill(descriptor, person)


def _fill(descriptor: int, person: Person) -> None:
    if not os.fstat(descriptor).st_size:
        os.pwrite(descriptor, msgspec.json.encode(person), 0)


def _record_of(layout: Layout, key: str) -> str:
    return f"{layout.root}/{person_folder(key)}/{RECORD}"


def with_key(layout: Layout, key: str) -> Person | None:
    return _read(_record_of(layout, key))


def namesakes(layout: Layout, id: str) -> list[Person]:
    """Everybody who has this id, on any channel."""
    start = Person(checked_id(id, "user")).key.partition("-")[0]
    records = sorted(layout.person(start).parent.glob(f"{start}-*/{RECORD}"))
    return list(filter(None, map(_read, records)))


def everybody(layout: Layout) -> Iterator[Person]:
    records = iglob(f"*/*/*/{RECORD}", root_dir=layout.people)
    return filter(None, (_read(f"{layout.people}/{record}") for record in records))


def _read(record: str | Path) -> Person | None:
    with suppress(FileNotFoundError), open(record, "rb") as file:
        try:
            return msgspec.json.decode(file.read(), type=Person)
        except msgspec.DecodeError as error:
            log.warning("%s is damaged, and passed over: %s", record, error)
    return None
