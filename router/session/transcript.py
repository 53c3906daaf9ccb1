"""The history lines that a turn leaves."""

from collections.abc import Sequence

from router.journal import now
from router.journal.history import Line
from router.messages import Decision, Json, Step, clip

_MAX_OUTLINED_ITEMS = 3
_MAX_OUTLINED_TOKENS = 60


class Transcript:
    """The lines of one turn. `sender` is the agent that asked, or None for the user."""

    def __init__(self, text: str, chain_id: str, sender: str | None, depth: int) -> None:
        self._text = text
        self._received_at = now()
        self._meta: Json = {"chain_id": chain_id}
        self._depth = depth
        self._asked: Json = {}
        self._answered: Json = {}
        if sender:
            self._asked = {"source": "agent_request", "from_agent": sender, "depth": depth}
            self._answered = {
                "source": "agent_response_outgoing",
                "to_agent": sender,
                "depth": depth,
            }

    def note_failed_summary(self) -> None:
        self._asked["summary_failed"] = True

    def answered(self, steps: Sequence[Step], reply: str) -> list[Line]:
        meta = self._meta | self._answered
        if outline := _outline(steps[0].decision):
            meta["decision"] = outline
        return [self._incoming(), *self._traffic(steps), Line("agent", reply, meta=meta)]

    def unanswered(self, steps: Sequence[Step], reason: str) -> list[Line]:
        """Kept, but never shown to a model, which might carry out what was given up."""
        return [self._incoming(unanswered=reason), *self._traffic(steps)]

    def _incoming(self, **extra: str) -> Line:
        return Line("user", self._text, self._received_at, meta=self._meta | self._asked | extra)

    def _traffic(self, steps: Sequence[Step]) -> list[Line]:
        meta, lines = {**self._meta, "depth": self._depth + 1}, []
        for step in steps:
            for sent in (d for d in step.delegations if d.status != "refused"):
                about = {"source": "agent_request_outgoing", "to_agent": sent.to}
                lines.append(Line("agent", sent.request, meta=meta | about))
                if sent.result:
                    about = {"source": "agent_response", "from_agent": sent.to}
                    lines.append(Line("user", sent.result.text, meta=meta | about))
        return lines


def _outline(decision: Decision) -> Json:
    """A decision without its bulk; empty for a bare reply."""

    def short(text: str) -> str:
        return clip(text, _MAX_OUTLINED_TOKENS)

    parts: Json = {
        "remember": [
            {"description": short(f.description), "name": short(f.name)} for f in decision.remember
        ],
        "ops": [
            {"op": op.op, "query" if op.query else "path": short(op.query or op.path)}
            for op in decision.ops
        ],
        "messages_to_agents": [
            {"to": message.to, "request": short(message.request)}
            for message in decision.messages_to_agents
        ],
    }
    lists = {key: items[:_MAX_OUTLINED_ITEMS] for key, items in parts.items() if items}
    topic = {"topic": short(decision.topic)} if decision.topic else {}
    return {**topic, "intent": decision.intent, **lists} if topic or lists else {}
