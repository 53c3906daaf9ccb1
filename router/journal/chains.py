"""The events of one chain, folded into the tree of turns that they describe."""

from collections.abc import Sequence

from msgspec import Struct, field

from router.journal.event_log import moment
from router.journal.events import Event


class TurnNode(Struct):
    """One turn in a chain's tree. `started` counts seconds from the chain's start."""

    agent: str
    started: float
    seconds: float = 0
    message: str = ""
    events: list[Event] = field(default_factory=list)
    children: list["TurnNode"] = field(default_factory=list)


def chain_tree(events: Sequence[Event]) -> list[TurnNode]:
    """The roots: one, unless a part of the log is missing. `events` come oldest first."""
    roots: list[TurnNode] = []
    nodes: dict[str, TurnNode] = {}
    for event in events:
        data, agent = event.data, event.data.get("agent", "?")
        elapsed = (moment(event) - moment(events[0])).total_seconds()
        # Reyn's logs have no turn ids, so there the agent stands for its turn.
        key = str(data.get("turn_id", agent))
        if key not in nodes:
            nodes[key] = TurnNode(agent, elapsed, message=data.get("text", ""))
            parent = nodes.get(data.get("parent_turn_id") or data.get("from_agent", ""))
            (parent.children if parent and parent is not nodes[key] else roots).append(nodes[key])
        node = nodes[key]
        node.events.append(event)
        node.seconds = elapsed - node.started
    return roots
