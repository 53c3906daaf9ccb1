"""Chains: one user message through every hop, within its limits and the registry's edges."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Sequence
from weakref import WeakValueDictionary

from router.agents.profile import Profile
from router.agents.registry import Registry
from router.config import ModelSpec
from router.errors import LimitError, RouterError
from router.journal import events, now
from router.journal.history import GivenHistory, History
from router.messages import (
    ACCESS_ORDER,
    AgentMessage,
    Approve,
    ChainAccess,
    Completion,
    Delegation,
    Event,
    PastMessage,
    Peer,
    Request,
    TextSink,
    Usage,
    Visitor,
    attribution,
    clip,
)
from router.models.gateway import Gateway
from router.session.resources import Resources
from router.session.turn import Session

EventSink = Callable[[Event], None]

MAX_LOGGED_TOKENS = 1000
# A delegate's own delegates time out sooner, so that it can still pass on what did arrive.
SHARE_OF_TIME_PER_HOP = 0.9


class Dispatcher:
    def __init__(self, resources: Resources, gateway: Gateway) -> None:
        self.resources = resources
        self.gateway = gateway
        # Only a user's message waits its turn. Delegates never do, so crossing chains cannot stick.
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def queue(self, agent: str, conversation: str) -> asyncio.Lock:
        return self._queues.setdefault((agent, conversation), asyncio.Lock())


class Chain:
    """What all the hops of one user message share."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        conversation: str,
        visitor: Visitor | None,
        *,
        history: Sequence[PastMessage] | None = None,
        on_text: TextSink | None = None,
        on_event: EventSink | None = None,
        approve: Approve | None = None,
    ) -> None:
        self.visitor = visitor
        self.history = history
        self.approve = approve
        self.id = os.urandom(16).hex()
        self.dispatcher = dispatcher
        self.conversation = conversation
        self.limits = dispatcher.resources.settings.multi_agent
        self.model_calls = 0
        self.shown = ""
        self.on_event = on_event
        self._on_text = on_text

    def show(self, text: str) -> None:
        if text and self._on_text:
            self.shown += text
            self._on_text(text)


