"""The state of a turn, as plain data, and the history lines that it leaves."""

import os
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from router.journal import now
from router.journal.history import Line
from router.phase.decision import AgentMessage, Decision
from router.phase.prompts import Outcome
from router.session.result import Answer, Delegation, Step
from router.text import Json, clip
from router.tools.registry import TOOLS

_MAX_OUTLINED_ITEMS = 3
_MAX_OUTLINED_TOKENS = 60


class Turn(Struct, frozen=True):
    """One agent's work on one message, as far as it has got. It survives being stored as JSON.

    `path` lists the agents from the one that the user wrote to down to this one.
    """

    chain_id: str
    path: tuple[str, ...]
    text: str
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    received_at: str = field(default_factory=now)
    steps: tuple[Step, ...] = ()
    summary_failed: bool = False

    @property
    def agent(self) -> str:
        return self.path[-1]

    @property
    def depth(self) -> int:
        return len(self.path) - 1

    def after(self, step: Step) -> "Turn":
        return replace(self, steps=(*self.steps, step))

    def with_delegations(self, delegations: tuple[Delegation, ...]) -> "Turn":
        *earlier, last = self.steps
        return replace(self, steps=(*earlier, replace(last, delegations=delegations)))

    def messages_to_send(self) -> list[AgentMessage]:
        """Those of the last decision. An empty request forwards the text, and none goes twice."""
        wanted = self.steps[-1].decision.messages_to_agents
        filled = (m if m.request.strip() else AgentMessage(m.to, self.text) for m in wanted)
        return list(dict.fromkeys(filled))

    def outcomes(self) -> list[Outcome]:
        return [Outcome(s.decision, s.results, [*map(_as_read, s.delegations)]) for s in self.steps]

    def answers(self, *, stopped: bool) -> tuple[Answer, ...]:
        """What the user reads. A turn that was `stopped` passes on every answer that it got."""
        if stopped:
            delegations = [d for step in self.steps for d in step.delegations]
        elif not (last := self.steps[-1]).is_final:
            return ()
        elif last.decision.intent == "reply":
            return (Answer(self.agent, last.decision.reply_text),)
        else:
            delegations = list(last.delegations)
        return tuple(dict.fromkeys(a for d in delegations if d.result for a in d.result.answers))

    def failures(self) -> tuple[str, ...]:
        """What went wrong and was not put right by a later step, each said once."""
        failed: dict[tuple[str, str], tuple[str, ...]] = {}
        for step in self.steps:
            for result in step.results:
                op, path = result.op, result.path
                if result.ok:
                    failed.pop((op, path), None)
                    failed.pop(("read", path), None)
                elif not (TOOLS[op].family == "recall" and result.status == "not_found"):
                    denied = "permission denied: " * (result.status == "denied")
                    said = f"{self.agent} could not {op} {path}: {denied}{result.content}"
                    failed[op, path] = (said,)
            for delegation in step.delegations:
                failed[f"to {delegation.to}", delegation.request] = delegation.failures
        return tuple(dict.fromkeys(failure for group in failed.values() for failure in group))


def _as_read(delegation: Delegation) -> tuple[str, str, str]:
    reply = delegation.result.reply if delegation.result else ""
    return delegation.to, reply, "; ".join(delegation.failures)


def answered_lines(turn: Turn, reply: str) -> list[Line]:
    meta: Json = {"chain_id": turn.chain_id}
    if turn.depth:
        meta |= {"source": "agent_response_outgoing", "to_agent": turn.path[-2]}
        meta["depth"] = turn.depth
    if outline := _outline(turn.steps[0].decision):
        meta["decision"] = outline
    return [_incoming(turn), *_traffic(turn), Line("agent", reply, meta=meta)]


def unanswered_lines(turn: Turn, reason: str) -> list[Line]:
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
