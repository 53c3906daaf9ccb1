"""`reyn prompts`."""

from typing import Annotated, Literal

import typer

from router.cli import output
from router.cli.options import JsonOption, ModelOption, ProjectOption, group, open_layout
from router.layout import bundled_files

app = group("See, pin and compare the wording that models get.")


@app.command()
def show(
    phase: Annotated[
        Literal["classify", "act", "compact"], typer.Argument(help="classify, act or compact.")
    ] = "classify",
    agent: Annotated[str | None, typer.Option(help="Default: `default`.")] = None,
    message: Annotated[str, typer.Option("--message", "-m", help="The incoming text.")] = "Hello",
    conversation: Annotated[
        str, typer.Option(metavar="ID", help="Whose history to show.")
    ] = "main",
    model: ModelOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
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


@app.command()
def eject(project: ProjectOption = None) -> None:
    """Copy the bundled prompts and phases into the project, to edit or pin them."""
    from router import files

    root = open_layout(project).root
    for name, shipped in bundled_files().items():
        if (root / name).exists():
            output.say(f"kept    {name}")
        else:
            files.replace(root / name, shipped.read_bytes(), private=False)
            output.say(f"copied  {name}")


@app.command()
def diff(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Show how the project's prompts and phases differ from the bundled ones."""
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
