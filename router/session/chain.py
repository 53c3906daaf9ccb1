"""What all the turns of one user message share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from router.access.approval import Approve
from router.errors import InputError
from router.journal.events import EventSink
from router.journal.history import PastMessage
from router.journal.progress import Progress
from router.models.base import TextSink
from router.phase.output import Output, output_of
from router.session.attribution import Answer
from router.session.conversation import Conversation
from router.session.result import TurnResult
from router.settings import Access


class Front(NamedTuple):
    """The user's message, and their conversation with the agent that they wrote to."""

    text: str
    conversation: Conversation
    access: Access


class Given(Struct, frozen=True):
    """What an application gives beside a message."""

    context: Mapping[str, Any] = {}
    instructions: str = ""
    output: Output | None = None

    @classmethod
    def checked(cls, context: object, instructions: object, output: object) -> "Given":
        if not isinstance(context, Mapping | None):
            raise InputError(f"`context` is a dict, not {type(context).__name__}")
        if not isinstance(instructions, str):
            raise InputError(f"`instructions` is text, not {type(instructions).__name__}")
        typed = None if output is None else output_of(output)
        return cls(context or {}, instructions.encode(errors="replace").decode().strip(), typed)


class Chain(Struct):
    """Where a message's events and text go, who approves, and how far it has got.

    With `history`, the caller keeps the conversation. `shown` is what `on_text` has been given.
    """

    sinks: Sequence[EventSink] = ()
    history: Sequence[PastMessage] | None = None
    on_text: TextSink | None = None
    approve: Approve | None = None
    progress: Progress = field(default_factory=Progress)
    given: Given = Given()
    labelled: bool = True
    front: Front | None = None
    shown: str = ""
    speaker: tuple[str, ...] = ()

    def show(self, text: str, speaker: tuple[str, ...]) -> None:
        """Show more of the reply. `speaker` is the path of the turn whose words these are."""
        if text and self.on_text:
            if speaker != self.speaker:
                text = (
                    Answer(speaker[-1], text).attributed if speaker[1:] and self.labelled else text
                )
                text, self.speaker = "\n\n" * bool(self.shown) + text, speaker
            self.shown += text
            self.on_text(text)

    def show_rest(self, result: TurnResult) -> TurnResult:
        """Show whatever of the finished reply did not stream."""
        if self.on_text and result.reply.startswith(self.shown) and result.reply != self.shown:
            self.on_text(result.reply.removeprefix(self.shown))
        return result
