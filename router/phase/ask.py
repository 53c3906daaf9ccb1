"""Render, ask and parse, until the model gives a decision that can be run."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial

from msgspec import Struct

from router.access.scope import Scope
from router.errors import ContextOverflowError, DecisionError
from router.journal.events import Emitter
from router.models.base import Model, Request, TextSink
from router.phase.artifact import Incoming, Past, build_artifact
from router.phase.decision import Decision, parse_decision
from router.phase.declaration import Phase
from router.phase.grammar import topic_schema
from router.phase.guided import flow
from router.phase.guided.guide import Guide
from router.phase.offer import Offer, offer_of
from router.phase.prompts import Composed, Outcome, Prompts
from router.phase.query import Asker, Query
from router.phase.schema import decision_schema, effect_keys
from router.phase.stream import ReplyStream
from router.secrets import Secrets
from router.settings import Budget, ModelSpec
from router.text import clip, quote
from router.toolbox.base import NO_TOOLS, ToolSet
from router.tools.registry import TOOLS

MAX_HALVINGS = 6


class Question(Struct):
    """What one phase asks at one point of a turn. `past` gives the conversation in so many tokens.

    `halvings` counts how often the model has found the request too long.
    """

    prompts: Prompts
    secrets: Secrets
    phase: Phase
    spec: ModelSpec
    scope: Scope
    today: date
    message: Incoming
    past: Callable[[int], Past]
    steps: Sequence[Outcome]
    may_act: bool
    halvings: int = 0
    sent: Request | None = None

    @property
    def tools(self) -> ToolSet:
        """Those that this phase may call."""
        return self.scope.tools if "call" in self.scope.rights[self.phase.name].ops else NO_TOOLS

    @property
    def cut_results(self) -> bool:
        """Whether halving has left out a part of what an op returned."""
        tokens = self._budget.results
        return any(clip(r.content, tokens) != r.content for s in self.steps for r in s.results)

    def showed(self, text: str) -> bool:
        """Whether the last request held `text`, as it is or within a JSON string."""
        forms, messages = (text, quote(text)[1:-1]), self.sent.messages if self.sent else ()
        return any(form in message.content for message in messages for form in forms)

    async def requests(self) -> list[Request]:
        """What would be asked: one request, or those of a guided decision's usual steps."""
        composed = await self._compose()
        asker = self.spec, self.scope.agent, self.phase.name
        if not composed.is_guided:
            return [self._query(composed).request(*asker)]
        return [query.request(*asker) for query in await flow.usual_queries(self._guide(composed))]

    async def ask(self, model: Model, events: Emitter, on_text: TextSink | None) -> Decision:
        """The model's decision. A reply that has no effects streams to `on_text`.

        A model with a small context gets less.
        """
        while True:
            try:
                return await self._decide(model, events, on_text)
            except ContextOverflowError:
                too_long = await self.requests()
                while await self.requests() == too_long:
                    if self.halvings == MAX_HALVINGS:
                        raise
                    self.halvings += 1

    async def _decide(self, model: Model, events: Emitter, on_text: TextSink | None) -> Decision:
        composed = await self._compose()
        reask = partial(self.prompts.reask, composed.variables, self._budget.results)
        asker = Asker(model, self.spec, self.scope.agent, self.phase.name, events, reask)
        if composed.is_guided:
            return await flow.decide(self._guide(composed, asker, on_text))
        query = self._query(composed)
        if not on_text:
            decision = await asker.ask(query)
        else:
            may_follow = frozenset(() if self.spec.enforces_schema else effect_keys(query.schema))
            decision = await asker.ask(query, partial(ReplyStream, on_text, may_follow))
        self.sent = asker.sent
        if asker.has_shown and (decision.has_effects or decision.intent != "reply"):
            raise DecisionError("the model added actions after its reply; none was carried out")
        return decision

    @property
    def _budget(self) -> Budget:
        return self.spec.budget.halved(self.halvings)

    @property
    def _offer(self) -> Offer:
        return offer_of(self.tools, self._budget.tools)

    async def _compose(self) -> Composed:
        scope, budget, offer, phase = self.scope, self._budget, self._offer, self.phase
        past, small = self.past(budget.history), self.spec.small
        artifact = await build_artifact(
            scope, self.message, past, offer, budget.memory, self.today, small, phase.name
        )
        useful = (op for op in scope.rights[phase.name].ops if TOOLS[op].is_useful(scope))
        ops = tuple(op for op in useful if op != "tools" or not offer.is_whole)
        so_far = self.steps, budget.results
        return self.prompts.compose(phase.prompt, ops, offer, artifact, scope.values, *so_far)

    def _query(self, composed: Composed) -> Query[Decision]:
        """The query for a whole decision."""
        peers, ops = tuple(peer.name for peer in self.scope.peers), composed.ops
        schema = topic_schema(composed.topics, peers, ops, self.tools, may_act=self.may_act)
        if not schema["anyOf"]:
            schema = decision_schema(peers, ops, self._offer, may_act=self.may_act)
        agents, output = self.scope.registry.profiles, self.message.output
        read = partial(parse_decision, agents=agents, tools=self.tools, typed=output)
        return Query(composed.messages, output.in_decision(schema) if output else schema, read)

    def _guide(
        self, composed: Composed, asker: Asker | None = None, show: TextSink | None = None
    ) -> Guide:
        return Guide(
            prompts=self.prompts,
            secrets=self.secrets,
            scope=self.scope,
            phase=self.phase.name,
            composed=composed,
            tools=self.tools,
            steps=self.steps,
            result_tokens=self._budget.results,
            may_act=self.may_act,
            asker=asker,
            show=show,
            output=self.message.output,
        )
