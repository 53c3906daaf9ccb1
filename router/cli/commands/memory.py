"""`reyn memory`."""

import asyncio
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

import msgspec
import regex
import typer
from msgspec.structs import asdict, replace

from router.agents.store import RegistryStore
from router.cli import output
from router.cli.options import AsJson, ProjectDir, Yes, confirm, flag, new_group, value
from router.errors import ConfigError, InputError, LimitError, RouterError
from router.memory import transfer
from router.memory.entry import TYPES, Entry, LayerName, find, name_key
from router.memory.layer import Layer
from router.memory.view import Memory, layer_folders
from router.scaffold import existing_project, keep_state_out_of_git
from router.secrets import Secrets
from router.settings import load_settings
from router.storage import documents, files

MAX_SEARCH_SECONDS = 5

Agent = Annotated[str | None, value("NAME", "This agent's layer, instead of the shared one.")]
Name = Annotated[str, typer.Argument(help="A slug, a name, or a part of one.")]
IgnoreCase = Annotated[bool, flag("--ignore-case", "-i", help="Match any letter case.")]
Out = Annotated[Path | None, value("FILE", "Where to write.  [default: stdout]")]

app = new_group()


class ChosenLayer:
    """The layer that a command works on: the shared one, or that of `agent`. `memory` has both."""

    def __init__(self, project: Path | None, agent: str | None) -> None:
        self._layout = layout = existing_project(project)
        registry = RegistryStore(layout).current()
        keep_state_out_of_git(layout)
        folders = layer_folders(registry.profile(agent).name if agent else "")
        self.name: LayerName = "agent" if agent else "shared"
        layers = {name: Layer(layout.root / folders[name]) for name in ("shared", str(self.name))}
        self.layer, self.memory = layers[self.name], Memory(agent or "", folders, layers)

    def secrets(self) -> Secrets:
        return Secrets(self._layout.env, load_settings(self._layout).key_variables)

    def find(self, wanted: str, *, deleted_too: bool = False) -> Entry:
        entries = {entry.slug: entry for entry in self.layer.read()}
        entries |= {s: Entry.unreadable(s) for s in self.layer.slugs() if s not in entries}
        for slug in self.layer.slugs_with_versions() if deleted_too else ():
            if slug not in entries and (versions := self.layer.versions(slug).newest_first()):
                entries[slug] = self.summary(slug, versions[0])
        return find(list(entries.values()), wanted)

    def summary(self, slug: str, version: Path) -> Entry:
        try:
            return Entry.parse(slug, documents.read(version), version)
        except ConfigError:
            return Entry.unreadable(slug)


def _table(entries: list[Entry]) -> str:
    cut = output.excerpt
    rows = [(e.slug, e.type, cut(e.name, 30), cut(e.description)) for e in entries]
    return output.table(("SLUG", "TYPE", "NAME", "DESCRIPTION"), rows) if rows else ""


@app.command("list")
def list_entries(agent: Agent = None, as_json: AsJson = False, project: ProjectDir = None) -> None:
    """List a layer's entries."""
    entries = ChosenLayer(project, agent).layer.read()
    output.show(as_json, entries, _table(entries), "No entries.")


@app.command()
def show(
    name: Name, agent: Agent = None, as_json: AsJson = False, project: ProjectDir = None
) -> None:
    """Print an entry."""
    chosen = ChosenLayer(project, agent)
    entry = chosen.find(name)
    text = documents.read(chosen.layer.folder / f"{entry.slug}.md")
    output.show(as_json, entry, text.rstrip("\n"))


@app.command()
def edit(name: Name, agent: Agent = None, project: ProjectDir = None) -> None:
    """Edit an entry in $VISUAL or $EDITOR. Text that is refused is kept as a draft."""
    output.say(_edit_draft(ChosenLayer(project, agent), name))


