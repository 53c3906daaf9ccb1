"""The Session: where a message enters the runtime."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from router.access.approval import Approve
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

        `approve` is asked about writes that need consent; without it they are denied. With
        `history`, the stored one is neither read nor added to. With a `progress` newly opened
        on the file of an earlier attempt at this message, it goes on from there.

        A failed op or delegate is in the result's `failures`. If this agent fails before it
        has done anything, a RouterError is raised.
        """
        if not text.strip():
            raise InputError("the message is empty")
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"a message holds at most {MAX_MESSAGE_CHARACTERS:,} characters")
        progress = progress or Progress()
        sinks: list[events.EventSink] = [partial(self._log, progress)]
        sinks += [on_event] if on_event else []
        chain = Chain(sinks, history, on_text, approve, progress)
        in_order = conversation_queue(self._runtime.layout.root, self.agent, self._id)
        async with in_order if history is None else nullcontext():
            turn, effects = await self._begin(text, chain)
            who = self._sender.channel, self._sender.id
            if not progress.is_resumed:
                effects.events.emit(events.UserMessageReceived(turn.text, self._id, *who))
            result = await run_turn(turn, effects)
        if on_text and result.reply.startswith(chain.shown) and result.reply != chain.shown:
            on_text(result.reply.removeprefix(chain.shown))
        return result

    async def note_if_interrupted(self, progress: Progress) -> None:
        """Add to the history what a turn had done when its process died, unless it is there."""
        if progress.has_effects and (text := progress.get("message", str)):
            await store_interrupted(*await self._begin(text, Chain(progress=progress)))

    async def classify(self, text: str) -> Decision:
        """The first decision that `text` would get. Nothing is carried out or kept in history."""
        turn, effects = await self._begin(text, Chain([partial(self._log, Progress())]))
        return (await effects.decide(turn, self._runtime.phases.classify)).decision

    async def preview(self, text: str, phase_name: str = "classify") -> Request:
        """The request that `text` would cause now. Nothing is sent or logged."""
        turn, effects = await self._begin(text, Chain())
        runtime = self._runtime
        if (phase := runtime.phases.by_name[phase_name]) is runtime.phases.compact:
            spec = effects.spec(phase)
            request, _ = effects.conversation.summary_request(runtime.prompts, phase, spec)
        else:
            request = await effects.question(turn, phase).request()
        return redacted(request, runtime.secrets)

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
            model = await self._runtime.pool.get(self.model)
            await model.complete(replace(await self.preview("…"), max_tokens=1))

    async def _begin(self, text: str, chain: Chain) -> tuple[Turn, Effects]:
        runtime = self._runtime
        text = runtime.secrets.redact(text.encode(errors="replace").decode())
        registry = runtime.registry.current()
        scope = await runtime.scopes.scope_for(registry, self.agent, self._sender, self._id, None)
        turn = Turn(chain.progress.get("chain", str) or os.urandom(16).hex(), (self.agent,), text)
        if chain.progress.file:
            if not chain.progress.get("chain", str):
                chain.progress.put("chain", turn.chain_id)
                chain.progress.put("message", text)
            self._require_same_access(chain.progress)
        return turn, Effects(runtime, chain, scope, turn, Meter(), streams=bool(chain.on_text))

    def _require_same_access(self, progress: Progress) -> None:
        """What an earlier attempt read must not reach a sender who has since lost access to it."""
        sender, before = self._sender, progress.get("access", dict[str, Access]) or {}
        for agent, access in before.items():
            if ACCESS_ORDER.index(sender.access_to(agent)) < ACCESS_ORDER.index(access):
                raise InputError("your access has changed since this message was first sent")
        agents = {agent for group in sender.groups for agent in group.agents}
        progress.put("access", {agent: sender.access_to(agent) for agent in agents})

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
