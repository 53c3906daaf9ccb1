"""The entry point, and the commands that belong to no group."""

import gc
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


@app.command("init")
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


app.command("chat")(chat.chat)
app.add_typer(agent.app, name="agent")
app.add_typer(topology.app, name="topology")
app.add_typer(memory.app, name="memory")
app.command("events")(events.events)
app.add_typer(prompts.app, name="prompts")
app.add_typer(cassette.app, name="cassette")
app.command("eval")(evals.evaluate)
app.command("tune")(evals.tune)
app.command("cases")(evals.cases)
app.command("daemon")(operating.daemon)
app.command("cost")(operating.cost)
app.command("doctor")(operating.doctor)


def _keep_only(name: str) -> None:
    """typer builds a validator for each option of each command, which takes a tenth of a start."""
    commands = [c for c in app.registered_commands if c.name == name]
    groups = [g for g in app.registered_groups if g.name == name]
    if commands or groups:
        app.registered_commands, app.registered_groups = commands, groups


def main() -> None:
    # Imports make many objects and no garbage, so collecting less often starts sooner.
    gc.set_threshold(50_000)
    _keep_only(sys.argv[1] if sys.argv[1:] else "")
    try:
        app(prog_name="reyn")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (RouterError, MismatchError, OSError, UnicodeError) as error:
        output.complain(error)
        sys.exit(1)
