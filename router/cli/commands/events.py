"""`reyn events`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli import narration, output, people
from router.cli.options import AsJson, Channel, ProjectDir, Since, User, value
from router.errors import InputError
from router.journal.event_log import TurnNode, chain_tree, last_chain, read_events
from router.scaffold import existing_project

_TOKENS = ("input", "output")
_SOURCE = "A log file or folder.  [default: the project's]"
_CHAIN = "Show one chain as a tree: its id, a prefix, or `last`."
_TYPE = "Only this type; repeatable."


def run(
    path: Annotated[Path | None, Argument(help=_SOURCE)] = None,
    chain: Annotated[str | None, value("ID", _CHAIN)] = None,
    agent: Annotated[str | None, value("NAME", "Only this agent's events.")] = None,
    types: Annotated[list[str] | None, value("TYPE", _TYPE, "--filter")] = None,
    since: Since = None,
    user: User = None,
    channel: Channel = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    if path and not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    source = path or existing_project(project).events
    if chain == "last":
        chain = last_chain(source) or chain
    person = people.stored(existing_project(project), user, channel) if user is not None else None
    key = person.key if person else ""
    found = read_events(
        source, chain=chain, agent=agent, types=types or (), since=since, person=key
    )
    ids = sorted({event.data["chain_id"] for event in found}) if chain else []
    if len(ids) > 1:
        raise InputError(f"'{chain}' starts {len(ids)} chain ids, such as {ids[0]} and {ids[1]}")
    if chain and not ids:
        raise InputError(f"no event of chain '{chain}' matches")
    if as_json:
        output.say_json(found)
    elif chain and not (agent or types):
        lines = (line for root in chain_tree(found) for line in _tree(root, "", ""))
        output.say("\n".join([f"chain {ids[0]}  {found[0].timestamp[:19]}", *lines]))
    elif found:
        output.say("\n".join(map(narration.log_line, found)))
    else:
        output.note("No events match.")


def _tree(node: TurnNode, branch: str, indent: str) -> Iterator[str]:
    count = sum(event.type == "llm_called" for event in node.events)
    read, written = (sum(e.data.get(f"{k}_tokens") or 0 for e in node.events) for k in _TOKENS)
    calls, tokens = f"{count} call{'s' * (count != 1)}", f"{read:,} in / {written:,} out tokens"
    message = f"  “{output.excerpt(node.message, 50)}”" if node.message else ""
    if node.events[0].type == "approval_answered":
        message = "  went on after a wait"
    timing = f"+{node.started:.2f}s, took {node.seconds:.2f}s"
    yield f"{branch}{node.agent}  {timing}  {calls}, {tokens}{message}"
    for line in filter(None, map(narration.outcome_line, node.events)):
        yield f"{indent}{'│' if node.children else ' '}  · {line}"
    for child in node.children:
        fork, stem = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
        yield from _tree(child, indent + fork, indent + stem)
