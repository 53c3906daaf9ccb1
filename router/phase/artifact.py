"""The routing artifact: all that a prompt may know, gathered from a turn's scope."""

from datetime import date

from msgspec import Struct

from router.access.scope import Scope
from router.agents.profile import SiblingAccess
from router.journal.history import PastMessage
from router.memory.view import MemoryIndex
from router.phase.offer import DescribedTool, Offer
from router.phase.output import Output
from router.routing.examples import Example
from router.settings import Access
from router.storage import documents
from router.storage.threads import in_thread
from router.tools.listing import listing


class Peer(Struct, frozen=True):
    """An agent that a message could be sent to, with the first line of its role."""

    name: str
    role: str
    sees_conversation: bool


class Incoming(Struct, frozen=True):
    """The message to answer. If it was `handed_over`, `original` may have the user's own words.

    `instructions` and `output` are an application's, for this message.
    """

    text: str
    handed_over: bool = False
    original: str = ""
    handed_back: dict[str, str] = {}
    instructions: str = ""
    output: Output | None = None


class Past(Struct, frozen=True):
    """A conversation so far. `trimmed` says that neither part holds some of its messages."""

    summary: str
    messages: tuple[PastMessage, ...]
    trimmed: bool


class RoutingArtifact(Struct, frozen=True, kw_only=True):
    """The variables of a prompt's template, known as `chat_routing_request`."""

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
    workspace_files: tuple[str, ...]
    user: str | None
    access: Access
    instructions: str
    output: str
    from_agent: str
    handed_over: bool
    original_message: str
    hands_back_to: str
    handed_back: dict[str, str]
    today: str
    weekday: str
    small_model: bool
    described_tools: tuple[DescribedTool, ...]
    tool_names: tuple[str, ...]
    tool_count: int
    nearest_tools: tuple[DescribedTool, ...]


async def build_artifact(
    scope: Scope,
    message: Incoming,
    past: Past,
    offer: Offer,
    budget: int,
    today: date,
    small: bool,
    phase: str,
) -> RoutingArtifact:
    """Examples help to route, so only classify gets them. `budget` is for the memory index."""
    text, rights = message.text, scope.rights[phase]
    examples: tuple[Example, ...] = ()
    if phase == "classify" and scope.tuning.examples:
        routes = {scope.agent, *(peer.name for peer in scope.peers)}
        examples = await in_thread(scope.tuning.examples.nearest, text, routes)
    return RoutingArtifact(
        user_message=text,
        chat_id=scope.agent,
        history=past.messages,
        history_trimmed=past.trimmed,
        summary=past.summary,
        has_docs=bool(scope.documents),
        routing_notes=scope.tuning.notes,
        examples=examples,
        available_agents=tuple(Peer(p.name, p.summary, p.sees_conversation) for p in scope.peers),
        memory_index=await scope.memory.merged(budget, text, today.isoformat()),
        memory_folders=scope.memory.folders,
        shared_workspaces=scope.shared_workspaces,
        role=scope.profile.role.strip(),
        identity=documents.read_optional(scope.identity_file),
        project_context=documents.read_optional(scope.context_file) if scope.context_file else "",
        workspace_files=listing(rights.grants) if "read" in rights.ops else (),
        user=scope.sender.user,
        access=scope.access,
        instructions=message.instructions,
        output=message.output.usage if message.output else "",
        from_agent="".join(scope.path[-2:-1]),
        handed_over=message.handed_over,
        original_message="" if message.original == text else message.original,
        hands_back_to=scope.hands_back_to,
        handed_back=message.handed_back,
        today=today.isoformat(),
        weekday=f"{today:%A}",
        small_model=small,
        described_tools=offer.described,
        tool_names=offer.names,
        tool_count=len(offer.tools),
        nearest_tools=offer.nearest(text),
    )
