"""`reyn conversations`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli import output, people
from router.cli.options import AsJson, Channel, ProjectDir, User, Yes, confirm, new_group
from router.errors import InputError
from router.records.conversations import StoredConversation, conversations_of, find
from router.records.erasure import erase_conversation
from router.scaffold import existing_project
from router.storage.layout import Layout
from router.text import Json

Id = Annotated[str, Argument(help="As `reyn conversations list` shows it.")]

app = new_group()


@app.command("list")
def list_conversations(
    user: User = None, channel: Channel = None, as_json: AsJson = False, project: ProjectDir = None
) -> None:
    """List the stored conversations, newest first. Times are UTC."""
    listed = [stored.summary() for stored in _newest_first(*_whose(project, user, channel))]
    rows = [
        (c["id"], c["agent"], _minute(c["updated"]), str(c["messages"]), output.excerpt(c["start"]))
        for c in listed
    ]
    table = output.table(("ID", "AGENT", "UPDATED", "MESSAGES", "START"), rows) if rows else ""
    output.show(as_json, listed, table, "No conversations.")


@app.command()
def show(
    id: Id,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Print what was said in a conversation."""
    messages = find(*_whose(project, user, channel), id).messages()
    said = (f"{_minute(m['time'])}  {_speaker(m)}: {_indented(m['text'])}" for m in messages)
    output.show(as_json, messages, "\n".join(said), "No messages.")


@app.command()
def search(
    query: Annotated[str, Argument(help="Words that a message must all hold, in any case.")],
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Find messages, in the newest conversations first."""
    if not (wanted := query.casefold().split()):
        raise InputError("the query is empty")
    found = list(_matches(_newest_first(*_whose(project, user, channel)), wanted))
    rows = [
        (m["conversation"], _minute(m["time"]), _speaker(m), _around(m["text"], wanted[0]))
        for m in found
    ]
    table = output.table(("CONVERSATION", "TIME", "FROM", "TEXT"), rows) if rows else ""
    output.show(as_json, found, table, "No message matches.")


@app.command()
def rm(
    id: Id, yes: Yes = False, user: User = None, channel: Channel = None, project: ProjectDir = None
) -> None:
    """Erase a conversation from every record. What it saved or wrote stays."""
    layout, person = _whose(project, user, channel)
    stored, shown = find(layout, person, id), output.excerpt(id)
    confirm(output.printable(f"Erase the conversation {shown}, for good?"), yes)
    output.say("\n".join([f"Erased {shown}.", *erase_conversation(layout, person, stored.stem)]))


def _whose(project: Path | None, user: str | None, channel: str | None) -> tuple[Layout, str]:
    person = people.stored(layout := existing_project(project), user, channel)
    return layout, person.key if person else ""


def _newest_first(layout: Layout, person: str) -> list[StoredConversation]:
    stored = conversations_of(layout, person).values()
    return sorted(stored, key=lambda conversation: conversation.updated, reverse=True)


def _matches(conversations: list[StoredConversation], wanted: list[str]) -> Iterator[Json]:
    for stored in conversations:
        found = [m for m in stored.messages() if all(w in m["text"].casefold() for w in wanted)]
        place = {"conversation": stored.id} if found else {}
        yield from (place | message for message in found)


def _around(text: str, word: str) -> str:
    start = max(text.casefold().find(word) - 30, 0)
    return "…" * bool(start) + output.excerpt(text[start:])


def _speaker(message: Json) -> str:
    return "user" if message["role"] == "user" else str(message["agent"])


def _indented(text: str) -> str:
    """So that no line of it can pass for another message."""
    return "\n    ".join(text.splitlines())


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
