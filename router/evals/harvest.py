"""Real turns from the event log, as cases labelled with what happened, for a person to correct."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from router.journal.events import read_events
from router.layout import Layout
from router.messages import Event, PastMessage, compact_json
from router.routing.gate import needs_history


def harvest(layout: Layout, agent: str, since: datetime | None) -> list[list[str]]:
    """Rows for `as_csv`. A repeated message counts once, as it was last routed."""
    rows = {
        (row[0], row[2]): row
        for row in _rows(read_events(layout.events, agent=agent, since=since), agent)
    }
    return list(rows.values())


def _rows(events: list[Event], agent: str) -> Iterator[list[str]]:
    chains: defaultdict[object, list[Event]] = defaultdict(list)
    for event in events:
        chains[event.data.get("chain_id")].append(event)
    last_exchange: dict[object, list[PastMessage]] = {}
    for first, *rest in chains.values():
        if first.type != "user_message_received" or any(
            e.type in ("turn_failed", "turn_cancelled") for e in rest
        ):
            continue
        text, conversation = first.data.get("text", ""), first.data.get("conversation")
        targets = [e.data["to_agent"] for e in rest if e.type == "agent_message_sent"]
        saved = any(e.data.get("memory", {}).get("action") == "saved" for e in rest)
        history = last_exchange.get(conversation, [])
        shown = compact_json([m.text for m in history]) if needs_history(text, history) else ""
        if len(set(targets)) < 2:  # A case has one route.
            yield [
                text,
                targets[0] if targets else agent,
                shown,
                "yes" if saved else "no",
                "",
                "yes",
            ]
        reply = next((e.data["reply"] for e in rest if "reply" in e.data), "")
        last_exchange[conversation] = [PastMessage("user", text), PastMessage("agent", reply)]
