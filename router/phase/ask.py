"""Render, ask and parse, until the model gives a decision that can be run."""

from collections.abc import Callable, Sequence
from datetime import date

from msgspec import Struct

from router.access.scope import Scope
from router.errors import ContextOverflowError, DecisionError
from router.journal.events import DecisionRejected, Emitter
from router.models.base import Completion, Model, Request, TextSink
from router.phase.artifact import Incoming, Past, build_artifact
from router.phase.decision import Decision, parse_decision
from router.phase.declaration import Phase
from router.phase.grammar import topic_schema
from router.phase.offer import offer_of
from router.phase.prompts import Outcome, Prompts
from router.phase.rejection import Rejection
from router.phase.schema import decision_schema, effect_keys
from router.phase.stream import ReplyStream
from router.settings import ModelSpec
from router.text import clip, quote
from router.toolbox.base import NO_TOOLS, ToolSet
from router.tools.registry import TOOLS

MAX_REASKS = 2
MAX_HALVINGS = 6


class Question(Struct):
    """What one phase asks at one point of a turn. `past` gives the conversation in so many tokens.

    `halvings` counts how often the model has found the request too long.
    """

    prompts: Prompts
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

    async def request(self, rejection: Rejection | None = None) -> Request:
        scope, spec, budget = self.scope, self.spec, self.spec.budget.halved(self.halvings)
        past, offer = self.past(budget.history), offer_of(self.tools, budget.tools)
        artifact = await build_artifact(
            scope, self.message, past, offer, budget.memory, self.today, spec.small, self.phase.name
        )
        peers, rights = tuple(peer.name for peer in scope.peers), scope.rights[self.phase.name]
        useful = (op for op in rights.ops if TOOLS[op].is_useful(scope))
        ops = tuple(op for op in useful if op != "tools" or not offer.is_whole)
        messages, topics = self.prompts.compose(
            self.phase.prompt, ops, offer, artifact, self.steps, budget.results, rejection
        )
        schema = topic_schema(topics, peers, ops, offer.tools, may_act=self.may_act)
        if not schema["anyOf"]:
            schema = decision_schema(peers, ops, offer, may_act=self.may_act)
        return Request.to(spec, scope.agent, self.phase.name, *messages, schema=schema)

    @property
    def tools(self) -> ToolSet:
        """Those that this phase may call."""
        return self.scope.tools if "call" in self.scope.rights[self.phase.name].ops else NO_TOOLS

    @property
    def cut_results(self) -> bool:
        """Whether halving has left out a part of what an op returned."""
        tokens = self.spec.budget.halved(self.halvings).results
        return any(clip(r.content, tokens) != r.content for s in self.steps for r in s.results)

    def showed(self, text: str) -> bool:
        """Whether the last request held `text`, as it is or within a JSON string."""
        forms, messages = (text, quote(text)[1:-1]), self.sent.messages if self.sent else ()
        return any(form in message.content for message in messages for form in forms)

    async def ask(self, model: Model, events: Emitter, on_text: TextSink | None) -> Decision:
        """The model's decision. A reply that has no effects streams to `on_text`."""
        rejection = None
        for _ in range(1 + MAX_REASKS):
            completion, shown = await self._complete(model, on_text, rejection)
            _require_whole(completion, self.spec)
            try:
                decision = parse_decision(completion.text, self.scope.registry.profiles, self.tools)
            except Rejection as error:
                rejection = error
                events.emit(DecisionRejected(self.phase.name, str(error)))
                if shown:
                    raise DecisionError(f"the reply shown was not a whole one ({error})") from None
                continue
            if shown and (decision.has_effects or decision.intent != "reply"):
                raise DecisionError("the model added actions after its reply; none was carried out")
            return decision
        tries = f"{1 + MAX_REASKS} tries"
        raise DecisionError(f"{self.spec.name} gave no usable decision in {tries} ({rejection})")

    async def _complete(
        self, model: Model, on_text: TextSink | None, rejection: Rejection | None
    ) -> tuple[Completion, str]:
        """The output and how much of a reply was shown. A model with a small context gets less."""
        while True:
            request, stream = await self.request(rejection), None
            if on_text and request.schema:
                may_follow = () if self.spec.enforces_schema else effect_keys(request.schema)
                stream = ReplyStream(on_text, frozenset(may_follow))
            try:
                completion = await model.complete(request, stream.feed if stream else None)
            except ContextOverflowError:
                while await self.request(rejection) == request:
                    if self.halvings == MAX_HALVINGS:
                        raise
                    self.halvings += 1
            else:
                self.sent = request
                return completion, stream.shown if stream else ""


def _require_whole(completion: Completion, spec: ModelSpec) -> None:
    if completion.finish_reason == "length":
        raise DecisionError(
            f"the answer of {spec.name} was cut off at its length limit, so none of it was carried"
            " out. Ask for less at once, or raise the model's max_tokens"
        )
    if completion.finish_reason == "content_filter":
        raise DecisionError(f"{spec.name} declined to answer, or its provider filtered the answer")
