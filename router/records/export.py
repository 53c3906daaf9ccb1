"""All that is stored about one person, as plain data."""

import base64
from pathlib import Path

from router.access.people import Person
from router.journal.event_log import read_events
from router.memory import transfer
from router.memory.layer import Layer
from router.models.spend import charges
from router.records.conversations import conversations_of
from router.storage.layout import Layout
from router.text import Json


def export_person(layout: Layout, person: Person) -> Json:
    home = layout.person(person.key)
    stored = conversations_of(layout, person.key).values()
    workspace = home / "workspace"
    kept = sorted(file for file in workspace.rglob("*") if file.is_file() and not file.is_symlink())
    return {
        "version": 1,
        "user": person.id,
        "channel": person.channel,
        "memory": transfer.export(Layer(home / "memory"), "shared")["entries"],
        "files": [{"path": str(file.relative_to(workspace))} | _content(file) for file in kept],
        "conversations": [{"id": found.id, "messages": found.messages()} for found in stored],
        "events": read_events(layout.events, person=person.key),
        "spend": [charge for charge in charges(layout.spend) if charge.person == person.key],
    }


def _content(file: Path) -> Json:
    try:
        return {"text": (data := file.read_bytes()).decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}
