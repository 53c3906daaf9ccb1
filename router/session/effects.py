"""All that a turn does to the world: ask a model, run tools, and store its history."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import InitVar, dataclass
from datetime import date
from functools import partial
from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from router.access.scope import Scope, Scopes
from router.agents.references import CheckedRegistry
from router.errors import SOMETHING_WENT_WRONG, ConfigError, DecisionError, ModelError, log
from router.journal.events import CompactionFailed, Emitter, GateDecided
from router.journal.history import GivenHistory, History, Line
from router.models.base import Model
from router.models.pool import ModelPool
from router.phase.artifact import Incoming
from router.phase.ask import Question
from router.phase.decision import AgentMessage, Decision
from router.phase.declaration import Phase, Phases
from router.phase.prompts import Prompts
from router.secrets import Secrets
from router.session.attribution import settled
from router.session.chain import Chain, Front
from router.session.conversation import Conversation
from router.session.lines import is_told_by
from router.session.metering import Meter, MeteredModel
from router.session.result import Step
from router.session.turn import Turn
from router.session.waiting import WaitingTurn, WaitingTurns, plain_values
from router.settings import ModelSpec, Settings
from router.storage.layout import Layout
from router.storage.threads import in_thread
from router.text import compact_json
from router.tools.consent import Consent
from router.tools.runner import ToolRunner
from router.tools.seen import Seen

# How far back a turn that goes on looks for its own lines.
_LINES_SEARCHED = 1000


class Runtime:
    """What the sessions of one project share. `Project` fills it in."""

    layout: Layout
    settings: Settings
    secrets: Secrets
    registry: CheckedRegistry
    scopes: Scopes
    phases: Phases
    prompts: Prompts
    pool: ModelPool
    waiting: WaitingTurns
    today: Callable[[], date]


class Growing(Struct):
    """A reply that is being streamed, and how many of its characters have been shown."""

    text: str = ""
    shown: int = 0


@dataclass
class Effects:
    """One turn's means of acting, bound to its scope. `streams` says that the user reads it."""

    runtime: Runtime
    chain: Chain
    scope: Scope
    turn: InitVar[Turn]
    meter: Meter
    streams: bool
    deadline: float | None = None

    def __post_init__(self, turn: Turn) -> None:
        runtime, chain, scope = self.runtime, self.chain, self.scope
        place = {"chain_id": turn.chain_id, "turn_id": turn.id, "agent": turn.agent}
        place |= {"person": scope.sender.key} if scope.sender.is_person else {}
        self.events = Emitter(place, chain.sinks)
        self._seen = Seen()
        self._asked: Question | None = None
        history: History | GivenHistory = scope.history
        if chain.history is not None:
            history = GivenHistory.of(() if turn.depth else chain.history)
        budget = self.spec(runtime.phases.classify).budget.history
        limits = budget, runtime.settings.chat.max_history_messages
        self.conversation = Conversation(
            turn.agent, scope.registry.profiles, history, *limits, turn.chain_id
        )
        if turn.depth and chain.front:
            self.conversation.forgotten_elsewhere = chain.front.conversation.forgotten
        if not turn.depth:
            chain.front = Front(turn.text, self.conversation, scope.access)
        elif turn.handed_over and scope.profile.sees_conversation and chain.front:
            # What was said under a wider access must not reach a prompt under a narrower one.
            in_full = scope.access == chain.front.access
            self.conversation = chain.front.conversation.handed_to(
                self.conversation, in_full=in_full
            )

    def spec(self, phase: Phase) -> ModelSpec:
        return self.runtime.phases.model(self.scope.profile, phase)

    async def summarise(self, turn: Turn) -> Turn:
        """Summarise the history if it has outgrown its budget. A failure does not stop the turn."""
        if not self.conversation.needs_summary:
            return turn
        prompts, phase = self.runtime.prompts, self.runtime.phases.compact
        try:
            model, spec = await self._model(phase), self.spec(phase)
            event = await self.conversation.summarise(model, prompts, phase, spec, turn.chain_id)
        except (ModelError, DecisionError, ConfigError) as error:
            log.warning("older messages are left out until they can be summarised: %s", error)
            self.events.emit(CompactionFailed(str(error)))
            return replace(turn, summary_failed=True)
        self.events.emit(event)
        return turn

    async def decide(self, turn: Turn, phase: Phase, *, may_act: bool = True) -> Step:
        """The next step, with nothing done yet. It is an earlier attempt's, if one got so far."""
        if step := self.chain.progress.get(turn.step_key, Step):
            return step
        if not turn.steps and (route := self._to_keeper(turn)):
            step = Step(_hand_over(route), by="keeper")
        elif not turn.steps and (route := await self._by_gate(turn)):
            step = Step(_hand_over(route), by="gate")
        else:
            self._asked = self.question(turn, phase, may_act=may_act)
            model = await self._model(phase)
            show = partial(self._show, turn, Growing()) if self.streams else None
            step = Step(self._redacted(await self._asked.ask(model, self.events, show)))
        self.chain.progress.put(turn.step_key, step)
        return step

    def question(self, turn: Turn, phase: Phase, *, may_act: bool = True) -> Question:
        runtime, spec = self.runtime, self.spec(phase)
        asking = runtime.prompts, runtime.secrets, phase, spec, self.scope, runtime.today()
        front, sees = self.chain.front, turn.handed_over and self.scope.profile.sees_conversation
        original = front.text if front and sees else ""
        given, is_for_user = self.chain.given, turn.handed_over or not turn.depth
        asked = given.instructions, given.output if is_for_user else None
        message = Incoming(turn.text, turn.handed_over, original, turn.handed_back, *asked)
        return Question(*asking, message, self.conversation.past, turn.outcomes(), may_act)

    async def run_tools(self, turn: Turn, phase: Phase, step: Step) -> Step:
        if not (step.decision.remember or step.decision.ops):
            return step
        if self._asked and self._asked.cut_results:
            self._seen.forget_lines()
        chain, hours = self.chain, self.runtime.settings.limits.tools.approval_hours
        runner = ToolRunner(
            scope=self.scope,
            phase=phase.name,
            tokens=self.spec(self.runtime.phases.act).budget.results,
            secrets=self.runtime.secrets,
            events=self.events,
            consent=Consent(
                turn.chain_id,
                self.scope,
                chain.approve,
                chain.progress,
                self.events,
                hours,
                self.runtime.waiting.approvals,
            ),
            progress=chain.progress,
            key=turn.step_key,
            seen=self._seen,
            today=self.runtime.today().isoformat(),
            was_shown=self._asked.showed if self._asked else lambda text: False,
        )
        results = await runner.run(step.decision.remember, step.decision.ops)
        return replace(step, results=results, asked=tuple(runner.pending))

    async def keep_waiting(self, turn: Turn) -> None:
        """Record that a turn has stopped for approval. The chain's first keeps it all on disk."""
        progress, history = self.chain.progress, self.chain.history
        progress.put(f"{turn.key} waited", True)
        if turn.depth:
            return
        if history is not None:
            history = [
                replace(past, text=self.runtime.secrets.redact(past.text)) for past in history
            ]
        given = plain_values(self.chain.given.context), self.chain.given.instructions
        alone = self.scope.sender.alone
        stopped = WaitingTurn(turn.agent, turn.steps[-1].pending, alone, history, *given)
        await self.runtime.waiting.keep(stopped, progress)
        if not turn.has_waited:
            progress.end_effect("waits", "asked for approval")

    async def store(self, lines: Sequence[Line]) -> None:
        """Add a turn's lines to the history, unless the caller keeps it or they are there."""
        if self.chain.history is not None:
            return
        if self.chain.progress.is_resumed and "unanswered" not in lines[0].meta:
            with closing(self.scope.history.newest_first()) as stored:
                if any(is_told_by(lines[-1], line) for line in islice(stored, _LINES_SEARCHED)):
                    return
        await self.scope.history.append(lines)

    def in_words(self, error: BaseException) -> str:
        """A failure as the sender may be told it. The details are for those who may write."""
        reason = self.runtime.secrets.redact(str(error))
        if self.scope.sender.access_to(self.scope.path[0]) == "write":
            return reason
        log.warning("%s, for %s: %s", self.scope.agent, self.scope.sender.id, reason)
        return SOMETHING_WENT_WRONG

    def _redacted(self, decision: Decision) -> Decision:
        """A secret that was spelt with JSON's escapes shows only once the output is parsed."""
        safe = self.runtime.secrets.redact(text := compact_json(decision))
        return decision if safe == text else msgspec.json.decode(safe, type=Decision)

    def _to_keeper(self, turn: Turn) -> str | None:
        """The next agent on the way to the one that keeps the conversation, if it is still open."""
        if not self.scope.peers or (turn.depth and not self.scope.hands_back_to):
            return None
        way = self.chain.front.conversation.keeper if self.chain.front else ()
        keeper = self.scope.registry.profiles.get(way[-1]) if len(way) > len(turn.path) else None
        if keeper and keeper.keeps_conversation and way[: len(turn.path)] == turn.path:
            return next((p.name for p in self.scope.peers if p.name == way[len(turn.path)]), None)
        return None

    async def _by_gate(self, turn: Turn) -> str | None:
        if gate := self.scope.tuning.gate:
            guess = await in_thread(gate.route, turn.text, self.conversation.past().messages)
            route, confidence = guess or ("", 0.0)
            if any(peer.name == route for peer in self.scope.peers):
                self.events.emit(GateDecided(route, round(confidence, 3)))
                return route
        return None

    def _show(self, turn: Turn, reply: "Growing", piece: str) -> None:
        """Pass on as much of a streaming reply as is sure to be in the finished one."""
        reply.text += piece
        safe = settled(self.runtime.secrets.settled(reply.text), self.scope.registry.profiles)
        self.chain.show(safe[reply.shown :], turn.path)
        reply.shown = max(reply.shown, len(safe))

    async def _model(self, phase: Phase) -> Model:
        spec, max_calls = self.spec(phase), self.runtime.settings.multi_agent.max_model_calls
        shared = await self.runtime.pool.get(spec)
        return MeteredModel(shared, spec, self.meter, self.events, max_calls, self.scope.sender.key)


def _hand_over(agent: str) -> Decision:
    return Decision(topic=agent, intent="delegate", messages_to_agents=(AgentMessage(agent),))
