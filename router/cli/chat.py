"""`reyn chat`: its arguments, and which project the chat runs in."""

from pathlib import Path
from typing import Annotated

import typer

from router.cli import output
from router.cli.cassette import local_project
from router.cli.options import JsonOption, ModelOption, ProjectOption, open_layout


def chat(
    agent: Annotated[str | None, typer.Argument(help="Default: `default`.")] = None,
    message: Annotated[
        list[str] | None, typer.Option("--message", "-m", help="Send this and exit; repeatable.")
    ] = None,
    conversation: Annotated[
        str, typer.Option(metavar="ID", help="Each conversation has its own history.")
    ] = "main",
    model: ModelOption = None,
    as_json: JsonOption = False,
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Chat in a throwaway copy, and save it as a cassette."),
    ] = None,
    with_state: Annotated[
        bool,
        typer.Option("--with-state", help="Record from your memory, histories and workspaces."),
    ] = False,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Answer from a cassette, offline.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Chat with an agent. With stdin piped, each line is a message."""
    from router.cli import modes

    if record and replay:
        raise typer.BadParameter("use --record or --replay, not both")
    if with_state and not record:
        raise typer.BadParameter("--with-state goes with --record")
    wishes = modes.Wishes(agent, message or [], conversation, model, as_json)
    if replay:
        ok = modes.replay(wishes, replay, local_project(replay, project))
    elif record:
        ok = modes.record(wishes, record, open_layout(_root(project)), private_state=with_state)
    else:
        ok = modes.live(wishes, _root(project))
    if not ok:
        raise typer.Exit(1)


def _root(folder: Path | None) -> Path:
    from router.layout import SETTINGS_FILES, find_root
    from router.scaffold import create_project

    root = folder or find_root(Path.cwd()) or Path.cwd()
    # A folder that does not exist is more likely a slip than a wish for a new project.
    if root.is_dir() and not (root / SETTINGS_FILES[0]).exists():
        output.note(f"Created a project in {create_project(root).root}")
    return root
