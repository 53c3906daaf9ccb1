"""`reyn chat`: its arguments, and the choice between a terminal and a pipe."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from router.cli import output
from router.cli.options import JsonOption, ModelOption, ProjectOption


def chat(
    agent: Annotated[str | None, typer.Argument(help="Default: `default`.")] = None,
    message: Annotated[
        str | None, typer.Option("--message", "-m", help="Send this, print the reply and exit.")
    ] = None,
    conversation: Annotated[
        str, typer.Option(metavar="ID", help="Each conversation has its own history.")
    ] = "main",
    model: ModelOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Chat with an agent. With stdin piped, each line is a message."""
    import asyncio

    from router.cli.chatting import Chat
    from router.project import Project

    opened = Project.open(_root(project), model=model)
    state = Chat(opened, opened.session(agent, conversation), model_was_named=bool(model))

    async def run() -> bool:
        async with opened:
            state.mention_stronger_models()
            if message is None and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
                from router.cli.terminal import Terminal

                await Terminal(state).run()
                return True
            from router.cli.plain import answer, answer_lines

            if message is None:
                return await answer_lines(state, as_json=as_json)
            return await answer(state, message, as_json=as_json)

    if not asyncio.run(run()):
        raise typer.Exit(1)


def _root(folder: Path | None) -> Path:
    from router.layout import SETTINGS_FILES, find_root
    from router.scaffold import create_project

    root = folder or find_root(Path.cwd()) or Path.cwd()
    # A folder that does not exist is more likely a slip than a wish for a new project.
    if root.is_dir() and not (root / SETTINGS_FILES[0]).exists():
        output.note(f"Created a project in {create_project(root).root}")
    return root
