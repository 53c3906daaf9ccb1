"""`reyn events`."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from router.cli import narration, options, output
from router.cli.options import open_layout
from router.errors import InputError

if TYPE_CHECKING:
    from router.journal.chains import TurnNode


@click.command()
@click.argument(
    "path",
    required=False,
    type=options.PATH,
    help="A log file or folder.  [default: the project's]",
)
@click.option(
    "--chain", metavar="ID", help="Show one chain as a tree: its id, a prefix, or `last`."
)
@click.option("--agent", metavar="NAME", help="Only this agent's events.")
@click.option(
    "--filter", "types", metavar="TYPE", multiple=True, help="Only this type; repeatable."
)
@options.since
@options.as_json
@options.project
def events(
    path: Path | None,
    chain: str | None,
    agent: str | None,
    types: tuple[str, ...],
    since: datetime | None,
    as_json: bool,
    project: Path | None,
) -> None:
    """Show the audit log, oldest first. Times are UTC."""
    from router.journal.chains import chain_tree
    from router.journal.events import last_chain, read_events

    if path and not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    source = path or open_layout(project).events
    if chain == "last":
        chain = last_chain(source) or chain
    found = read_events(source, chain=chain, agent=agent, types=types, since=since)
    ids = sorted({event.data["chain_id"] for event in found}) if chain else []
    if len(ids) > 1:
        raise InputError(f"'{chain}' starts {len(ids)} chain ids, such as {ids[0]} and {ids[1]}")
    if chain and not ids:
        raise InputError(f"no event of chain '{chain}' matches")
    if as_json:
        output.say_json(found)
    elif chain and not (agent or types):
        roots = chain_tree(found)
        lines = (line for root in roots for line in _tree(root, "", ""))
        output.say("\n".join([f"chain {ids[0]}  {found[0].timestamp[:19]}", *lines]))
    elif found:
        output.say("\n".join(map(narration.log_line, found)))
    else:
        output.note("No events match.")


def _tree(node: "TurnNode", branch: str, indent: str) -> Iterator[str]:
    calls = f"{node.usage.model_calls} call{'s' * (node.usage.model_calls != 1)}"
    tokens = f"{node.usage.input_tokens:,} in / {node.usage.output_tokens:,} out tokens"
    message = f"  “{output.excerpt(node.message, 50)}”" if node.message else ""
    timing = f"+{node.started:.2f}s, took {node.seconds:.2f}s"
    yield f"{branch}{node.agent}  {timing}  {calls}, {tokens}{message}"
    for line in filter(None, map(narration.outcome_line, node.events)):
        yield f"{indent}{'│' if node.children else ' '}  · {line}"
    for child in node.children:
        last = child is node.children[-1]
        yield from _tree(
            child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  ")
        )
