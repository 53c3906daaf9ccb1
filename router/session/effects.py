"""All that a turn does to the world: ask a model, run tools, and store its history."""

from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass
from datetime import date
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from router.access.approval import Approve
from router.access.scope import Scope, Scopes
from router.agents.references import CheckedRegistry
from router.errors import ConfigError, DecisionError, ModelError, log
from router.journal.events import CompactionFailed, Emitter, EventSink, GateDecided
from router.journal.history import GivenHistory, History, PastMessage
from router.journal.progress import Progress
from router.models.base import Model, TextSink
from router.models.pool import ModelPool
from router.phase.ask import Question
from router.phase.decision import AgentMessage, Decision
from router.phase.declaration import Phase, Phases
from router.phase.prompts import Prompts
from router.secrets import Secrets
from router.session.conversation import Conversation
from router.session.metering import Meter, MeteredModel
from router.session.result import Answer
from router.session.turn import Turn
from router.settings import ModelSpec, Settings
from router.storage.layout import Layout
from router.storage.threads import in_thread
from router.tools.base import OpResult
from router.tools.runner import ToolRunner
from router.tools.seen import Seen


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
    today: Callable[[], date]


class Chain(Struct):
    """What all the turns of one user message share: where its events and text go, and who approves.

    With `history`, the caller keeps the conversation. `shown` is what `on_text` has been given.
    """

    sinks: Sequence[EventSink] = ()
    history: Sequence[PastMessage] | None = None
    on_text: TextSink | None = None
    approve: Approve | None = None
    shown: str = ""

    def show(self, text: str, delegate: str = "") -> None:
        if text and self.on_text:
            if delegate and not self.shown:
                text = Answer(delegate, text).attributed
            self.shown += text
            self.on_text(text)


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
        self.seen = Seen()
        self.events = Emitter(place, chain.sinks)
        history: History | GivenHistory = scope.history
        if chain.history is not None:
            history = GivenHistory(() if turn.depth else chain.history)
        budget = self.spec(runtime.phases.classify).budget.history
        max_messages = runtime.settings.chat.max_history_messages
        self.conversation = Conversation(turn.agent, history, budget, max_messages)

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

    async def decide(self, turn: Turn, phase: Phase, *, may_act: bool = True) -> Decision:
        """The gate's decision, if it is sure at the start of a turn; or else the model's."""
        if (gate := self.scope.tuning.gate) and not turn.steps:
            guess = await in_thread(gate.route, turn.text, self.conversation.past().messages)
            route, confidence = guess or ("", 0.0)
            if any(peer.name == route for peer in self.scope.peers):
                self.events.emit(GateDecided(route, round(confidence, 3)))
                messages = (AgentMessage(route),)
                return Decision(topic=route, intent="delegate", messages_to_agents=messages)
        show = partial(self.chain.show, delegate=turn.agent if turn.depth else "")
        question, model = self.question(turn, phase, may_act=may_act), await self._model(phase)
        return await question.ask(model, self.events, show if self.streams else None)

    def question(self, turn: Turn, phase: Phase, *, may_act: bool = True) -> Question:
        asking = self.runtime.prompts, phase, self.spec(phase), self.scope, self.runtime.today()
        return Question(*asking, turn.text, self.conversation.past, turn.outcomes(), may_act)

    async def run_tools(self, phase: Phase, decision: Decision) -> tuple[OpResult, ...]:
        if not (decision.remember or decision.ops):
            return ()
        tokens, secrets = self.spec(self.runtime.phases.act).budget.results, self.runtime.secrets
        runner = ToolRunner(
            scope=self.scope,
            phase=phase.name,
            tokens=tokens,
            secrets=secrets,
            events=self.events,
            approve=self.chain.approve,
            progress=Progress(),
            key="",
            seen=self.seen,
            today=self.runtime.today().isoformat(),
            was_shown=lambda text: False,
        )
        return await runner.run(decision.remember, decision.ops)

    async def _model(self, phase: Phase) -> Model:
        spec, max_calls = self.spec(phase), self.runtime.settings.multi_agent.max_model_calls
        shared = await self.runtime.pool.get(spec)
        return MeteredModel(shared, spec, self.meter, self.events, max_calls)
