"""`reyn events`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from router.cli import narration, output
from router.cli.options import JsonOption, ProjectOption, open_layout
from router.errors import InputError

if TYPE_CHECKING:
    from router.journal.chains import TurnNode

SinceOption = Annotated[
    str | None, typer.Option(metavar="D", help="A date or time, or an age such as 30m, 2h, 7d.")
]
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def events(
    path: Annotated[
        Path | None,
        typer.Argument(exists=True, help="A log file or folder. Default: the project's."),
    ] = None,
    chain: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Show one chain as a tree: its id, a prefix, or `last`."),
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Only this agent's events.")] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="TYPE", help="Only this type; repeatable."),
    ] = None,
    since: SinceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show the audit log, oldest first. Times are UTC."""
    from router.journal.chains import chain_tree
    from router.journal.events import last_chain, read_events

    start = parse_since(since) if since else None
    source = path or open_layout(project).events
    if chain == "last":
        chain = last_chain(source) or chain
    found = read_events(source, chain=chain, agent=agent, types=types or (), since=start)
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


def parse_since(text: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+)\s*([smhdw])", text.lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        typed = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        hint = "expected a date such as 2027-01-31, or an age such as 2h"
        raise typer.BadParameter(hint, param_hint="--since") from None
    return typed if typed.tzinfo else typed.replace(tzinfo=UTC)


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
