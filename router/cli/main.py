"""The entry point, and the commands that belong to no group."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from router.cli import (
    agent,
    cassette,
    chat,
    evals,
    events,
    memory,
    operating,
    output,
    prompts,
    topology,
)
from router.cli.options import ModelOption, ProjectOption, group
from router.errors import MismatchError, RouterError

app = group("Chat with agents that route, remember and delegate.")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.say(version("reyn-router"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    project: ProjectOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    output.show_notices()


@app.command()
def init(
    model: ModelOption = None,
    api_base: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible endpoint.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Make a project in this folder, with one agent."""
    from router.scaffold import create_project

    layout = create_project(project or Path.cwd(), model, api_base)
    output.say(f"Created a project in {layout.root}. Next: reyn chat")


app.command()(chat.chat)
app.add_typer(agent.app, name="agent")
app.add_typer(topology.app, name="topology")
app.add_typer(memory.app, name="memory")
app.command()(events.events)
app.add_typer(prompts.app, name="prompts")
app.add_typer(cassette.app, name="cassette")
app.command("eval")(evals.evaluate)
app.command()(evals.tune)
app.command()(evals.cases)
app.command()(operating.daemon)
app.command()(operating.cost)
app.command()(operating.doctor)


def main() -> None:
    try:
        app(prog_name="reyn")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (RouterError, MismatchError, OSError, UnicodeError) as error:
        output.complain(error)
        sys.exit(1)
