"""The audit log: one file for each agent and day, under the agent's folder."""

import logging
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from router import files
from router.messages import Event

log = logging.getLogger("router")

_DECODER = msgspec.json.Decoder(Event)


def record(folder: Path, agent: str, event: Event) -> None:
    day = event.timestamp[:10]
    with files.locked(f"{folder}/agents/{agent}/chat/{day[:7]}/{day}.jsonl") as descriptor:
        files.append_lines(descriptor, msgspec.json.encode(event) + b"\n")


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
) -> list[Event]:
    """The matching events in a file or under a folder, oldest first. `chain` may be a prefix."""
    found = []
    for file in [path] if path.is_file() else sorted(path.rglob("*.jsonl")):
        owner = _owner(file)
        if agent and owner not in (agent, None):
            continue
        for when, event in _read_file(file, needle=(chain or "").encode()):
            if owner:
                event.data.setdefault("agent", owner)
            if (
                (not chain or str(event.data.get("chain_id")).startswith(chain))
                and (not agent or event.data.get("agent") == agent)
                and (not types or event.type in types)
                and (not since or when >= since)
            ):
                found.append((when, event))
    return [event for _, event in sorted(found, key=lambda pair: pair[0])]


def _owner(file: Path) -> str | None:
    match file.resolve().parts:
        case [*_, "agents", agent, "chat", _, _]:
            return agent
    return None


def _read_file(file: Path, needle: bytes) -> Iterator[tuple[datetime, Event]]:
    with file.open("rb") as lines:
        for number, raw in enumerate(lines, 1):
            if needle in raw and raw.strip():
                try:
                    event = _DECODER.decode(raw)
                    yield moment(event), event
                except (msgspec.DecodeError, ValueError):
                    log.warning("%s, line %d: passing over a damaged event", file, number)
