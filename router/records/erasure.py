"""Erases a person, a conversation or a fact from every file of a project.

Each returns what the owner should be told of it. What was interrupted can be run again, since
the file that leads to the others goes last.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from router.access.people import RECORD, Person, absent
from router.errors import ConfigError
from router.memory.entry import Entry, name_key
from router.memory.layer import Layer
from router.memory.traces import Traces
from router.records import logs
from router.records.conversations import StoredConversation, conversations_of
from router.records.copies import Erased, drop_copies
from router.storage import documents
from router.storage.layout import MEMORY_INDEX, Layout
from router.text import Json, compact_json, one_line


def erase_person(layout: Layout, person: Person) -> list[str]:
    home, key = layout.person(person.key), person.key
    with absent(layout, key):
        events, is_theirs = logs.event_files(layout.events), logs.of_person(key)
        logged = list(logs.matching(events, is_theirs))
        said = _plain(data.get("text", "") for data in logged if "conversation" in data)
        said.update(*map(_said, conversations_of(layout, key).values()))
        told = drop_copies(layout, Erased(key, _chains(logged), said, is_all=True))
        logs.erase(events, is_theirs)
        for folder in filter(Path.is_dir, home.iterdir()):
            shutil.rmtree(folder)
        (home / RECORD).unlink()
    with suppress(OSError):  # They may have written again.
        home.rmdir()
    return told


def erase_conversation(layout: Layout, person: str, stem: str) -> list[str]:
    """`person` is the key of whoever it belongs to, if a person. What it saved or wrote stays."""
    with _between_turns(layout, person):
        stored, events = conversations_of(layout, person)[stem], logs.event_files(layout.events)
        lines, id = [line for _, line in stored.lines()], stored.id
        # A turn whose process was killed is in the log alone.
        begun = [
            data
            for data in _events_of(events, person, b"user_message_received")
            if _is_conversation(data.get("conversation") or "", id, person)
        ]
        chains = _chains([*begun, *(line.meta for line in lines)])
        said = _said(stored) | _plain(data.get("text", "") for data in begun)
        told = drop_copies(layout, Erased(person, chains, said))
        logs.erase(events, logs.of_chains(chains))
        for file in stored.files.values():
            file.unlink(missing_ok=True)
    if names := sorted({name for line in lines for name in line.saved_names}):
        told.append(f"It saved to memory: {', '.join(names)}. See `reyn memory delete --purge`.")
    return told


def traces_of(layer: Layer, slug: str) -> tuple[set[str], Traces]:
    """The names that an entry has had, and the traces of all that it has said."""
    entries = []
    for file in (layer.folder / f"{slug}.md", *layer.versions(slug).newest_first()):
        with suppress(ConfigError):
            entries.append(Entry.parse(slug, documents.read(file), file))
    return {name_key(e.name) for e in entries}, Traces((e.name, e.gist()) for e in entries)


def erase_fact(layout: Layout, person: str, layer: Layer, slug: str) -> list[str]:
    """The exchanges that saved it go whole. Elsewhere, its traces are starred out."""
    with _between_turns(layout, person):
        names, traces = traces_of(layer, slug)
        stored, events = conversations_of(layout, person).values(), logs.event_files(layout.events)
        lines = [line for conversation in stored for _, line in conversation.lines()]
        # Another layer may have an entry of the same name, which says something else.
        saves = [x.meta for x in lines if names & x.saved_names and traces.hidden(x.meta) != x.meta]
        for data in _events_of(events, person, b"tool_executed"):
            change = data.get("memory") or {}
            is_its_save = (change.get("action"), change.get("slug")) == ("saved", slug)
            saves += [data] if is_its_save and traces.are_in(change["description"]) else []
        chains = _chains(saves)
        said = _plain(
            x.text for x in lines if x.role == "user" and x.meta.get("chain_id") in chains
        )
        told = drop_copies(layout, Erased(person, chains, said, traces))
        histories = [file for conversation in stored for file in conversation.files.values()]
        logs.erase([*events, *histories], logs.of_chains(chains))
        logs.hide(events, traces, logs.of_person(person))
        logs.hide(histories, traces, lambda line: True)
        layer.purge(slug)
    homes = [layout.person(person)] if person else [layout.state, *layout.agents.glob("*")]
    return [*told, *(line for home in homes for line in _drop_versions(home, traces))]


def _drop_versions(home: Path, traces: Traces) -> Iterator[str]:
    """Delete the earlier texts of files that surely hold it, and tell of others that may."""
    versions = list(home.glob(".versions/*/*"))
    entries = (file for file in home.glob("memory/**/*.md") if file.name != MEMORY_INDEX)
    for file in filter(Path.is_file, [*versions, *home.glob("workspace/**/*"), *entries]):
        if traces.are_surely_in(text := file.read_text(errors="replace")) and file in versions:
            file.unlink()
            yield f"An earlier version of a file held it, and is deleted: {file}"
        elif traces.are_in(text):
            yield f"Some of its words are still in {file}"


def _between_turns(layout: Layout, person: str) -> AbstractContextManager[None]:
    return absent(layout, person) if person else nullcontext()


def _events_of(events: list[Path], person: str, type: bytes) -> Iterator[Json]:
    is_theirs = logs.of_person(person)
    return logs.matching(events, lambda line: type in line and is_theirs(line))


def _is_conversation(logged: str, id: str, person: str) -> bool:
    """A person's is logged as a list of their channel, their id and its own."""
    return logged.endswith(f",{compact_json(id)}]") if person else logged == id


def _chains(records: Iterable[Json]) -> set[str]:
    return {record["chain_id"] for record in records if record.get("chain_id")}


def _said(stored: StoredConversation) -> set[str]:
    return _plain(message["text"] for message in stored.messages() if message["role"] == "user")


def _plain(texts: Iterable[str]) -> set[str]:
    return set(map(one_line, texts)) - {""}
