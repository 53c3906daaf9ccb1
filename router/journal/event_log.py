"""The audit log, one file for each agent and day: writing it, and reading it back."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct, field

from router.errors import log
from router.journal.events import Event
from router.storage import files

# The type of what stands in the place of an event that has been erased.
ERASED = "erased"
_DECODER = msgspec.json.Decoder(Event)


def record(folder: Path, event: Event) -> None:
    day, agent = event.timestamp[:10], event.data["agent"]
    files.append_record(f"{folder}/agents/{agent}/chat/{day[:7]}/{day}.jsonl", event)


def moment(event: Event) -> datetime:
    parsed = datetime.fromisoformat(event.timestamp)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def read_events(
    path: Path,
    *,
    chain: str | None = None,
    agent: str | None = None,
    types: Collection[str] = (),
    since: datetime | None = None,
    person: str = "",
) -> list[Event]:
    """The matching events in a file or under a folder, oldest first. `chain` may be a prefix."""
    found = []
    # Only lines that hold this are worth decoding.
    needle = chain or person or (min(types) if len(types) == 1 else "")
    for file in _files(path):
        owner = file.parts[-4] if file.match("agents/*/chat/*/*") else None
        if (agent and owner not in (agent, None)) or (since and _last_written(file) < since):
            continue
        for when, event in _read_file(file, needle.encode()):
            if owner:
                event.data.setdefault("agent", owner)
            if (
                (not chain or str(event.data.get("chain_id")).startswith(chain))
                and (not agent or event.data.get("agent") == agent)
                and (not person or event.data.get("person") == person)
                and (not types or event.type in types)
                and (not since or when >= since)
            ):
                found.append((when, event))
    return [event for _, event in sorted(found, key=lambda pair: pair[0])]


def last_chain(path: Path) -> str | None:
    """The id of the newest user message's chain."""
    newest: tuple[datetime, str] | None = None
    for file in sorted(_files(path), key=_last_written, reverse=True):
        if newest and _last_written(file) < newest[0]:
            break
        for when, event in _read_file(file, b"user_message_received"):
            if event.type == "user_message_received" and (not newest or when > newest[0]):
                newest = when, str(event.data.get("chain_id"))
    return newest[1] if newest else None


def _files(path: Path) -> list[Path]:
    return [path.resolve()] if path.is_file() else sorted(path.resolve().rglob("*.jsonl"))


def _last_written(file: Path) -> datetime:
    """Never before its newest event, allowing for a coarse file clock."""
    return datetime.fromtimestamp(file.stat().st_mtime + 2, UTC)


def _read_file(file: Path, needle: bytes) -> Iterator[tuple[datetime, Event]]:
    with file.open("rb") as lines:
        for number, raw in enumerate(lines, 1):
            if needle in raw and raw.strip():
                try:
                    event = _DECODER.decode(raw)
                    if event.type != ERASED:
                        yield moment(event), event
                except (msgspec.DecodeError, ValueError):
                    log.warning("%s, line %d: passing over a damaged event", file, number)


class TurnNode(Struct):
    """One turn in a chain's tree. `started` counts seconds from the chain's start."""

    agent: str
    started: float
    seconds: float = 0
    message: str = ""
    events: list[Event] = field(default_factory=list)
    children: list["TurnNode"] = field(default_factory=list)


def chain_tree(events: Sequence[Event]) -> list[TurnNode]:
    """The roots: one, unless a part of the log is missing. `events` come oldest first."""
    roots: list[TurnNode] = []
    nodes: dict[str, TurnNode] = {}
    for event in events:
        data, agent = event.data, event.data.get("agent", "?")
        elapsed = (moment(event) - moment(events[0])).total_seconds()
        # Reyn's logs have no turn ids, so there the agent stands for its turn.
        key = str(data.get("turn_id", agent))
        if key not in nodes:
            nodes[key] = TurnNode(agent, elapsed, message=data.get("text", ""))
            parent = nodes.get(data.get("parent_turn_id") or data.get("from_agent", ""))
            (parent.children if parent and parent is not nodes[key] else roots).append(nodes[key])
        node = nodes[key]
        node.events.append(event)
        node.seconds = elapsed - node.started
    return roots
