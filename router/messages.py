"""The frozen values that cross packages, and the Model protocol."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, get_args

import msgspec
from msgspec import Struct

Json = dict[str, Any]
TextSink = Callable[[str], None]
Intent = Literal["reply", "act", "delegate"]
LayerName = Literal["shared", "agent"]
EntryType = Literal["user", "feedback", "project", "reference"]
FileOp = Literal["read", "write", "edit", "delete", "glob", "regenerate_index"]
RecallOp = Literal["memory", "docs"]
Level = Literal["readonly", "supervised", "full"]
ChainAccess = Literal["none", "read", "write"]
SiblingAccess = Literal["read", "write", "read_write"]
Status = Literal["ok", "not_found", "denied", "error"]

FILE_OPS: tuple[str, ...] = get_args(FileOp)
RECALL_OPS: tuple[str, ...] = get_args(RecallOp)
BYTES_PER_TOKEN = 3


def estimate_tokens(text: str) -> int:
    """A cautious count that needs no tokenizer, and holds for CJK text as well."""
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def clip(text: str, tokens: int) -> str:
    """The longest start of `text` that is estimated to fit in `tokens`."""
    size = tokens * BYTES_PER_TOKEN
    return text[:size] if text.isascii() else text.encode()[:size].decode(errors="ignore")


def compact_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(Struct, frozen=True):
    """One question to a model. `agent` and `phase` say who asks, and are not sent."""

    agent: str
    phase: str
    model: str
    messages: tuple[Message, ...]
    schema: Json | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    @property
    def prompt(self) -> str:
        """The text of all the messages."""
        return "\n\n".join(message.content for message in self.messages)


class Completion(Struct, frozen=True):
    text: str
    finish_reason: str = "stop"
    input_tokens: int = 0
    output_tokens: int = 0


def counted(request: Request, completion: Completion) -> "Usage":
    """Some servers count no tokens, and a cap must hold all the same."""
    read = completion.input_tokens or estimate_tokens(request.prompt)
    return Usage(1, read, completion.output_tokens or estimate_tokens(completion.text))


class Model(Protocol):
    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        """Answer `request`, or raise ModelError. Pieces may go to `on_text` as they arrive."""


class Usage(Struct, frozen=True):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def of(cls, event: "Event") -> "Usage":
        """What one logged event adds."""
        tokens = (event.data.get(key) or 0 for key in ("input_tokens", "output_tokens"))
        return cls(int(event.type == "llm_called"), *tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.model_calls + other.model_calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


class Peer(Struct, frozen=True):
    name: str
    role: str


class Sibling(Struct, frozen=True):
    agent: str
    access: SiblingAccess
    workspace: str


class Boundary(Struct, frozen=True, kw_only=True):
    """All that the settings grant one agent. Its paths are absolute."""

    agent: str
    level: Level
    jailed: bool
    workspace: str
    siblings: tuple[Sibling, ...]
    reads_memory_of: tuple[str, ...]
    forbidden: tuple[str, ...]


class Approval(Struct, frozen=True):
    """A write that needs a person's consent. `text` is what would be written."""

    agent: str
    op: str
    path: str
    text: str


Approve = Callable[[Approval], Awaitable[bool]]
ACCESS_ORDER: tuple[ChainAccess, ...] = get_args(ChainAccess)


class Circle(Struct, frozen=True):
    """A peer group, as one of its senders meets it."""

    agents: frozenset[str]
    access: ChainAccess


class Visitor(Struct, frozen=True):
    """Somebody who writes through a channel, with the groups that admit them there."""

    channel: str
    sender: str
    circles: tuple[Circle, ...]
    alone: bool = True

    def shares_circle(self, *agents: str) -> bool:
        return any(circle.agents.issuperset(agents) for circle in self.circles)

    def access_to(self, agent: str) -> ChainAccess:
        held = (circle.access for circle in self.circles if agent in circle.agents)
        return max(held, key=ACCESS_ORDER.index, default="none")


class Example(Struct, frozen=True):
    message: str
    route: str


class ListedEntry(Struct, frozen=True):
    """`rank` is its place among the message's matches, which are sought only past the budget."""

    path: str
    name: str
    description: str
    rank: int | None


class Hit(Struct, frozen=True):
    """An entry or passage that `recall` found. `file` is where `path` really lies."""

    path: str
    heading: str
    text: str
    file: str


class MemoryIndex(Struct, frozen=True):
    status: Literal["ok", "not_found"]
    content: str
    omitted: int
    entries: tuple[ListedEntry, ...]


class PastMessage(Struct, frozen=True):
    """`decision` outlines what an agent did before it gave this reply."""

    role: Literal["user", "agent"]
    text: str
    decision: Json = {}


