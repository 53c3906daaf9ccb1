"""`reyn prompts`."""

from pathlib import Path

import click

from router.cli import options, output
from router.cli.options import open_layout
from router.layout import bundled_files

group = click.Group("prompts", help="See, pin and compare the wording that models get.")


@group.command()
@click.argument(
    "phase",
    metavar="[PHASE]",
    type=click.Choice(["classify", "act", "compact"]),
    default="classify",
    help="Whose request to print.",
)
@click.option("--agent", metavar="NAME", help="Who gets the message.  [default: default]")
@click.option("--message", "-m", default="Hello", help="The incoming text.")
@options.conversation
@options.model
@options.as_json
@options.project
def show(
    phase: str,
    agent: str | None,
    message: str,
    conversation: str,
    model: str | None,
    as_json: bool,
    project: Path | None,
) -> None:
    """Print the request that a message would cause. No model is called."""
    from router.messages import compact_json
    from router.project import Project

    request = (
        Project.open(project, model=model).session(agent, conversation).preview(message, phase)
    )
    if as_json:
        output.say_json(request)
        return
    for part in request.messages:
        output.say(f"--- {part.role}\n{part.content}")
    output.say(f"--- schema for {request.model}\n{compact_json(request.schema)}")


@group.command()
@options.project
def eject(project: Path | None) -> None:
    """Copy the bundled wording into the project. There it can be edited, and stays pinned."""
    from router import files

    root = open_layout(project).root
    for name, shipped in bundled_files().items():
        if (root / name).exists():
            output.say(f"kept    {name}")
        else:
            files.replace(root / name, shipped.read_bytes(), private=False)
            output.say(f"copied  {name}")


@group.command()
@options.as_json
@options.project
def diff(as_json: bool, project: Path | None) -> None:
    """Compare the project's prompts and phases with the bundled."""
    from difflib import unified_diff

    from router import documents

    root, changes = open_layout(project).root, {}
    for name, shipped in bundled_files().items():
        if (root / name).exists():
            old, new = (documents.read(path).splitlines() for path in (shipped, root / name))
            if lines := list(unified_diff(old, new, f"bundled/{name}", name, lineterm="")):
                changes[name] = "\n".join(lines)
    if as_json:
        output.say_json(changes)
    elif changes:
        output.say("\n".join(changes.values()))
    else:
        output.note("The project's wording is the bundled wording.")
