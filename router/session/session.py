"""The Session: where a message enters the runtime."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from router.access.approval import Approve, Verdict
from router.access.people import present
from router.access.sender import ACCESS_ORDER, Sender
from router.errors import InputError, RouterError
from router.journal import event_log, events
from router.journal.history import History, PastMessage
from router.journal.progress import Progress
from router.memory.view import Memory
from router.models.base import Request
from router.models.wrappers import redacted
from router.phase.decision import Decision
from router.session.chain import Chain, Given
from router.session.effects import Effects, Runtime
from router.session.forgetting import forgotten_in, what_remains
from router.session.loop import run_turn, store_interrupted
from router.session.masking import masked
from router.session.metering import Meter
from router.session.observers import Observer, Observers
from router.session.result import TurnResult
from router.session.streaming import TurnStream
from router.session.turn import Turn
from router.settings import Access, Caps, ModelSpec
from router.storage.locks import Queue, queue
from router.tools.consent import verdict_key

MAX_MESSAGE_CHARACTERS = 500_000


class Session:
    """One sender's conversation with one agent."""

    def __init__(self, runtime: Runtime, agent: str, conversation: str, sender: Sender) -> None:
        self.agent = agent
        self.conversation = conversation
        self.sender = sender
        self._runtime = runtime
        self._id = sender.conversation_id(conversation)

    async def send(
        self,
        text: str,
        *,
        context: Mapping[str, Any] | None = None,
        instructions: str = "",
        output: type | None = None,
        history: Sequence[PastMessage] | None = None,
        on_text: Observer[str] | None = None,
        on_event: Observer[events.Event] | None = None,
        approve: Approve | None = None,
        progress: Progress | None = None,
    ) -> TurnResult:
        """Run one turn. `on_text` gets the reply in pieces, and `on_event` each event logged.

        `context` reaches tools and templates, and `instructions` the model. With a class as
        `output`, the result's `output` is an instance of it.

        `approve` is asked about whatever needs consent; without it the turn stops, and the result
        has it `pending`. With `history`, the stored one is neither read nor added to. With a
        `progress` newly opened on the file of an earlier attempt, it goes on from there.

        A failed op or delegate is in the result's `failures`. If this agent fails before it
        has done anything, a RouterError is raised.
        """
        _check(text)
        given, progress = Given.checked(context, instructions, output), progress or Progress()
        async with Observers() as observers, self._in_order(history), self._present():
            chain = self._chain(progress, given, observers, on_text, on_event)
            chain.history, chain.approve = history, approve
            turn, effects = await self._begin(text, chain)
            who = self.sender.channel, self.sender.id
            if not progress.is_resumed:
                effects.events.emit(events.UserMessageReceived(turn.text, self._id, *who))
            return await self._run(turn, effects)

    def stream(self, text: str, **options: Any) -> TurnStream:
        """Like `send`, but for `async for`: it yields the result's `text` in pieces."""
        if "on_text" in options:
            raise InputError("a stream takes no `on_text`, since it yields the text itself")
        return TurnStream(lambda on_text: self.send(text, on_text=on_text, **options))

    async def route(
        self,
        text: str,
        *,
        context: Mapping[str, Any] | None = None,
        instructions: str = "",
        history: Sequence[PastMessage] | None = None,
    ) -> str:
        """The agent that `text` would go to first, or else this one. Nothing runs or is kept."""
        _check(text)
        chain = Chain(history=history, given=Given.checked(context, instructions, None))
        # A person's spend is counted in their folder, which is otherwise not made for this.
        is_capped = self._runtime.settings.cost.per_user != Caps()
        async with self._present() if is_capped else nullcontext():
            turn, effects = await self._begin(text, chain)
            decision = (await effects.decide(turn, self._runtime.phases.classify)).decision
        peers = [peer.name for peer in effects.scope.peers]
        return next((m.to for m in decision.messages_to_agents if m.to in peers), self.agent)

    async def go_on(
        self,
        approval_id: str,
        verdict: Verdict,
        by: Sender,
        given: Given,
        on_text: Observer[str] | None = None,
        on_event: Observer[events.Event] | None = None,
    ) -> TurnResult:
        """Answer an approval of this conversation, and run the rest of its turn.

        It is listed until the turn has ended, so after a crash it can be answered again.
        """
        waiting = self._runtime.waiting
        history = waiting.find(approval_id, by)[0].history
        async with (
            Observers() as observers,
            self._in_order(history),
            self._present(),
            waiting.held(approval_id) as progress,
        ):
            _, approval = waiting.find(approval_id, by)  # Another may have answered first.
            chain = self._chain(progress, given, observers, on_text, on_event)
            chain.history = history
            try:
                text = progress.get("message", str)
                if not text:
                    raise InputError("its records are missing")
                turn, effects = await self._begin(text, chain)
            except InputError as error:
                waiting.remove(approval_id)
                raise InputError(
                    f"the turn cannot go on: {error}{progress.account() or '. Nothing was run'}"
                ) from None
            progress.answer(verdict_key(approval_id), verdict)
            about = approval.op, approval.subject, verdict.approved, approval_id
            effects.events.emit(events.ApprovalAnswered(*about, by.channel, by.id))
            result = await self._run(turn, effects)
            if not result.pending:
                waiting.remove(approval_id)
            return result

    async def note_if_interrupted(self, progress: Progress) -> None:
        """Add to the history what a turn had done when its process died, unless it is there."""
        if progress.has_effects and (text := progress.get("message", str)):
            await store_interrupted(*await self._begin(text, Chain(progress=progress)))

    async def classify(self, text: str) -> Decision:
        """The first decision that `text` would get. Nothing is carried out or kept in history."""
        turn, effects = await self._begin(text, Chain([partial(self._log, Progress())]))
        return (await effects.decide(turn, self._runtime.phases.classify)).decision

    async def preview(self, text: str, phase_name: str = "classify") -> list[Request]:
        """The request that `text` would cause now, or a small model's several. None is sent."""
        turn, effects = await self._begin(text, Chain())
        runtime = self._runtime
        if (phase := runtime.phases.by_name[phase_name]) is runtime.phases.compact:
            spec = effects.spec(phase)
            requests = [effects.conversation.summary_request(runtime.prompts, phase, spec)[0]]
        else:
            requests = await effects.question(turn, phase).requests()
        return [redacted(request, runtime.secrets) for request in requests]

    async def memory(self) -> Memory:
        """The layers that this agent reads for this sender."""
        return (await self._begin("", Chain()))[1].scope.memory

    @property
    def history(self) -> History:
        """This agent's side of the conversation, as it is stored."""
        access = self.sender.access_to(self.agent)
        return self._runtime.scopes.history(self.agent, self.sender, self._id, access)

    @property
    def model(self) -> ModelSpec:
        """The model that answers first."""
        phases, profile = self._runtime.phases, self._runtime.registry.current().profile(self.agent)
        return phases.model(profile, phases.classify)

    async def open_model(self) -> None:
        """Do now the download, load or import that the first turn would wait for."""
        await self._runtime.pool.open(self.model)

    async def warm_up(self) -> None:
        """Open the model. One that runs here also reads the part of the prompt that is known."""
        await self.open_model()
        if self.model.runs_locally:
            # The bare adapter, so that no cassette records these calls.
            model = await self._runtime.pool.open(self.model)
            for request in await self.preview("…"):
                await model.complete(replace(request, max_tokens=1))

    def _chain(
        self,
        progress: Progress,
        given: Given,
        observers: Observers,
        on_text: Observer[str] | None,
        on_event: Observer[events.Event] | None,
    ) -> Chain:
        log, observe = partial(self._log, progress), observers.guarded(on_event)
        sinks: list[events.EventSink] = [log, observe] if observe else [log]
        labelled = self._runtime.settings.chat.agent_labels and not given.output
        return Chain(sinks, None, observers.guarded(on_text), None, progress, given, labelled)

    async def _run(self, turn: Turn, effects: Effects) -> TurnResult:
        try:
            return self._delivered(await run_turn(turn, effects), effects.chain)
        except RouterError as error:
            error.result = error.result and self._masked(error.result)
            raise

    def _masked(self, result: TurnResult) -> TurnResult:
        in_detail = not result.failures or self.sender.access_to(self.agent) == "write"
        return result if in_detail else replace(result, told=masked(result))

    def _delivered(self, result: TurnResult, chain: Chain) -> TurnResult:
        """The result as this sender gets it. The history has its labels and details."""
        if not chain.labelled:
            result = replace(result, labelled=False)
        if forgotten_in(result):
            notice = what_remains(is_owner=self.sender.is_owner)
            result = replace(result, notices=(notice, *result.notices))
        if chain.given.output and (replies := result.replies) and not result.pending:
            result = replace(result, output=chain.given.output.parse(replies[0]))
        return chain.show_rest(self._masked(result))

    async def _begin(self, text: str, chain: Chain) -> tuple[Turn, Effects]:
        runtime = self._runtime
        text = runtime.secrets.redact(text.encode(errors="replace").decode())
        registry = runtime.registry.current()
        scope = await runtime.scopes.scope_for(registry, self.agent, self.sender, self._id, None)
        if chain.given.context:
            scope = replace(scope, values=chain.given.context)
        if not (chain_id := chain.progress.get("chain", str)):
            chain.progress.put("chain", chain_id := os.urandom(16).hex())
            chain.progress.put("message", text)
            chain.progress.put("person", self.sender.key)
        self._require_same_access(chain.progress)
        turn = Turn(chain_id, (self.agent,), text)
        streams = bool(chain.on_text) and not chain.given.output
        return turn, Effects(runtime, chain, scope, turn, Meter(), streams)

    def _require_same_access(self, progress: Progress) -> None:
        """What an earlier attempt read must not reach a sender who has since lost access to it."""
        sender, before = self.sender, progress.get("access", dict[str, Access]) or {}
        for agent, access in before.items():
            if ACCESS_ORDER.index(sender.access_to(agent)) < ACCESS_ORDER.index(access):
                raise InputError("your access has changed since this message was first sent")
        agents = {agent for group in sender.groups for agent in group.agents}
        progress.put("access", {agent: sender.access_to(agent) for agent in agents})

    def _in_order(self, history: object) -> AbstractAsyncContextManager[None]:
        """A conversation that its caller keeps has no order here."""
        if history is not None:
            return nullcontext()
        return conversation_queue(self._runtime.layout.root, self.agent, self._id)

    def _present(self) -> AbstractAsyncContextManager[None]:
        person = self.sender.person
        return present(self._runtime.layout, person) if person else nullcontext()

    def _log(self, progress: Progress, event: events.Event) -> None:
        """After an effect, a log that fails halts the chain, which then tells what it did."""
        try:
            event_log.record(self._runtime.layout.events, event)
        except OSError as error:
            if not progress.has_effects:
                raise
            progress.halt(error)


def _check(message: object) -> None:
    if not isinstance(message, str):
        raise InputError(f"a message must be text, not {type(message).__name__}")
    if not message.strip():
        raise InputError("the message is empty")
    if len(message) > MAX_MESSAGE_CHARACTERS:
        raise InputError(f"a message holds at most {MAX_MESSAGE_CHARACTERS:,} characters")


def conversation_queue(root: Path, agent: str, conversation_id: str) -> Queue:
    """What keeps a conversation in order, however many Projects are open on its folder."""
    return queue((root, agent, conversation_id))