@app.command()
def delete(name: Name, yes: Yes = False, agent: Agent = None, project: ProjectDir = None) -> None:
    """Delete an entry. `restore` brings it back."""
    chosen = ChosenLayer(project, agent)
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
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Bring back an earlier text or a deleted entry. What it replaces is kept."""
    chosen = ChosenLayer(project, agent)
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
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Print the lines that match a regular expression."""
    try:
        pattern = regex.compile(expression, regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise typer.BadParameter(str(error), param_hint="REGEX") from None
    entries, found = ChosenLayer(project, agent).layer.read(), []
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
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Find entries as an agent would. Lists the best matches for a question."""
    found = asyncio.run(ChosenLayer(project, agent).memory.recall(query, limit))
    marked = [replace(e, type=f"{e.type} (own)") if name == "agent" else e for name, e in found]
    listed = [asdict(entry) | {"layer": name} for name, entry in found]
    output.show(as_json, listed, _table(marked), "No entry matches.")


@app.command()
def export(out: Out = None, agent: Agent = None, project: ProjectDir = None) -> None:
    """Write a layer as JSON."""
    chosen = ChosenLayer(project, agent)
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
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Add the entries of an export, a Markdown file or a folder: all of them, or none."""
    chosen = ChosenLayer(project, agent)
    secrets = chosen.secrets()
    done = transfer.import_file(chosen.layer, chosen.name, file, secrets, overwrite=overwrite)
    said = f"Entries imported: {len(done['imported'])}"
    if done["skipped"]:
        said += f"; skipped {len(done['skipped'])} that exist (see --overwrite)"
    output.show(as_json, done, f"{said}.")


def _edit_draft(chosen: ChosenLayer, wanted: str) -> str:
    """The editor works on a draft, which stays until its text is saved."""
    slug = chosen.find(wanted).slug
    path, draft = chosen.layer.folder / f"{slug}.md", chosen.layer.folder / ".drafts" / f"{slug}.md"
    before, base = path.read_bytes(), draft.with_suffix(".base")
    if draft.exists() and base.exists() and base.read_bytes() == before:
        output.note(f"Going on with your unsaved draft. To start afresh, delete {draft}")
    else:
        if draft.exists():
            stale = draft.rename(draft.with_suffix(f".{time.time_ns()}.old"))
            output.note(f"The entry has changed since your last draft, which is now {stale}")
        files.replace(base, before)
        files.replace(draft, before)
    while True:
        try:
            _run_editor(draft)
            text = None if draft.read_bytes() == before else _checked(chosen, slug, draft)
            break
        except RouterError as error:
            if draft.exists() and draft.read_bytes().strip() in (before.strip(), b""):
                draft.unlink()
                base.unlink()
                raise
            kept = f"{error}\nThe entry is unchanged, and your text is kept in {draft}"
            if not sys.stdin.isatty():
                raise InputError(kept) from None
            output.complain(kept)
            if not typer.confirm("Edit it again?", default=True, err=True):
                sys.exit(1)
    if text is not None:
        if path.exists() and path.read_bytes() != before:
            output.note(f"It changed meanwhile; `reyn memory restore {slug}` has that text.")
        with chosen.layer.locked():
            chosen.layer.write(f"{slug}.md", text)
    draft.unlink()
    base.unlink()
    return f"{slug} is unchanged." if text is None else f"Saved {slug}."


def _checked(chosen: ChosenLayer, slug: str, draft: Path) -> str:
    text = documents.read(draft)
    fields, body = documents.parse_frontmatter(text, draft)
    if not (fields or body):
        raise InputError(f"the text is empty; to remove the entry: reyn memory delete {slug}")
    typed = next((str(value) for key, value in fields.items() if key.lower() == "type"), "user")
    if typed.lower().partition(" ")[0] not in TYPES:
        raise InputError(f"type '{typed}' is not one of {', '.join(TYPES)}")
    name = name_key(Entry.parse(slug, text, draft).name)
    owners = [entry.slug for entry in chosen.layer.read() if name_key(entry.name) == name]
    if owners and slug not in owners:
        raise InputError(f"{owners[0]} has that name, and a save finds an entry by its name")
    if secret := chosen.secrets().mentioned(text):
        raise InputError(f"the text holds the secret {secret}, which is never stored")
    return text


def _run_editor(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through a shell, as git does: the variable may hold arguments.
    if code := subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True):
        raise InputError(f"the editor `{editor}` ended with status {code}; set $EDITOR to another")
