"""The history lines that a turn leaves."""

from functools import partial

from router.journal.history import Line
from router.phase.decision import Decision
from router.session.turn import Turn
from router.text import Json, clip

_MAX_OUTLINED_ITEMS = 3
_MAX_OUTLINED_TOKENS = 60


def answered(turn: Turn, reply: str) -> list[Line]:
    meta: Json = {"chain_id": turn.chain_id}
    if turn.depth:
        meta |= {"source": "agent_response_outgoing", "to_agent": turn.path[-2]}
        meta["depth"] = turn.depth
    if outline := _outline(turn.steps[0].decision):
        meta["decision"] = outline
    return [_incoming(turn), *_traffic(turn), Line("agent", reply, meta=meta)]


def unanswered(turn: Turn, reason: str) -> list[Line]:
    """Kept, but never shown to a model, which might carry out what was given up."""
    return [_incoming(turn, unanswered=reason), *_traffic(turn)]


def _incoming(turn: Turn, **extra: str) -> Line:
    meta: Json = {"chain_id": turn.chain_id}
    if turn.depth:
        meta |= {"source": "agent_request", "from_agent": turn.path[-2], "depth": turn.depth}
    if turn.summary_failed:
        meta["summary_failed"] = True
    return Line("user", turn.text, turn.received_at, meta=meta | extra)


def _traffic(turn: Turn) -> list[Line]:
    meta, lines = {"chain_id": turn.chain_id, "depth": turn.depth + 1}, []
    for sent in (d for step in turn.steps for d in step.delegations if d.status != "refused"):
        about = {"source": "agent_request_outgoing", "to_agent": sent.to}
        lines.append(Line("agent", sent.request, meta=meta | about))
        if sent.result:
            about = {"source": "agent_response", "from_agent": sent.to}
            lines.append(Line("user", sent.result.text, meta=meta | about))
    return lines


def _outline(decision: Decision) -> Json:
    """A decision without its bulk; empty for a bare reply."""
    short = partial(clip, tokens=_MAX_OUTLINED_TOKENS)
    facts = [
        {"description": short(f.description), "name": short(f.name)} for f in decision.remember
    ]
    ops = [{"op": op.op, op.subject_key: short(op.subject)} for op in decision.ops]
    sent = [{"to": m.to, "request": short(m.request)} for m in decision.messages_to_agents]
    parts = {"remember": facts, "ops": ops, "messages_to_agents": sent}
    lists = {key: items[:_MAX_OUTLINED_ITEMS] for key, items in parts.items() if items}
    topic = {"topic": short(decision.topic)} if decision.topic else {}
    return {**topic, "intent": decision.intent, **lists} if topic or lists else {}
