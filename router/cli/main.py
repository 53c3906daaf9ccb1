"""The entry point, and the commands that belong to no group."""

import gc
import os
import signal
import sys
from pathlib import Path

import click

from router.cli import (
    agent,
    cassette,
    chat,
    evals,
    events,
    memory,
    operating,
    options,
    output,
    prompts,
    topology,
)
from router.errors import MismatchError, RouterError


class _Interruptible(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        """Ctrl-C and a closed pipe end with the statuses that shells expect of them."""
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(128 + signal.SIGPIPE)


@click.group(
    cls=_Interruptible,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@options.project
@click.version_option(package_name="reyn-router", message="%(version)s", help="Print the version.")
def reyn(project: Path | None) -> None:
    """Chat with agents that route, remember and delegate."""
    output.show_notices()


@reyn.command()
@options.model
@click.option("--api-base", metavar="URL", help="An OpenAI-compatible endpoint.")
@options.project
def init(model: str | None, api_base: str | None, project: Path | None) -> None:
    """Make a project with one agent. It goes in this folder, or in that of --project."""
    from router.scaffold import create_project

    layout = create_project(project or Path.cwd(), model, api_base)
    output.say(f"Created a project in {layout.root}. Next: reyn chat")


for _command in (chat.chat, events.events, evals.evaluate, evals.tune, evals.cases):
    reyn.add_command(_command)
for _command in (operating.daemon, operating.cost, operating.doctor):
    reyn.add_command(_command)
for _group in (agent.group, topology.group, memory.group, prompts.group, cassette.group):
    reyn.add_command(options.project(_group))


def main() -> None:
    # Imports make many objects and no garbage, so collecting less often starts sooner.
    gc.set_threshold(50_000)
    try:
        reyn(prog_name="reyn")
    except (RouterError, MismatchError, OSError, UnicodeError) as error:
        output.complain(error)
        sys.exit(1)
    finally:
        gc.freeze()  # Spares the exit a last collection.
