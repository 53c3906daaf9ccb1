"""The kinds of event that a turn reports, and the form in which they are logged and observed."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from router.journal import now
from router.memory.entry import MemoryChange
from router.text import Json


class EventData(Struct, frozen=True, omit_defaults=True):
    """What happened. Each subclass is one type of event, named by its tag."""


class UserMessageReceived(EventData, tag="user_message_received", frozen=True):
    text: str
    conversation: str | None = None
    channel: str = ""
    sender: str = ""


class AgentRequestReceived(EventData, tag="agent_request_received", frozen=True):
    from_agent: str
    depth: int
    text: str
    parent_turn_id: str


class ModelCalled(EventData, tag="llm_called", frozen=True):
    phase: str
    model: str


class ModelAnswered(EventData, tag="llm_response_received", frozen=True):
    phase: str
    model: str
    seconds: float
    input_tokens: int
    output_tokens: int
    finish_reason: str
    output: str


class DecisionRejected(EventData, tag="decision_rejected", frozen=True):
    phase: str
    reason: str


class GateDecided(EventData, tag="gate_decided", frozen=True):
    to_agent: str
    confidence: float


class ToolExecuted(EventData, tag="tool_executed", frozen=True):
    phase: str
    op: str
    path: str
    status: str
    error: str = ""
    memory: MemoryChange | None = None
    replaced: bool = False
    arguments: str = ""


class PermissionDenied(ToolExecuted, tag="permission_denied", frozen=True):
    pass


class ApprovalRequested(EventData, tag="approval_requested", frozen=True):
    op: str
    path: str
    id: str


class ApprovalAnswered(EventData, tag="approval_answered", frozen=True):
    op: str
    path: str
    granted: bool
    id: str = ""
    channel: str = ""
    sender: str = ""


class AgentMessageSent(EventData, tag="agent_message_sent", frozen=True):
    kind: str
    from_agent: str
    to_agent: str
    depth: int


class AgentMessageRefused(EventData, tag="agent_message_refused", frozen=True):
    from_agent: str
    to_agent: str
    depth: int
    error: str


class AgentResponseReceived(EventData, tag="agent_response_received", frozen=True):
    from_agent: str
    depth: int


class ChainTimeout(EventData, tag="chain_timeout", frozen=True):
    to_agent: str
    depth: int
    error: str


class HistoryCompacted(EventData, tag="history_compacted", frozen=True):
    covers_through_seq: int
    has_gap: bool = False


class CompactionFailed(EventData, tag="compaction_failed", frozen=True):
    error: str


class TurnCompleted(EventData, tag="turn_completed", frozen=True):
    failures: tuple[str, ...]
    reply: str


class TurnFailed(EventData, tag="turn_failed", frozen=True):
    error: str


class TurnCancelled(TurnFailed, tag="turn_cancelled", frozen=True):
    pass


_ALL: list[type[EventData]] = [*EventData.__subclasses__(), PermissionDenied, TurnCancelled]
_KINDS = {kind.__struct_config__.tag: kind for kind in _ALL}


class Event(Struct, frozen=True):
    """One line of the log. `data` has its type's fields, and `chain_id`, `turn_id` and `agent`."""

    type: str
    timestamp: str
    data: Json = {}

    def typed(self) -> EventData | None:
        """None for another program's event, or one that lacks its type's fields."""
        with suppress(KeyError, msgspec.ValidationError):
            return msgspec.convert(self.data, _KINDS[self.type])
        return None


EventSink = Callable[[Event], None]


class Emitter(Struct, frozen=True):
    """Sends one turn's events to the sinks, each with the ids in `place`."""

    place: dict[str, str]
    sinks: Sequence[EventSink]

    def emit(self, data: EventData) -> None:
        fields = msgspec.to_builtins(data)
        event = Event(fields.pop("type"), now(), fields | self.place)
        for sink in self.sinks:
            sink(event)
