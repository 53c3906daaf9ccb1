"""What a removal would do to the edges, shown before it is confirmed."""

from router.agents.registry import Registry
from router.cli import output
from router.errors import first

MAX_SHOWN = 30


def show_changes(before: Registry, after: Registry) -> None:
    if gone := {t.name for t in before.declared} - {t.name for t in after.declared}:
        output.say(f"Topologies to be deleted: {', '.join(sorted(gone))}")
    changes = {"lost": before.edges_not_in(after), "gained": after.edges_not_in(before)}
    for verb, edges in changes.items():
        shown = first([f"{sender} → {receiver}" for sender, receiver in edges], MAX_SHOWN)
        output.say(f"Edges to be {verb}: {', '.join(shown) or 'none'}")
