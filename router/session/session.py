"""The Session: where a message enters the runtime."""

import os
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from router.access.approval import Approve, Verdict
from router.access.sender import ACCESS_ORDER, Sender
from router.errors import InputError
from router.journal import event_log, events
from router.journal.history import PastMessage
from router.journal.progress import Progress
from router.models.base import Request, TextSink
from router.models.wrappers import redacted
from router.phase.decision import Decision
from router.session.chain import Chain
from router.session.effects import Effects, Runtime
from router.session.loop import run_turn, store_interrupted
from router.session.metering import Meter
from router.session.result import TurnResult
from router.session.turn import Turn
from router.settings import Access, ModelSpec
from router.storage.locks import Queue, queue
from router.tools.consent import verdict_key

MAX_MESSAGE_CHARACTERS = 500_000


class Session:
    """One sender's conversation with one agent."""

    def __init__(self, runtime: Runtime, agent: str, conversation: str, sender: Sender) -> None:
        self.agent = agent
        self.conversation = conversation
        self._runtime = runtime
        self._sender = sender
        self._id = sender.conversation_id(conversation)

    async def send(
        self,
        text: str,
        *,
        history: Sequence[PastMessage] | None = None,
        on_text: TextSink | None = None,
        on_event: events.EventSink | None = None,
        approve: Approve | None = None,
        progress: Progress | None = None,
    ) -> TurnResult:
        """Run one turn. `on_text` gets the reply in pieces, and `on_event` each event logged.

        `approve` is asked about whatever needs consent; without it the turn stops, and the result
        has it `pending`. With `history`, the stored one is neither read nor added to. With a
        `progress` newly opened on the file of an earlier attempt, it goes on from there.

        A failed op or delegate is in the result's `failures`. If this agent fails before it
        has done anything, a RouterError is raised.
        """
        if not text.strip():
            raise InputError("the message is empty")
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"a message holds at most {MAX_MESSAGE_CHARACTERS:,} characters")
        progress = progress or Progress()
        chain = Chain(self._sinks(progress, on_event), history, on_text, approve, progress)
        async with self._in_order(history):
            turn, effects = await self._begin(text, chain)
            who = self._sender.channel, self._sender.id
            if not progress.is_resumed:
                effects.events.emit(events.UserMessageReceived(turn.text, self._id, *who))
            return chain.show_rest(await run_turn(turn, effects))

    async def go_on(
        self,
        approval_id: str,
        verdict: Verdict,
        by: Sender,
        on_text: TextSink | None = None,
        on_event: events.EventSink | None = None,
    ) -> TurnResult:
        """Answer an approval of this conversation, and run the rest of its turn.

        It is listed until the turn has ended, so after a crash it can be answered again.
        """
        waiting = self._runtime.waiting
        history = waiting.find(approval_id, by)[0].history
        async with self._in_order(history), waiting.held(approval_id) as progress:
            _, approval = waiting.find(approval_id, by)  # Another may have answered first.
            chain = Chain(self._sinks(progress, on_event), history, on_text, None, progress)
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
            result = await run_turn(turn, effects)
            if not result.pending:
                waiting.remove(approval_id)
            return chain.show_rest(result)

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

    async def _begin(self, text: str, chain: Chain) -> tuple[Turn, Effects]:
        runtime = self._runtime
        text = runtime.secrets.redact(text.encode(errors="replace").decode())
        registry = runtime.registry.current()
        scope = await runtime.scopes.scope_for(registry, self.agent, self._sender, self._id, None)
        if not (chain_id := chain.progress.get("chain", str)):
            chain.progress.put("chain", chain_id := os.urandom(16).hex())
            chain.progress.put("message", text)
        self._require_same_access(chain.progress)
        turn = Turn(chain_id, (self.agent,), text)
        return turn, Effects(runtime, chain, scope, turn, Meter(), streams=bool(chain.on_text))

    def _require_same_access(self, progress: Progress) -> None:
        """What an earlier attempt read must not reach a sender who has since lost access to it."""
        sender, before = self._sender, progress.get("access", dict[str, Access]) or {}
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

    def _sinks(
        self, progress: Progress, on_event: events.EventSink | None
    ) -> list[events.EventSink]:
        log = partial(self._log, progress)
        return [log, on_event] if on_event else [log]

    def _log(self, progress: Progress, event: events.Event) -> None:
        """After an effect, a log that fails halts the chain, which then tells what it did."""
        try:
            event_log.record(self._runtime.layout.events, event)
        except OSError as error:
            if not progress.has_effects:
                raise
            progress.halt(error)


def conversation_queue(root: Path, agent: str, conversation_id: str) -> Queue:
    """What keeps a conversation in order, however many Projects are open on its folder."""
    return queue((root, agent, conversation_id))