class Hop:
    """One turn in a chain: the Link of its Session."""

    def __init__(
        self,
        chain: Chain,
        registry: Registry,
        agent: str,
        parent: "Hop | None" = None,
        *,
        deadline: float | None = None,
        streams: bool = False,
    ) -> None:
        self.profile = profile = registry.enabled_profile(agent)
        self.chain_id = chain.id
        self.boundary = chain.dispatcher.resources.boundary(agent, registry)
        self.approve = chain.approve
        own = chain.visitor.access_to(agent) if chain.visitor else "write"
        self.access: ChainAccess = min(
            own, parent.access if parent else own, key=ACCESS_ORDER.index
        )
        layout = chain.dispatcher.resources.layout
        # What was said under a wider access must not reach a prompt under a narrower one.
        stored_as = f"{chain.conversation} {self.access}" if chain.visitor else chain.conversation
        self.history: History | GivenHistory = (
            History(layout.history(agent, stored_as))
            if chain.history is None
            else GivenHistory(() if parent else chain.history)
        )
        self.sender: str | None = parent.profile.name if parent else None
        self.path: tuple[str, ...] = (*(parent.path if parent else ()), profile.name)
        self.depth = len(self.path) - 1
        self.usage = Usage()
        self.on_text: TextSink | None = self._show if streams else None
        self._chain = chain
        self._dispatcher = chain.dispatcher
        self._parent = parent
        self._turn_id = os.urandom(6).hex()
        self._deadline = deadline
        self._registry = registry

    def session(self, text: str) -> Session:
        return Session(self._dispatcher.resources, self.profile, self, text)

    def emit(self, type: str, **data: object) -> None:
        agent = self.profile.name
        place = {"chain_id": self.chain_id, "turn_id": self._turn_id, "agent": agent}
        event = Event(type, now(), data | place)
        events.record(self._dispatcher.resources.layout.events, agent, event)
        if type.startswith("llm_"):
            self._spend(Usage.of(event))
        if self._chain.on_event:
            self._chain.on_event(event)

    def known_agents(self) -> Collection[str]:
        return self._registry.profiles

    def available_agents(self) -> tuple[Peer, ...]:
        """Those that a send would reach, so that no model call goes on one bound to be refused."""
        reachable = self._registry.reachable(self.profile.name)
        return tuple(Peer(p.name, p.summary) for p in reachable if not self._refusal(p.name))

    async def call_model(
        self, spec: ModelSpec, request: Request, on_text: TextSink | None
    ) -> Completion:
        chain = self._chain
        if chain.model_calls >= chain.limits.max_model_calls:
            raise LimitError(
                f"the chain has made {chain.model_calls} model calls (multi_agent.max_model_calls)"
            )
        chain.model_calls += 1
        self.emit("llm_called", phase=request.phase, model=spec.name)
        started = time.monotonic()
        completion = await self._dispatcher.gateway.complete(spec, request, on_text)
        self.emit(
            "llm_response_received",
            phase=request.phase,
            model=spec.name,
            seconds=round(time.monotonic() - started, 3),
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
            finish_reason=completion.finish_reason,
            output=clip(completion.text, MAX_LOGGED_TOKENS),
        )
        return completion

    async def send(
        self, messages: Sequence[AgentMessage], *, hand_over: bool
    ) -> tuple[Delegation, ...]:
        """Ask all at once, and wait for all. The answers keep the order of `messages`."""
        if not messages:
            return ()
        self._registry = self._dispatcher.resources.registry()
        if len(messages) == 1:
            return (await self._deliver(messages[0], streams=hand_over and bool(self.on_text)),)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._deliver(m, streams=False)) for m in messages]
        except BaseExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return tuple(task.result() for task in tasks)

    async def _deliver(self, message: AgentMessage, *, streams: bool) -> Delegation:
        to, request, me, depth = message.to, message.request, self.profile.name, self.depth + 1
        if reason := self._refusal(to):
            error = f"not sent ({' → '.join((*self.path, to))}): {reason}"
            self.emit("agent_message_refused", from_agent=me, to_agent=to, depth=depth, error=error)
            return Delegation(to, request, "refused", error=error)
        self.emit(
            "agent_message_sent", kind="agent_request", from_agent=me, to_agent=to, depth=depth
        )
        profile, clock = self._registry.profile(to), asyncio.get_running_loop().time()
        # The chain's clock starts at its first send.
        self._deadline = self._deadline or clock + self._time_allowed(profile)
        sooner = clock + (self._deadline - clock) * SHARE_OF_TIME_PER_HOP
        delegate = Hop(self._chain, self._registry, to, self, deadline=sooner, streams=streams)
        delegate.emit(
            "agent_request_received",
            from_agent=me,
            depth=depth,
            text=request,
            parent_turn_id=self._turn_id,
        )
        try:
            async with asyncio.timeout_at(self._deadline):
                result = await delegate.session(request).run()
        except TimeoutError:
            error = f"{to} did not answer in time (multi_agent.chain_timeout_seconds)"
            self.emit("chain_timeout", to_agent=to, depth=depth, error=error)
            return Delegation(to, request, "timeout", error=error)
        except (RouterError, OSError) as failure:
            return Delegation(to, request, "failed", error=f"{to} failed: {failure}")
        if not result.answers:
            return Delegation(to, request, "failed", result)
        self.emit("agent_response_received", from_agent=to, depth=depth)
        return Delegation(to, request, "answered", result)

    def _refusal(self, to: str) -> str | None:
        if to in self.path:
            return "that would be a cycle"
        if not self._registry.permit(self.profile.name, to):
            profile = self._registry.profiles.get(to)
            return (
                f"{to} is disabled" if profile and not profile.enabled else "no topology permits it"
            )
        if (visitor := self._chain.visitor) and not visitor.shares_circle(self.profile.name, to):
            return "no peer group of this sender has both agents"
        if self.depth >= self._chain.limits.max_hop_depth:
            return f"a chain goes at most {self.depth} hops deep (multi_agent.max_hop_depth)"
        return None

    def _time_allowed(self, delegate: Profile) -> float:
        resources = self._dispatcher.resources
        models = (resources.model(p, resources.classify) for p in (self.profile, delegate))
        return max(model.chain_timeout for model in models)

    def _spend(self, usage: Usage) -> None:
        self.usage += usage
        if self._parent:
            self._parent._spend(usage)

    def _show(self, text: str) -> None:
        label = attribution(self.profile.name, text) if self.depth and not self._chain.shown else ""
        self._chain.show(label + text)
