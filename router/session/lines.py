"""The lines that a turn leaves in its agent's history."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import to_builtins

from router.access.approval import Approval
from router.journal import now
from router.journal.history import Line
from router.phase.decision import Decision
from router.phase.prompts import Outcome, described
from router.session.forgetting import forgotten_in
from router.session.result import Step, TurnResult, with_failures
from router.session.turn import Turn, as_read
from router.text import Json, clip, compact_json, estimate_tokens, shortened

# What a result or a consulted agent's answer keeps. The model can ask for the whole again.
MAX_RESULT_TOKENS = 300
# A decision with more than this in its saves, ops and requests is told by its results alone.
MAX_EFFECT_TOKENS = 1500
_MAX_OUTLINED_ITEMS = 3
_MAX_OUTLINED_TOKENS = 60


def answered_lines(turn: Turn, result: TurnResult, day: str) -> list[Line]:
    meta: Json = {"chain_id": turn.chain_id}
    if turn.depth:
        meta |= {"source": "agent_response_outgoing", "to_agent": turn.path[-2]}
        meta |= {"depth": turn.depth, "key": turn.key}
    elif result.keeper:
        meta["keeper"] = result.keeper
    outline = _outline(turn.steps[0].decision) if turn.steps else {}
    if outline:
        meta["decision"] = outline
    # A step that waits is told once it has been carried out.
    steps = turn.steps[:-1] if result.pending else turn.steps
    if outline or result.failures or "Error: " in result.reply:  # Its text alone would mislead.
        meta["steps"] = [_as_it_happened(step) for step in steps]
    if result.failures:
        meta["steps"].append({"failures": result.failures})
    if forgotten := forgotten_in(result):
        meta["forgot"] = forgotten
    if turn.has_waited:
        meta["resumes"] = {"text": turn.text, "day": day}
    if not result.pending:
        incoming = [] if turn.has_waited else [_incoming(turn, day=day)]
        reply = Line("agent", with_failures(result.reply, result.failures), meta=meta)
        return [*incoming, *_traffic(turn), reply]
    ids, notice = [approval.id for approval in result.pending], result.notices[-1]
    meta["steps"].append({"waiting": [_as_asked(a) for a in result.pending], "notice": notice})
    meta |= {"waiting": ids, "expires": min(approval.expires for approval in result.pending)}
    incoming = [] if turn.has_waited else [_incoming(turn, day=day, waiting=ids)]
    return [
        *incoming,
        Line("agent", with_failures(result.reply, result.failures, [notice]), meta=meta),
    ]


def with_waits_resolved(newest_first: Iterable[Line], running_chain: str) -> Iterator[Line]:
    """A history in which a turn that waited stands once, with its message, where it last stopped.

    The chain that is running does not see where it stopped before.
    """
    went_on = {running_chain}
    for line in newest_first:
        chain = line.meta.get("chain_id", "")
        if "waiting" in line.meta and chain in went_on:
            continue
        if "expires" in line.meta and line.meta["expires"] < now():
            line.meta["steps"][-1]["expired"] = True
        yield line
        if resumed := line.meta.get("resumes"):
            went_on.add(chain)
            yield Line("user", resumed["text"], line.ts, line.seq, {"day": resumed["day"]})


def unanswered_lines(turn: Turn, reason: str) -> list[Line]:
    """Kept, but never shown to a model, which might carry out what was given up."""
    return [_incoming(turn, unanswered=reason), *_traffic(turn)]


def is_told_by(reply: Line, stored: Line) -> bool:
    """Whether an earlier attempt at a turn stored a line that makes this reply needless."""
    keys = ["chain_id", "key", "source"]
    if "interrupted" not in reply.meta:
        keys += ["interrupted", "waiting"]
    elif "resumes" in reply.meta:
        keys += ["waiting"]
    return stored.role == "agent" and all(stored.meta.get(k) == reply.meta.get(k) for k in keys)


def _as_it_happened(step: Step) -> Json:
    """The model's decision, the results that it needs to understand, and who answered what."""
    decision = step.decision
    effects = compact_json([decision.remember, decision.ops, decision.messages_to_agents])
    is_whole = step.by == "model" and estimate_tokens(effects) <= MAX_EFFECT_TOKENS
    went_as_said = is_whole and decision.intent != "act" and step.went_well
    answers = [as_read(delegation) for delegation in step.delegations]
    outcome = Outcome(decision, () if went_as_said else step.results, answers)
    told = described(outcome, MAX_RESULT_TOKENS)
    if decision.intent == "delegate":
        heard = [a for d in step.delegations if d.result for a in d.result.answers]
        told |= {"answers": [], "heard": to_builtins(heard)}
    told |= {"decision": to_builtins(decision)} if is_whole else {"said": step.own_words}
    return {key: value for key, value in told.items() if value}


def _as_asked(approval: Approval) -> Json:
    # A prompt must be the same wherever the project lies, or no cassette could replay it.
    path = {"path": approval.given_path} if approval.path else {}
    arguments = shortened(compact_json(path | approval.arguments), MAX_RESULT_TOKENS)
    return {"agent": approval.agent, "tool": approval.tool, "arguments": arguments}


def _incoming(turn: Turn, **extra: object) -> Line:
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
    if not (decision.topic or decision.has_effects):
        return {}
    short = partial(clip, tokens=_MAX_OUTLINED_TOKENS)
    facts = [
        {"description": short(f.description), "name": short(f.name)} for f in decision.remember
    ]
    ops = [{"op": op.op, op.subject_key: short(op.subject)} for op in decision.ops]
    sent = [{"to": m.to, "request": short(m.request)} for m in decision.messages_to_agents]
    parts = {"remember": facts, "ops": ops, "messages_to_agents": sent}
    lists = {key: items[:_MAX_OUTLINED_ITEMS] for key, items in parts.items() if items}
    topic = {"topic": short(decision.topic)} if decision.topic else {}
    return {**topic, "intent": decision.intent, **lists}
