"""`reyn prompts`."""

import asyncio
from difflib import unified_diff
from typing import Annotated, Literal

from msgspec import to_builtins
from typer import Argument

from router.cli import output, people
from router.cli.options import (
    AsJson,
    Channel,
    Conversation,
    ModelName,
    ProjectDir,
    User,
    new_group,
    value,
)
from router.project import Project
from router.scaffold import existing_project
from router.storage import documents, files
from router.storage.layout import MAIN_CONVERSATION, bundled_files
from router.text import compact_json

Phase = Annotated[Literal["classify", "act", "compact"], Argument(help="Whose request to print.")]

app = new_group()


@app.command()
def show(
    phase: Phase = "classify",
    agent: Annotated[str | None, value("NAME", "Who gets the message.  [default: default]")] = None,
    message: Annotated[str, value("VALUE", "The incoming text.", "--message", "-m")] = "Hello",
    conversation: Conversation = MAIN_CONVERSATION,
    user: User = None,
    channel: Channel = None,
    model: ModelName = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Print the request that a message would cause. No model is called."""
    opened = Project.open(project, model=model)
    sender = people.sender_meant(opened.layout, user, channel)
    session = opened.session(agent, conversation, sender)
    requests = asyncio.run(session.preview(message, phase))
    lines = []
    for number, request in enumerate(requests, 1):
        lines += [f"=== request {number} of {len(requests)}"] * (len(requests) > 1)
        lines += [f"--- {part.role}\n{part.content}" for part in request.messages]
        lines.append(f"--- schema for {request.model}\n{compact_json(request.schema)}")
    *steps, last = requests
    output.show(as_json, to_builtins(last) | ({"before": steps} if steps else {}), "\n".join(lines))


@app.command()
def eject(project: ProjectDir = None) -> None:
    """Copy the bundled wording into the project. There it can be edited, and stays pinned."""
    root = existing_project(project).root
    for name, shipped in bundled_files().items():
        if (root / name).exists():
            output.say(f"kept    {name}")
        else:
            files.replace(root / name, shipped.read_bytes(), private=False)
            output.say(f"copied  {name}")


@app.command()
def diff(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Compare the project's prompts and phases with the bundled."""
    root, changes = existing_project(project).root, {}
    for name, shipped in bundled_files().items():
        if (root / name).exists():
            old, new = (documents.read(path).splitlines() for path in (shipped, root / name))
            if lines := list(unified_diff(old, new, f"bundled/{name}", name, lineterm="")):
                changes[name] = "\n".join(lines)
    same = "The project's wording is the bundled wording."
    output.show(as_json, changes, "\n".join(changes.values()), same)
