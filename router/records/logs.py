"""Erases lines of the event log and of histories in place, while others may append to them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from router.journal.event_log import ERASED
from router.memory.traces import Traces
from router.storage import files
from router.text import Json

_CHAIN = re.compile(rb'"chain_id": ?"([^"]+)"')

Test = Callable[[bytes], bool]


def event_files(events: Path) -> list[Path]:
    return sorted(events.rglob("*.jsonl"))


def matching(logs: Iterable[Path], test: Test) -> Iterator[Json]:
    """The data of each event that passes the test."""
    for log in logs:
        with log.open("rb") as lines:
            yield from (_decoded(line).get("data", {}) for line in lines if test(line))


def of_person(key: str) -> Test:
    """With no key, the lines that are no person's. In a user's text, the quotes are escaped."""
    mark = f'"person":"{key}'.encode()
    return lambda line: (mark in line) == bool(key)


def of_chains(chains: Collection[str]) -> Test:
    wanted = {chain.encode() for chain in chains}
    return lambda line: not wanted.isdisjoint(_CHAIN.findall(line))


def erase(logs: Iterable[Path], test: Test) -> None:
    for log in logs:
        files.overwrite_lines(log, lambda line: _blank(line) if test(line) else None)


def hide(logs: Iterable[Path], traces: Traces, test: Test) -> None:
    def hidden(line: bytes) -> bytes | None:
        if not (test(line) and traces.are_in(line.decode(errors="replace"))):
            return None
        new = msgspec.json.encode(traces.hidden(record := _decoded(line)))
        return new if record and len(new) <= len(line) else _blank(line)

    for log in logs:
        files.overwrite_lines(log, hidden)


def _blank(line: bytes) -> bytes:
    """What keeps an event's time, or a message's place, and says nothing."""
    old, new = _decoded(line), b""
    if "timestamp" in old:
        new = msgspec.json.encode({"type": ERASED, "timestamp": old["timestamp"], "data": {}})
    elif "role" in old:
        place = {key: old[key] for key in ("ts", "seq") if key in old}
        meta = {key: value for key, value in old.get("meta", {}).items() if key == "conversation"}
        meta["unanswered"] = ERASED
        new = msgspec.json.encode({"role": "user", "text": "", **place, "meta": meta})
    return new if len(new) <= len(line) else b""


def _decoded(line: bytes) -> Json:
    """Empty for a damaged line."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(line, type=Json)
    return {}
