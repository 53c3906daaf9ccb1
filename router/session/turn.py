"""The Session: one agent answering one message."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Protocol

import msgspec

from router import documents
from router.agents.profile import Profile
from router.config import Budget, ModelSpec
from router.errors import LimitError, RouterError
from router.journal.history import GivenHistory, History
from router.memory.library import search_shelves
from router.messages import (
    RECALL_OPS,
    AgentMessage,
    Answer,
    Approve,
    Boundary,
    ChainAccess,
    Decision,
    Delegation,
    Hit,
    MemoryIndex,
    OpResult,
    Peer,
    RoutingArtifact,
    Step,
    TurnResult,
    Usage,
    clip,
)
from router.phase.ask import Caller, Question
from router.phase.declaration import Phase
from router.session import transcript, window
from router.session.recollection import Recollection
from router.session.resources import Resources
from router.workspace.ops import Executor

READING_OPS = ("read", "glob", *RECALL_OPS)
NO_MEMORY = MemoryIndex("not_found", "", 0, ())
DEFAULT_MAX_ACT_TURNS = 5
MAX_LOGGED_REPLY_TOKENS = 200


class Link(Caller, Protocol):
    """A turn's place in its chain: dispatch's Hop. Requests go up, and answers come back."""

    chain_id: str
    boundary: Boundary
    access: ChainAccess
    approve: Approve | None
    history: History | GivenHistory
    sender: str | None
    depth: int
    usage: Usage

    def known_agents(self) -> Collection[str]: ...
    def available_agents(self) -> tuple[Peer, ...]: ...
    async def send(
        self, messages: Sequence[AgentMessage], *, hand_over: bool
    ) -> tuple[Delegation, ...]: ...


class Session:
    def __init__(self, resources: Resources, profile: Profile, link: Link, text: str) -> None:
        self._resources = resources
        self._profile = profile
        self._link = link
        self._text = text
        self._memory = resources.stores.memory(profile.name, link.boundary.reads_memory_of)
        self._history = link.history
        self.recollection = Recollection(resources, profile, self._history)
        self._tuning = resources.tuning(profile.name).refreshed()
        self._steps: list[Step] = []

    async def run(self) -> TurnResult:
        """Run the phases and store the turn. A result is returned only once it is on disk."""
        link = self._link
        lines = transcript.Transcript(self._text, link.chain_id, link.sender, link.depth)
        try:
            if not await self.recollection.compact(link, link.chain_id):
                lines.note_failed_summary()
            result = await self._result()
        except BaseException as error:
            reason = "cancelled" if isinstance(error, asyncio.CancelledError) else "failed"
            with suppress(OSError):  # The first fault is the one to report.
                self._history.append(lines.unanswered(self._steps, reason))
                link.emit(f"turn_{reason}", error=self._resources.secrets.redact(str(error)))
            raise
        self._history.append(lines.answered(self._steps, result.text))
        link.emit(
            "turn_completed",
            failures=result.failures,
            reply=clip(result.reply, MAX_LOGGED_REPLY_TOKENS),
        )
        return result

    def question(self, phase: Phase, *, may_act: bool = True) -> Question:
        spec = self._resources.model(self._profile, phase)
        prompts, link = self._resources.prompts, self._link
        # The grants would refuse the rest, so the model is not offered them.
        if link.access != "write" or link.boundary.level == "readonly":
            phase = phase.with_only(() if link.access == "none" else READING_OPS)
        return Question(prompts, phase, spec, self._snapshot, self._steps, may_act=may_act)

    async def decide(self, phase: Phase, *, may_act: bool = True) -> Decision:
        """The gate's decision, if it is sure at the start of a turn; or else the model's."""
        link = self._link
        if (gate := self._tuning.gate(private=link.access != "none")) and not self._steps:
            past = window.messages(self.recollection.window().lines)
            route, confidence = gate.route(self._text, past) or ("", 0.0)
            if any(peer.name == route for peer in link.available_agents()):
                link.emit("gate_decided", to_agent=route, confidence=round(confidence, 3))
                return Decision(
                    topic=route, intent="delegate", messages_to_agents=(AgentMessage(route),)
                )
        return await self.question(phase, may_act=may_act).decide(link, link.known_agents())

    async def _result(self) -> TurnResult:
        """An error after the first step must not hide the earlier failures and answers."""
        name, link, stopped = self._profile.name, self._link, []
        try:
            answers = await self._run_phases()
        except (RouterError, OSError) as error:
            if not self._steps:
                raise
            answers = _answers([d for step in self._steps for d in step.delegations])
            stopped.append(f"{name} could not finish: {error}")
        failures = (*_standing_failures(name, self._steps), *stopped)
        return TurnResult(name, link.chain_id, answers, failures, tuple(self._steps), link.usage)

    async def _run_phases(self) -> tuple[Answer, ...]:
        """Classify once, then act for as long as there are results to read."""
        resources, name = self._resources, self._profile.name
        limits = [p.max_act_turns for p in (resources.classify, resources.act)]
        act_turns = min((n for n in limits if n is not None), default=DEFAULT_MAX_ACT_TURNS)
        for turn in range(1 + act_turns):
            phase, may_act = resources.act if turn else resources.classify, turn < act_turns
            decision = await self.decide(phase, may_act=may_act)
            if decision.intent == "act" and not may_act:
                raise LimitError(f"no answer after {turn} act turns (max_act_turns)")
            results = await self._execute(phase, decision)
            final = decision.intent != "act" and all(result.ok for result in results)
            # Noted before the send, so that its failure cannot hide what the ops did.
            self._steps.append(Step(decision, results))
            delegations = await self._link.send(self._messages(decision), hand_over=final)
            self._steps[-1] = Step(decision, results, delegations)
            if final and decision.intent == "reply":
                return (Answer(name, decision.reply_text),)
            if final:
                return _answers(delegations)
        return ()

    def _snapshot(self, spec: ModelSpec, budget: Budget) -> RoutingArtifact:
        resources, profile = self._resources, self._profile
        past = self.recollection.window(budget.history)
        trusted = self._link.access != "none"
        peers, examples = self._link.available_agents(), self._tuning.examples(private=trusted)
        routes = {profile.name, *(peer.name for peer in peers)}
        return RoutingArtifact(
            user_message=self._text,
            chat_id=profile.name,
            history=window.messages(past.lines),
            history_trimmed=past.overflows or past.has_gap,
            summary=past.summary,
            has_docs=trusted and bool(resources.doc_folders(profile)),
            available_agents=peers,
            routing_notes=self._tuning.notes,
            examples=examples.nearest(self._text, routes) if examples and not self._steps else (),
            memory_index=self._memory.merged(budget.memory, self._text) if trusted else NO_MEMORY,
            memory_folders=self._memory.folders,
            shared_workspaces={s.agent: s.access for s in self._link.boundary.siblings if trusted},
            role=profile.role.strip(),
            identity=documents.read_optional(resources.layout.identity(profile.name)),
            project_context=documents.read_optional(resources.layout.context) if trusted else "",
            from_agent=self._link.sender or "",
            today=resources.today().isoformat(),
            small_model=spec.small,
        )

    async def _execute(self, phase: Phase, decision: Decision) -> tuple[OpResult, ...]:
        if not (decision.remember or decision.ops):
            return ()
        resources = self._resources
        executor = Executor(
            resources.grants(self._link.boundary, phase, self._link.access),
            phase.allowed_ops,
            list(self._memory.layers.values()),
            self._recall,
            resources.secrets,
            resources.model(self._profile, resources.act).budget.results,
        )
        for approval in executor.approvals_needed(decision.ops, self._profile.name):
            granted = bool(self._link.approve and await self._link.approve(approval))
            self._link.emit(
                "approval_answered", op=approval.op, path=approval.path, granted=granted
            )
            if granted:
                executor.approved.add((approval.op, approval.path, approval.text))
        remember, refused = self._memory.remember, self._link.access != "write"
        results = [r for f in decision.remember for r in remember(f, executor.run, refused=refused)]
        results += executor.run_all(decision.ops)
        for result in results:
            self._link.emit(
                "permission_denied" if result.status == "denied" else "tool_executed",
                phase=phase.name,
                op=result.op,
                path=result.path,
                status=result.status,
                **({} if result.ok else {"error": result.content}),
                **({"memory": msgspec.to_builtins(result.memory)} if result.memory else {}),
            )
        return tuple(results)

    def _recall(self, source: str, query: str, limit: int) -> list[Hit]:
        if self._link.access == "none":
            return []
        if source == "memory":
            return self._memory.hits(query, limit)
        shelves = self._resources.stores.shelves(self._resources.doc_folders(self._profile))
        return search_shelves(shelves, query, limit)

    def _messages(self, decision: Decision) -> list[AgentMessage]:
        """An empty request forwards the incoming text, and a repeated one is sent once."""
        messages = decision.messages_to_agents
        filled = (
            AgentMessage(m.to, m.request if m.request.strip() else self._text) for m in messages
        )
        return list(dict.fromkeys(filled))


def _answers(delegations: Sequence[Delegation]) -> tuple[Answer, ...]:
    return tuple(dict.fromkeys(a for d in delegations if d.result for a in d.result.answers))


def _standing_failures(agent: str, steps: Sequence[Step]) -> tuple[str, ...]:
    """What went wrong and was not put right by a later step, each said once."""
    failed: dict[tuple[str, str], tuple[str, ...]] = {}
    for step in steps:
        for result in step.results:
            if result.ok:
                failed.pop((result.op, result.path), None)
                failed.pop(("read", result.path), None)
            elif result.op not in RECALL_OPS or result.status != "not_found":
                denied = "permission denied: " if result.status == "denied" else ""
                said = f"{agent} could not {result.op} {result.path}: {denied}{result.content}"
                failed[result.op, result.path] = (said,)
        for delegation in step.delegations:
            failed[f"to {delegation.to}", delegation.request] = delegation.failures
    return tuple(dict.fromkeys(failure for group in failed.values() for failure in group))