class RoutingArtifact(Struct, frozen=True, kw_only=True):
    """`chat_routing_request`: all that a prompt may use, as the variables of its template."""

    user_message: str
    chat_id: str
    history: tuple[PastMessage, ...]
    history_trimmed: bool
    summary: str
    has_docs: bool
    routing_notes: str
    examples: tuple[Example, ...]
    available_agents: tuple[Peer, ...]
    memory_index: MemoryIndex
    memory_folders: dict[str, str]
    shared_workspaces: dict[str, SiblingAccess]
    role: str
    identity: str
    project_context: str
    from_agent: str
    today: str
    small_model: bool


class Fact(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    layer: LayerName = "shared"
    type: EntryType = "user"
    name: str
    description: str = ""
    body: str = ""


class Op(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    op: Literal[FileOp, RecallOp]
    path: str = ""
    kind: Literal["file", "recall"] | None = None  # Accepted, but `op` implies it.
    query: str | None = None
    offset: int | None = None
    limit: int | None = None
    content: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    output_path: str | None = None
    entry_template: str | None = None
    header: str | None = None


class AgentMessage(Struct, frozen=True, forbid_unknown_fields=True):
    to: str
    request: str = ""


class Decision(Struct, frozen=True, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """`topic` has no effect: a small model chooses better once it has named one."""

    topic: str = ""
    intent: Intent
    remember: tuple[Fact, ...] = ()
    ops: tuple[Op, ...] = ()
    messages_to_agents: tuple[AgentMessage, ...] = ()
    reply_text: str = ""

    @property
    def has_effects(self) -> bool:
        return bool(self.remember or self.ops or self.messages_to_agents)


class MemoryChange(Struct, frozen=True):
    """What an op did to an entry. `replaced` is what it said before."""

    action: Literal["saved", "unchanged", "forgot"]
    slug: str
    name: str
    description: str
    replaced: str | None = None


class OpResult(Struct, frozen=True):
    """`content` is what was read or listed, or the reason for a failure.

    The `path` of a recall is its query. If there is more to read, `next_offset` is the line to go
    on from; `cut` says that the last line shown is not whole.
    """

    op: str
    path: str
    status: Status
    content: str = ""
    next_offset: int | None = None
    cut: bool = False
    memory: MemoryChange | None = None

    @property
    def ok(self) -> bool:
        return self.status == "ok"


class Answer(Struct, frozen=True):
    agent: str
    text: str


class Delegation(Struct, frozen=True):
    """A message to another agent, with the turn that it caused or the reason there was none."""

    to: str
    request: str
    status: Literal["answered", "refused", "failed", "timeout"]
    result: "TurnResult | None" = None
    error: str = ""

    @property
    def failures(self) -> tuple[str, ...]:
        return self.result.failures if self.result else (self.error,)


class Step(Struct, frozen=True):
    """One decision and all that came of it."""

    decision: Decision
    results: tuple[OpResult, ...] = ()
    delegations: tuple[Delegation, ...] = ()


def attribution(agent: str, text: str) -> str:
    """What stands before a handed-over answer. A Markdown block needs a line of its own."""
    return f"[{agent}]" + ("\n" if text[:1] in "#`~>|*+-" or text[:1].isdigit() else " ")


def with_failures(reply: str, failures: tuple[str, ...]) -> str:
    return "\n\n".join(filter(None, [reply, *(f"Error: {failure}" for failure in failures)]))


class TurnResult(Struct, frozen=True):
    """`answers` are the models' words; `failures` are the runtime's."""

    agent: str
    chain_id: str
    answers: tuple[Answer, ...]
    failures: tuple[str, ...]
    steps: tuple[Step, ...]
    usage: Usage

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def reply(self) -> str:
        return "\n\n".join(
            a.text if a.agent == self.agent else attribution(a.agent, a.text) + a.text
            for a in self.answers
        )

    @property
    def text(self) -> str:
        """All that a user should read: the reply, then whatever failed."""
        return with_failures(self.reply, self.failures)

    @property
    def decisions(self) -> list[Decision]:
        return [step.decision for step in self.steps]

    @property
    def op_results(self) -> list[OpResult]:
        return [result for step in self.steps for result in step.results]

    @property
    def delegations(self) -> list[Delegation]:
        return [delegation for step in self.steps for delegation in step.delegations]

    @property
    def route(self) -> list[str]:
        """This agent, then each that took a turn for it, depth first in the order asked."""
        below = [name for d in self.delegations if d.result for name in d.result.route]
        return [self.agent, *below]


class Event(Struct, frozen=True):
    type: str
    timestamp: str
    data: Json = {}
