"""`reyn memory`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec
from msgspec.structs import asdict, replace

from router.cli import options, output
from router.cli.options import confirm
from router.errors import InputError

if TYPE_CHECKING:
    from router.cli.chosen_layer import ChosenLayer
    from router.memory.entry import Entry

_layer = click.option(
    "--agent", metavar="NAME", help="This agent's layer, instead of the shared one."
)
_name = click.argument("name", help="A slug, a name, or a part of one.")

group = click.Group("memory", help="See, search, edit and move what agents remember.")


def _choose(project: Path | None, agent: str | None) -> "ChosenLayer":
    from router.cli.chosen_layer import ChosenLayer

    return ChosenLayer(project, agent)


def _say_entries(entries: "list[Entry]", nothing: str) -> None:
    rows = [
        (e.slug, e.type, output.excerpt(e.name, 30), output.excerpt(e.description)) for e in entries
    ]
    if rows:
        output.say(output.table(("SLUG", "TYPE", "NAME", "DESCRIPTION"), rows))
    else:
        output.note(nothing)


@group.command("list")
@_layer
@options.as_json
@options.project
def list_entries(agent: str | None, as_json: bool, project: Path | None) -> None:
    """List a layer's entries."""
    entries = _choose(project, agent).layer.entries()
    if as_json:
        output.say_json(entries)
    else:
        _say_entries(entries, "No entries.")


@group.command()
@_name
@_layer
@options.as_json
@options.project
def show(name: str, agent: str | None, as_json: bool, project: Path | None) -> None:
    """Print an entry."""
    from router import documents

    chosen = _choose(project, agent)
    entry = chosen.find(name)
    text = documents.read(chosen.layer.folder / f"{entry.slug}.md")
    if as_json:
        output.say_json(entry)
    else:
        output.say(text.rstrip("\n"))


@group.command()
@_name
@_layer
@options.project
def edit(name: str, agent: str | None, project: Path | None) -> None:
    """Edit an entry in $VISUAL or $EDITOR. Text that is refused is kept as a draft."""
    from router.cli import editing

    output.say(editing.edit(_choose(project, agent), name))


@group.command()
@_name
@options.yes
@_layer
@options.project
def delete(name: str, yes: bool, agent: str | None, project: Path | None) -> None:
    """Delete an entry. `restore` brings it back."""
    chosen = _choose(project, agent)
    entry = chosen.find(name)
    confirm(output.printable(f"Delete {entry.slug} ({output.excerpt(entry.description)})?"), yes)
    chosen.layer.delete(f"{entry.slug}.md")
    output.say(f"Deleted {entry.slug}.")


@group.command()
@_name
@click.option(
    "--version",
    type=click.IntRange(1),
    metavar="N",
    default=1,
    help="As --list numbers them; 1 is the latest.",
)
@click.option("--list", "listing", is_flag=True, help="Only list the versions.")
@_layer
@options.as_json
@options.project
def restore(
    name: str, version: int, listing: bool, agent: str | None, as_json: bool, project: Path | None
) -> None:
    """Bring back an earlier text or a deleted entry. What it replaces is kept."""
    chosen = _choose(project, agent)
    slug = chosen.find(name, deleted_too=True).slug
    versions = chosen.layer.versions.of(slug)[::-1]
    if listing:
        entries = [chosen.summary(slug, path) for path in versions]
        rows = [(str(n), e.name, output.excerpt(e.description)) for n, e in enumerate(entries, 1)]
        if as_json:
            output.say_json(entries)
        else:
            output.say(output.table(("VERSION", "NAME", "DESCRIPTION"), rows))
    elif version > len(versions):
        raise InputError(f"{slug} has no such version; earlier versions kept: {len(versions)}")
    else:
        entry = chosen.summary(slug, versions[version - 1])
        chosen.layer.restore(slug, versions[version - 1])
        if as_json:
            output.say_json(entry)
        else:
            output.say(f"Restored {slug}: {entry.description}")


@group.command()
@click.argument("regex")
@click.option("--ignore-case", "-i", is_flag=True, help="Match any letter case.")
@_layer
@options.as_json
@options.project
def search(
    regex: str, ignore_case: bool, agent: str | None, as_json: bool, project: Path | None
) -> None:
    """Print the lines that match a regular expression."""
    try:
        pattern = re.compile(regex, re.IGNORECASE if ignore_case else 0)
    except re.error as error:
        raise click.BadParameter(str(error), param_hint="REGEX") from None
    found = []
    for entry in _choose(project, agent).layer.entries():
        lines = dict.fromkeys([entry.name, entry.description, *entry.body.split("\n")])
        if matching := list(filter(pattern.search, lines)):
            found.append(asdict(entry) | {"lines": matching})
    if as_json:
        output.say_json(found)
    elif found:
        output.say("\n".join(f"{item['slug']}: {line}" for item in found for line in item["lines"]))
    else:
        output.note("No entry matches.")


@group.command()
@click.argument("query")
@click.option(
    "--limit", type=click.IntRange(1, 100_000), metavar="N", default=10, help="The most to list."
)
@click.option("--agent", metavar="NAME", help="Search this agent's layer as well.")
@options.as_json
@options.project
def recall(query: str, limit: int, agent: str | None, as_json: bool, project: Path | None) -> None:
    """Find entries as an agent would. Lists the best matches for a question."""
    found = _choose(project, agent).recall(query, limit)
    if as_json:
        output.say_json([asdict(entry) | {"layer": layer} for layer, entry in found])
    else:
        marked = [
            replace(e, type=f"{e.type} (own)") if layer == "agent" else e for layer, e in found
        ]
        _say_entries(marked, "No entry matches.")


@group.command()
@click.option("--out", type=options.PATH, metavar="FILE", help="Where to write.  [default: stdout]")
@_layer
@options.project
def export(out: Path | None, agent: str | None, project: Path | None) -> None:
    """Write a layer as JSON."""
    from router import files
    from router.memory import transfer

    chosen = _choose(project, agent)
    data = transfer.export(chosen.layer, chosen.name)
    if out is None or str(out) == "-":
        output.say_json(data)
    elif out.exists() and not (out.is_file() and transfer.may_replace(out)):
        raise InputError(f"{out} exists and is not an export; name another file")
    else:
        files.replace(out, msgspec.json.format(msgspec.json.encode(data)) + b"\n")
        output.note(f"Entries exported to {out}: {len(data['entries'])}")


@group.command("import")
@click.argument("file", type=options.PATH)
@click.option("--overwrite", is_flag=True, help="Replace existing slugs.")
@_layer
@options.as_json
@options.project
def import_entries(
    file: Path, overwrite: bool, agent: str | None, as_json: bool, project: Path | None
) -> None:
    """Add the entries of an export. If one is refused, none is added."""
    from router.memory.transfer import import_file

    chosen = _choose(project, agent)
    done = import_file(chosen.layer, chosen.name, file, chosen.secrets(), overwrite=overwrite)
    if as_json:
        output.say_json(done)
        return
    skipped = f"; skipped {len(done['skipped'])} that exist (see --overwrite)"
    output.say(f"Entries imported: {len(done['imported'])}{skipped if done['skipped'] else ''}.")
