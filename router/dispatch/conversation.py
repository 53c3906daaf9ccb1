"""What `Project.session` returns."""

from collections.abc import Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from router.config import ModelSpec
from router.dispatch.chain import Chain, Dispatcher, EventSink, Hop
from router.errors import InputError
from router.messages import (
    Approve,
    Decision,
    PastMessage,
    Request,
    TextSink,
    TurnResult,
    Visitor,
)
from router.session.turn import Session

MAX_MESSAGE_CHARACTERS = 500_000


class Conversation:
    """A user's side of one conversation with one agent."""

    def __init__(
        self, dispatcher: Dispatcher, agent: str, conversation: str, visitor: Visitor | None
    ) -> None:
        self.agent = agent
        self.id = conversation
        self._dispatcher = dispatcher
        self._visitor = visitor

    async def send(
        self,
        text: str,
        *,
        history: Sequence[PastMessage] | None = None,
        on_text: TextSink | None = None,
        on_event: EventSink | None = None,
        approve: Approve | None = None,
    ) -> TurnResult:
        """Run one turn. `on_text` gets the reply in pieces, and `on_event` each event logged.

        `approve` is asked about writes that need consent; without it they are denied. With
        `history`, the stored one is neither read nor added to.

        A failed op or delegate is in the result's `failures`. If this agent fails before it
        has done anything, a RouterError is raised.
        """
        if not text.strip():
            raise InputError("the message is empty")
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"a message holds at most {MAX_MESSAGE_CHARACTERS:,} characters")
        dispatcher = self._dispatcher
        text = dispatcher.resources.secrets.redact(text.encode(errors="replace").decode())
        async with dispatcher.queue(self.agent, self.id) if history is None else nullcontext():
            chain = Chain(
                dispatcher,
                self.id,
                self._visitor,
                history=history,
                on_text=on_text,
                on_event=on_event,
                approve=approve,
            )
            hop = Hop(chain, dispatcher.resources.registry(), self.agent, streams=bool(on_text))
            sender = (
                {"channel": who.channel, "sender": who.sender} if (who := self._visitor) else {}
            )
            hop.emit("user_message_received", text=text, conversation=self.id, **sender)
            result = await hop.session(text).run()
        if result.reply.startswith(chain.shown):
            chain.show(result.reply.removeprefix(chain.shown))
        return result

    async def classify(self, text: str) -> Decision:
        """The first decision that `text` would get. Nothing is carried out or kept in history."""
        return await self._lone_session(text).decide(self._dispatcher.resources.classify)

    @property
    def model(self) -> ModelSpec:
        """The model that answers first."""
        resources = self._dispatcher.resources
        return resources.model(resources.registry().profile(self.agent), resources.classify)

    async def open_model(self) -> None:
        """Do now the download, load or import that the first turn would wait for."""
        await self._dispatcher.gateway.open(self.model)

    async def warm_up(self) -> None:
        """Open the model; the embedded one also reads the part of the prompt that is known."""
        await self.open_model()
        if self.model.embedded:
            request = replace(self.preview("…"), max_tokens=1)
            await self._dispatcher.gateway.complete(self.model, request)

    def preview(self, text: str, phase: str = "classify") -> Request:
        """The request that `text` would cause now. Nothing is sent or logged."""
        session, dispatcher = self._lone_session(text), self._dispatcher
        if phase == "compact":
            return dispatcher.gateway.redacted(session.recollection.summary_request()[0])
        question = session.question(dispatcher.resources.phases[phase])
        return dispatcher.gateway.redacted(question.request())

    def _lone_session(self, text: str) -> Session:
        chain = Chain(self._dispatcher, self.id, self._visitor)
        return Hop(chain, self._dispatcher.resources.registry(), self.agent).session(text)
