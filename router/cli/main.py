"""The entry point, and the list of commands."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from router.cli import output
from router.cli.options import ProjectDir, new_app
from router.errors import MismatchError, RouterError

COMMANDS = {
    "init": "Make a project with one agent. It goes in this folder, or in that of --project.",
    "chat": "Chat with an agent. With stdin piped, each line is a message.",
    "events": "Show the audit log, oldest first. Times are UTC.",
    "eval": "Score routing and tool calls on labelled cases. Tools with effects never run.",
    "tune": "Look for better routing. The gain is measured on held-out cases.",
    "cases": "Make cases from real turns. The file is private, and for you to correct.",
    "daemon": "Serve every enabled agent on its channels. SIGHUP reloads, and SIGTERM drains.",
    "cost": "Show what model calls have cost, in whole days of UTC.",
    "doctor": "Check the project. Covers settings, keys, permissions, tools, prompts and more.",
    "agent": "List, create and remove agents.",
    "topology": "Say which agents may send to which.",
    "tools": "List and try the functions and MCP servers' tools that agents can call.",
    "approvals": "List and answer the calls and writes that wait for approval.",
    "memory": "See, search, edit and move what agents remember.",
    "workspace": "Bring back the files that agents replaced or deleted.",
    "conversations": "List, read, search and erase stored conversations.",
    "people": "List, export and erase the people whom agents serve.",
    "prune": "Delete the events and conversations that are older than `retention` keeps.",
    "prompts": "See, pin and compare the wording that models get.",
    "cassette": "Show, verify and refresh recorded conversations.",
}
_COMPLETE = "_REYN_COMPLETE"


def load(name: str) -> Any:
    """A command's module has either an `app` of subcommands or one function, `run`."""
    module = import_module(f"router.cli.commands.{name}")
    app = getattr(module, "app", new_app())
    if hasattr(module, "run"):
        app.command()(module.run)
    command = typer.main.get_command(app)
    command.name, command.help = name, COMMANDS[name]
    for leaf in getattr(command, "commands", {name: command}).values():
        for argument in (p for p in leaf.params if p.param_type_name == "argument"):
            argument.metavar = argument.metavar or argument.name.upper()
    return command


class _LazyGroup(TyperGroup):
    """A group that lists every command, and imports only the one that is run."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {name: TyperCommand(name, help=text) for name, text in COMMANDS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, load(name) if name else None, rest

    def invoke(self, ctx: Any) -> Any:
        """Ctrl-C and a closed pipe end with the statuses that shells expect of them."""
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, typer.Abort):
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            output.discard_results()
            sys.exit(128 + signal.SIGPIPE)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(import_module("importlib.metadata").version("reyn-router"))
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")
app = new_app(
    cls=_LazyGroup,
    no_args_is_help=True,
    add_completion=_COMPLETE in os.environ,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def reyn(project: ProjectDir = None, version: Annotated[bool, _VERSION] = False) -> None:
    """Chat with agents that route, remember and delegate."""
    output.show_notices()


def main() -> None:
    # Imports make many objects and no garbage, so collecting less often starts sooner.
    gc.set_threshold(50_000)
    # The manual says `bash_source`, which typer spells `source_bash`.
    shell, _, action = os.environ.get(_COMPLETE, "").partition("_")
    if action in ("source", "complete"):
        os.environ[_COMPLETE] = f"{action}_{shell}"
    try:
        app(prog_name="reyn")
    except (RouterError, MismatchError, OSError, UnicodeError) as error:
        output.complain(error)
        sys.exit(1)
    finally:
        gc.freeze()  # Spares the exit a last collection.
