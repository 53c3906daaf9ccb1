"""`reyn workspace`."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli import output, people
from router.cli.options import AsJson, Channel, ProjectDir, User, flag, new_group, value
from router.errors import InputError
from router.project import Project
from router.scaffold import existing_project
from router.storage import files
from router.storage.versions import Versions
from router.text import Json
from router.tools.workspace import change_file

_WHOSE = "Whose workspace it is in.  [default: default]"

app = new_group()


@app.command()
def restore(
    path: Annotated[str, Argument(help="The file, as the chat named it.")],
    version: Annotated[int, value("N", "As --list numbers them; 1 is the latest.", min=1)] = 1,
    listing: Annotated[bool, flag("--list", help="Only list the versions.")] = False,
    agent: Annotated[str | None, value("NAME", _WHOSE)] = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Bring back an earlier text or a deleted file. What it replaces is kept."""
    opened = Project(layout := existing_project(project))
    agent = agent or opened.session().agent
    rights = opened.scopes.rights(boundary := opened.boundary(agent), "write")
    if person := people.stored(layout, user, channel):
        rights = opened.scopes.personal_rights(boundary, person.key)
    file = rights["classify"].grants.resolve(path)
    versions = Versions(layout.versions(file))
    kept = [_described(number, old) for number, old in enumerate(versions.newest_first(), 1)]
    if not kept:
        raise InputError(f"{agent} has no earlier version of {path}; --agent names another agent")
    if listing:
        rows = [[str(v["version"]), v["written"], f"{v['bytes']:,}", v["start"]] for v in kept]
        header = "VERSION", "WRITTEN (UTC)", "BYTES", "START"
        output.show(as_json, kept, output.table(header, rows))
        return
    if version > len(kept):
        raise InputError(f"{path} has no such version; earlier versions kept: {len(kept)}")

    def bring_back() -> None:
        data = versions.newest_first()[version - 1].read_bytes()
        if file.is_file():
            versions.keep(file)
        files.replace(file, data)

    asyncio.run(change_file(layout, file, bring_back))
    output.show(as_json, kept[version - 1], f"Restored {path}: {kept[version - 1]['start']}")


def _described(number: int, version: Path) -> Json:
    with version.open("rb") as file:
        start = output.excerpt(file.read(300).decode(errors="replace"), 50)
    written = f"{datetime.fromtimestamp((status := version.stat()).st_mtime, UTC):%Y-%m-%d %H:%M}"
    return {"version": number, "written": written, "bytes": status.st_size, "start": start}
