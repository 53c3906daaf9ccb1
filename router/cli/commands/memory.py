"""`reyn memory`."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

import msgspec
import regex
import typer
from msgspec.structs import asdict, replace

from router.access.people import enrol
from router.cli import output
from router.cli.commands.memory_edit import edit_draft
from router.cli.layers import ChosenLayer
from router.cli.options import (
    AsJson,
    Channel,
    ProjectDir,
    User,
    Yes,
    confirm,
    flag,
    new_group,
    value,
)
from router.errors import InputError, LimitError, first
from router.memory import transfer
from router.memory.entry import MAX_LISTED, Entry
from router.records.erasure import erase_fact, traces_of
from router.storage import documents, files

MAX_SEARCH_SECONDS = 5

Agent = Annotated[str | None, value("NAME", "This agent's layer, instead of the shared one.")]
Name = Annotated[str, typer.Argument(help="A slug, a name, or a part of one.")]
IgnoreCase = Annotated[bool, flag("--ignore-case", "-i", help="Match any letter case.")]
Purge = Annotated[bool, flag("--purge", help="Erase it from every record too, for good.")]
Out = Annotated[Path | None, value("FILE", "Where to write.  [default: stdout]")]

app = new_group()


def _table(entries: list[Entry]) -> str:
    cut = output.excerpt
    rows = [(e.slug, e.type, cut(e.name, 30), cut(e.description)) for e in entries]
    return output.table(("SLUG", "TYPE", "NAME", "DESCRIPTION"), rows) if rows else ""


@app.command("list")
def list_entries(
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """List a layer's entries."""
    entries = ChosenLayer(project, agent, user, channel).layer.read()
    output.show(as_json, entries, _table(entries), "No entries.")


