"""Render, ask and parse, until the model gives a decision that can be run."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from router.config import Budget, ModelSpec
from router.errors import ContextOverflowError, DecisionError
from router.messages import Completion, Decision, Request, RoutingArtifact, Step, TextSink
from router.phase.declaration import Phase
from router.phase.grammar import topic_schema
from router.phase.parser import Rejection, parse_decision
from router.phase.prompts import Prompts
from router.phase.schema import decision_schema, effect_keys
from router.phase.stream import ReplyStream

MAX_REASKS = 2
MAX_HALVINGS = 6


class Caller(Protocol):
    """A turn's way to a model: dispatch's Hop. A reply may stream to `on_text`."""

    on_text: TextSink | None

    async def call_model(
        self, spec: ModelSpec, request: Request, on_text: TextSink | None
    ) -> Completion: ...

    def emit(self, type: str, **data: object) -> None: ...


class Question:
    """What one phase asks at one point of a turn."""

    def __init__(
        self,
        prompts: Prompts,
        phase: Phase,
        spec: ModelSpec,
        snapshot: Callable[[ModelSpec, Budget], RoutingArtifact],
        steps: Sequence[Step] = (),
        *,
        may_act: bool = True,
    ) -> None:
        self._prompts = prompts
        self._phase = phase
        self._spec = spec
        self._budget = spec.budget
        self._snapshot = snapshot
        self._steps = steps
        self._may_act = may_act

    def request(self, rejection: Rejection | None = None) -> Request:
        phase, spec = self._phase, self._spec
        artifact = self._snapshot(spec, self._budget)
        peers = tuple(peer.name for peer in artifact.available_agents)
        # A search of nothing is not offered.
        useful = {"memory": artifact.memory_index.status == "ok", "docs": artifact.has_docs}
        phase = phase.with_only(op for op in phase.allowed_ops if useful.get(op, True))
        messages, topics = self._prompts.compose(
            phase, artifact, self._steps, self._budget.results, rejection
        )
        schema = topic_schema(topics, peers, phase.allowed_ops, may_act=self._may_act)
        if not schema["anyOf"]:
            schema = decision_schema(peers, phase.allowed_ops, may_act=self._may_act)
        return spec.request(artifact.chat_id, phase.name, messages, schema)

    async def decide(self, caller: Caller, agents: Collection[str]) -> Decision:
        rejection = None
        for _ in range(1 + MAX_REASKS):
            completion, shown = await self._complete(caller, rejection)
            _require_whole(completion, self._spec)
            try:
                decision = parse_decision(completion.text, agents)
            except Rejection as error:
                rejection = error
                caller.emit("decision_rejected", phase=self._phase.name, reason=str(error))
                if shown:
                    raise DecisionError(f"the reply shown was not a whole one ({error})") from None
                continue
            if shown and (decision.has_effects or decision.intent != "reply"):
                raise DecisionError("the model added actions after its reply; none was carried out")
            return decision
        raise DecisionError(
            f"{self._spec.name} gave no usable decision in {1 + MAX_REASKS} tries ({rejection})"
        )

    async def _complete(
        self, caller: Caller, rejection: Rejection | None
    ) -> tuple[Completion, str]:
        """The output and how much of a reply was shown. A model with a small context gets less."""
        halvings = 0
        while True:
            request, stream = self.request(rejection), None
            if caller.on_text and request.schema:
                # The embedded model's grammar is enforced, so nothing can follow its reply.
                pending = frozenset() if self._spec.embedded else effect_keys(request.schema)
                stream = ReplyStream(caller.on_text, pending)
            try:
                completion = await caller.call_model(
                    self._spec, request, stream.feed if stream else None
                )
            except ContextOverflowError:
                while self.request(rejection) == request:
                    if halvings == MAX_HALVINGS:
                        raise
                    halvings += 1
                    self._budget = self._budget.halved()
            else:
                return completion, stream.shown if stream else ""


def _require_whole(completion: Completion, spec: ModelSpec) -> None:
    if completion.finish_reason == "length":
        raise DecisionError(
            f"the answer of {spec.name} was cut off at its length limit, so none of it was carried"
            " out. Ask for less at once, or raise the model's max_tokens"
        )
    if completion.finish_reason == "content_filter":
        raise DecisionError(f"{spec.name} declined to answer, or its provider filtered the answer")
