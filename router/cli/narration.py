"""Events in words, for a live chat and for `reyn events`."""

from router.cli.output import excerpt
from router.journal import events
from router.journal.events import Event
from router.tools.registry import TOOLS


def progress_line(event: Event) -> str | None:
    """A save, op or send as it happens. Failures are told with the reply instead."""
    agent = event.data.get("agent")
    match event.typed():
        case events.AgentMessageSent(to_agent=to):
            return f"{agent} → {to}"
        case events.GateDecided(to_agent=to):
            return f"{agent}'s gate chose {to}"
        case events.TurnCancelled(error=done) if done:
            return done
        case events.HistoryCompacted():
            return f"{agent} summarised the earlier messages"
        case events.ToolExecuted(status="ok") as done:
            of_layer = done.op == "regenerate_index" and done.path.rstrip("/").endswith("/memory")
            return None if of_layer else f"{agent} {_deed(done)}"
    return None


def _deed(done: events.ToolExecuted) -> str:
    if not (change := done.memory):
        did = TOOLS[done.op].past_tense if done.op in TOOLS else "ran"
        given = "" if done.arguments in ("", "{}") else f" {excerpt(done.arguments, 200)}"
        return f"{'replaced' if done.replaced else did} {done.path}{given}"
    verb = "already knew" if change.action == "unchanged" else change.action
    was = "" if change.replaced is None else f" (replacing: {excerpt(change.replaced, 200)})"
    return f"{verb} “{excerpt(change.name)}”: {excerpt(change.description, 200)}{was}"


def outcome_line(event: Event) -> str | None:
    """What a chain's tree lists under a turn."""
    match event.typed():
        case events.ToolExecuted(status="ok") as done:
            return _deed(done)
        case events.GateDecided():
            return progress_line(event)
        case events.ApprovalRequested() as asked:
            return f"waits for approval {asked.id}: {asked.op} {asked.path}"
        case events.ApprovalAnswered() as answer:
            by = answer.sender and f" by {answer.sender} on {answer.channel}"
            verdict = "approved" if answer.granted else "denied"
            return f"{verdict}{by}: {answer.op} {answer.path} {answer.id}".strip()
    if "error" not in (data := event.data) and "reason" not in data:
        return None
    about = " ".join(
        str(data[key]) for key in ("op", "path", "arguments", "error", "reason") if data.get(key)
    )
    return f"{event.type.replace('_', ' ')}{about and ': '}{excerpt(about, 200)}"


def log_line(event: Event) -> str:
    data = dict(event.data)
    chain, agent = str(data.pop("chain_id", "-"))[:8], data.pop("agent", "-")
    shown = (key for key in data if not key.endswith(("turn_id", "person")))
    details = " ".join(f"{key}={excerpt(str(data[key]))}" for key in shown)
    return f"{event.timestamp[:19]}  {chain:8}  {agent}  {event.type}  {details}".rstrip()
