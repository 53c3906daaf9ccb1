"""`reyn people`."""

from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument

from router.access.people import everybody
from router.cli import output, people
from router.cli.options import AsJson, ProjectDir, Yes, confirm, new_group, value
from router.errors import InputError
from router.records.erasure import erase_person
from router.records.export import export_person
from router.scaffold import existing_project
from router.storage import files

Id = Annotated[str, Argument(help="As `reyn people list` shows it.")]
Where = Annotated[str | None, value("NAME", "Their channel, if several people have that id.")]

app = new_group()


@app.command("list")
def list_people(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """List everybody about whom something is stored."""
    found = sorted((p.id, p.channel or people.LOCAL) for p in everybody(existing_project(project)))
    rows = [(output.excerpt(id, 60), channel) for id, channel in found]
    listed = [{"id": id, "channel": channel} for id, channel in found]
    output.show(as_json, listed, output.table(("ID", "CHANNEL"), rows) if rows else "", "Nobody.")


@app.command()
def export(
    id: Id,
    out: Annotated[Path | None, value("FILE", "Where to write.  [default: stdout]")] = None,
    channel: Where = None,
    project: ProjectDir = None,
) -> None:
    """Write a person's memory, files, conversations, events and spend as JSON."""
    layout = existing_project(project)
    data = export_person(layout, person := people.exactly(layout, id, channel))
    if out is None or str(out) == "-":
        output.say_json(data)
    elif out.exists():
        raise InputError(f"{out} exists; name another file")
    else:
        files.replace(out, msgspec.json.format(msgspec.json.encode(data)) + b"\n")
        output.note(f"Exported {people.described(person)} to {out}")


@app.command()
def erase(id: Id, yes: Yes = False, channel: Where = None, project: ProjectDir = None) -> None:
    """Erase a person from every file of the project. It cannot be undone."""
    layout = existing_project(project)
    who = people.described(person := people.exactly(layout, id, channel))
    confirm(output.printable(f"Erase all that is stored about {who}, for good?"), yes)
    output.say("\n".join([f"Erased {who}.", *erase_person(layout, person)]))
