"""`reyn chat`: its arguments, and which project the chat runs in."""

import sys
from pathlib import Path

import click

from router.cli import options, output
from router.cli.cassette import local_project
from router.cli.options import open_layout
from router.layout import SETTINGS_FILES, find_root


@click.command()
@click.argument("agent", required=False, help="Who to talk to.  [default: default]")
@click.option("--message", "-m", "messages", multiple=True, help="Send this and exit; repeatable.")
@click.option("--agent", "named", metavar="NAME", help="The same as AGENT.")
@options.conversation
@options.model
@options.as_json
@click.option(
    "--record",
    type=options.PATH,
    metavar="FILE",
    help="Chat in a throwaway copy, and save it as a cassette.",
)
@click.option(
    "--with-state", is_flag=True, help="Record from your memory, histories and workspaces."
)
@click.option(
    "--replay", type=options.PATH, metavar="FILE", help="Answer from a cassette, offline."
)
@options.project
def chat(
    agent: str | None,
    messages: tuple[str, ...],
    named: str | None,
    conversation: str,
    model: str | None,
    as_json: bool,
    record: Path | None,
    with_state: bool,
    replay: Path | None,
    project: Path | None,
) -> None:
    """Chat with an agent. With stdin piped, each line is a message."""
    from router.cli import modes

    if agent and (named or " " in agent):
        raise click.UsageError("name one agent; a message goes after -m")
    if record and replay:
        raise click.UsageError("use --record or --replay, not both")
    if with_state and not record:
        raise click.UsageError("--with-state goes with --record")
    wishes = modes.Wishes(named or agent, messages, conversation, model, as_json)
    if replay:
        ok = modes.replay(wishes, replay, local_project(replay, project))
    elif record:
        ok = modes.record(wishes, record, open_layout(_root(project)), private_state=with_state)
    else:
        ok = modes.live(wishes, _root(project))
    if not ok:
        sys.exit(1)


def _root(folder: Path | None) -> Path:
    from router.scaffold import create_project

    root = folder or find_root(Path.cwd()) or Path.cwd()
    # A folder that does not exist is more likely a slip than a wish for a new project.
    if root.is_dir() and not (root / SETTINGS_FILES[0]).exists():
        output.note(f"Created a project in {create_project(root).root}")
    return root
