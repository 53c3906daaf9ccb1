"""Events in words, for a live chat and for `reyn events`."""

from typing import TYPE_CHECKING

from router.cli.output import excerpt

if TYPE_CHECKING:
    from router.messages import Event, Json

_DONE = {
    "read": "read",
    "write": "wrote",
    "edit": "edited",
    "delete": "deleted",
    "glob": "listed",
    "regenerate_index": "indexed",
    "memory": "searched memory for",
    "docs": "searched the docs for",
}


def progress_line(event: "Event") -> str | None:
    """A save, op or send as it happens. Failures are told with the reply instead."""
    data = event.data
    if event.type == "agent_message_sent":
        return f"{data['from_agent']} → {data['to_agent']}"
    if event.type == "gate_decided":
        return f"{data['agent']}'s gate chose {data['to_agent']}"
    if event.type == "history_compacted":
        return f"{data['agent']} summarised the earlier messages"
    if event.type == "tool_executed" and data["status"] == "ok":
        if data["op"] == "regenerate_index" and data["path"].rstrip("/").endswith("/memory"):
            return None
        return f"{data['agent']} {_deed(data)}"
    return None


def _deed(data: "Json") -> str:
    if not (change := data.get("memory")):
        return f"{_DONE.get(data.get('op', ''), 'ran')} {data.get('path', '')}"
    verb = "already knew" if change["action"] == "unchanged" else change["action"]
    was = "" if change["replaced"] is None else f" (replacing: {excerpt(change['replaced'], 200)})"
    return f"{verb} “{excerpt(change['name'])}”: {excerpt(change['description'], 200)}{was}"


def outcome_line(event: "Event") -> str | None:
    """What a chain's tree lists under a turn."""
    data = event.data
    if event.type == "tool_executed" and data.get("status") == "ok":
        return _deed(data)
    if event.type == "gate_decided":
        return progress_line(event)
    if "error" in data or event.type == "decision_rejected":
        about = " ".join(
            str(data[key]) for key in ("op", "path", "error", "reason") if data.get(key)
        )
        return f"{event.type.replace('_', ' ')}{about and ': '}{excerpt(about, 200)}"
    return None


def log_line(event: "Event") -> str:
    data = dict(event.data)
    chain, agent = str(data.pop("chain_id", "-"))[:8], data.pop("agent", "-")
    details = " ".join(
        f"{key}={excerpt(str(value))}" for key, value in data.items() if not key.endswith("turn_id")
    )
    return f"{event.timestamp[:19]}  {chain:8}  {agent}  {event.type}  {details}".rstrip()
