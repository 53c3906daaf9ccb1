"""`reyn cases`."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from router.agents.store import RegistryStore
from router.cli import output
from router.cli.options import ProjectDir, RoutingAgent, Since
from router.errors import InputError
from router.evals.case_files import as_csv
from router.evals.cases import GUEST
from router.evals.guests import is_from_guest
from router.journal import events
from router.journal.event_log import read_events
from router.journal.history import PastMessage
from router.routing.gate import needs_history
from router.scaffold import existing_project, keep_state_out_of_git
from router.storage import files
from router.storage.layout import Layout
from router.text import compact_json


def run(agent: RoutingAgent = None, since: Since = None, project: ProjectDir = None) -> None:
    layout = existing_project(project)
    name = RegistryStore(layout).current().enabled_profile(agent).name
    if not (rows := harvest(layout, name, since)):
        when = f" since {since:%Y-%m-%d %H:%M}" if since else ""
        raise InputError(f"the event log has no turns of {name}{when}")
    keep_state_out_of_git(layout)
    path = layout.cases / f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}.csv"
    files.replace(path, as_csv(rows))
    advice = "Correct `route` and `remember` in:"
    output.note(f"{len(rows)} turns, labelled with what happened. {advice}")
    output.say(str(path))


def harvest(layout: Layout, agent: str, since: datetime | None) -> list[list[str]]:
    """Rows for `as_csv`. A repeated message counts once, as it was last routed."""
    rows = _rows(read_events(layout.events, agent=agent, since=since), agent)
    return list({(row[0], row[2]): row for row in rows}.values())


def _rows(logged: list[events.Event], agent: str) -> Iterator[list[str]]:
    chains: defaultdict[object, list[events.EventData | None]] = defaultdict(list)
    people = {event.data.get("chain_id"): event.data.get("person", "") for event in logged}
    for event in logged:
        chains[event.data.get("chain_id")].append(event.typed())
    last_exchange: dict[object, list[PastMessage]] = {}
    for chain, (first, *rest) in chains.items():
        failed = any(isinstance(event, events.TurnFailed) for event in rest)
        if failed or not isinstance(first, events.UserMessageReceived):
            continue
        targets = {e.to_agent for e in rest if isinstance(e, events.AgentMessageSent)} or {agent}
        changes = (e.memory for e in rest if isinstance(e, events.ToolExecuted))
        saved = "yes" if any(change and change.action == "saved" for change in changes) else "no"
        text, history = first.text, last_exchange.get(first.conversation, [])
        shown = compact_json([m.text for m in history]) if needs_history(text, history) else ""
        if len(targets) == 1:  # A case has one route.
            # A person's key lets the row be erased with them, whatever becomes of its text.
            private = f"{GUEST} {people[chain]}".strip() if is_from_guest(first) else "yes"
            yield [text, *targets, shown, saved, "", private]
        reply = next((e.reply for e in rest if isinstance(e, events.TurnCompleted)), "")
        last_exchange[first.conversation] = [PastMessage("user", text), PastMessage("agent", reply)]