@app.command()
def show(
    name: Name,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Print an entry."""
    chosen = ChosenLayer(project, agent, user, channel)
    entry = chosen.find(name)
    text = documents.read(chosen.layer.folder / f"{entry.slug}.md")
    output.show(as_json, entry, text.rstrip("\n"))


@app.command()
def edit(
    name: Name,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    project: ProjectDir = None,
) -> None:
    """Edit an entry in $VISUAL or $EDITOR. Text that is refused is kept as a draft."""
    output.say(edit_draft(ChosenLayer(project, agent, user, channel), name))


@app.command()
def delete(
    name: Name,
    purge: Purge = False,
    yes: Yes = False,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    project: ProjectDir = None,
) -> None:
    """Delete an entry. `restore` brings it back, unless it is purged."""
    chosen = ChosenLayer(project, agent, user, channel)
    if purge:
        _purge(chosen, chosen.find(name, deleted_too=True), yes)
        return
    entry = chosen.find(name)
    confirm(output.printable(f"Delete {entry.slug} ({output.excerpt(entry.description)})?"), yes)
    with chosen.layer.locked():
        chosen.layer.delete(f"{entry.slug}.md")
    output.say(f"Deleted {entry.slug}.")


@app.command()
def restore(
    name: Name,
    version: Annotated[int, value("N", "As --list numbers them; 1 is the latest.", min=1)] = 1,
    listing: Annotated[bool, flag("--list", help="Only list the versions.")] = False,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Bring back an earlier text or a deleted entry. What it replaces is kept."""
    chosen = ChosenLayer(project, agent, user, channel)
    slug = chosen.find(name, deleted_too=True).slug
    versions = chosen.layer.versions(slug).newest_first()
    if listing:
        entries = [chosen.summary(slug, path) for path in versions]
        rows = [(str(n), e.name, output.excerpt(e.description)) for n, e in enumerate(entries, 1)]
        output.show(as_json, entries, output.table(("VERSION", "NAME", "DESCRIPTION"), rows))
    elif version > len(versions):
        raise InputError(f"{slug} has no such version; earlier versions kept: {len(versions)}")
    else:
        entry = chosen.summary(slug, versions[version - 1])
        with chosen.layer.locked():
            chosen.layer.restore(slug, versions[version - 1])
        output.show(as_json, entry, f"Restored {slug}: {entry.description}")


@app.command()
def search(
    expression: Annotated[str, typer.Argument(metavar="REGEX")],
    ignore_case: IgnoreCase = False,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Print the lines that match a regular expression."""
    try:
        pattern = regex.compile(expression, regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise typer.BadParameter(str(error), param_hint="REGEX") from None
    entries, found = ChosenLayer(project, agent, user, channel).layer.read(), []
    end = time.monotonic() + MAX_SEARCH_SECONDS
    try:
        for entry in entries:
            lines = dict.fromkeys([entry.name, entry.description, *entry.body.split("\n")])
            hits = [x for x in lines if pattern.search(x, timeout=max(end - time.monotonic(), 0))]
            found += [asdict(entry) | {"lines": hits}] if hits else []
    except TimeoutError:
        advice = "A repeat inside a repeat, as in (a+)+, can take for ever"
        raise LimitError(f"the search passed {MAX_SEARCH_SECONDS} s. {advice}") from None
    text = "\n".join(f"{item['slug']}: {line}" for item in found for line in item["lines"])
    output.show(as_json, found, text, "No entry matches.")


@app.command()
def recall(
    query: str,
    limit: Annotated[int, value("N", "The most to list.", min=1, max=100_000)] = 10,
    agent: Annotated[str | None, value("NAME", "Search this agent's layer as well.")] = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Find entries as an agent would. Lists the best matches for a question."""
    found = asyncio.run(ChosenLayer(project, agent, user, channel).memory.recall(query, limit))
    marked = [replace(e, type=f"{e.type} (own)") if name == "agent" else e for name, e in found]
    listed = [asdict(entry) | {"layer": name} for name, entry in found]
    output.show(as_json, listed, _table(marked), "No entry matches.")


@app.command()
def export(
    out: Out = None,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    project: ProjectDir = None,
) -> None:
    """Write a layer as JSON."""
    chosen = ChosenLayer(project, agent, user, channel)
    data = transfer.export(chosen.layer, chosen.name)
    if out is None or str(out) == "-":
        output.say_json(data)
    elif out.exists() and not (out.is_file() and transfer.may_replace(out)):
        raise InputError(f"{out} exists and is not an export; name another file")
    else:
        files.replace(out, msgspec.json.format(msgspec.json.encode(data)) + b"\n")
        output.note(f"Entries exported to {out}: {len(data['entries'])}")


@app.command("import")
def import_entries(
    file: Path,
    overwrite: Annotated[bool, flag("--overwrite", help="Replace existing slugs.")] = False,
    agent: Agent = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Add the entries of an export, a Markdown file or a folder: all of them, or none."""
    chosen = ChosenLayer(project, agent, user, channel, is_new=True)
    if chosen.person:
        enrol(chosen.layout, chosen.person)
    secrets = chosen.secrets()
    done = transfer.import_file(chosen.layer, chosen.name, file, secrets, overwrite=overwrite)
    said = f"Entries imported: {len(done['imported'])}"
    if done["skipped"]:
        said += f"; skipped {len(done['skipped'])} that exist (see --overwrite)"
    output.show(as_json, done, f"{said}.")


def _purge(chosen: ChosenLayer, entry: Entry, yes: bool) -> None:
    words = ", ".join(first(traces_of(chosen.layer, entry.slug)[1].words, MAX_LISTED))
    also = f", and star out these words in conversations and events: {words}" if words else ""
    confirm(output.printable(f"Erase {entry.slug} and the exchanges that saved it{also}?"), yes)
    person = chosen.person.key if chosen.person else ""
    told = erase_fact(chosen.layout, person, chosen.layer, entry.slug)
    output.say("\n".join([f"Erased {entry.slug}.", *told]))
