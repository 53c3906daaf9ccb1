"""The routing artifact: all that a prompt may know, gathered from a turn's scope."""

from datetime import date

from msgspec import Struct

from router.access.scope import Scope
from router.agents.profile import SiblingAccess
from router.journal.history import PastMessage
from router.memory.view import MemoryIndex
from router.routing.examples import Example
from router.storage import documents
from router.storage.threads import in_thread


class Peer(Struct, frozen=True):
    """An agent that a message could be sent to, with the first line of its role."""

    name: str
    role: str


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
    from_agent: str
    today: str
    small_model: bool


async def build_artifact(
    scope: Scope, text: str, past: Past, memory_tokens: int, today: date, small: bool, first: bool
) -> RoutingArtifact:
    """Examples help to route, so only a turn's `first` decision gets them."""
    examples: tuple[Example, ...] = ()
    if first and scope.tuning.examples:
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
        available_agents=tuple(Peer(peer.name, peer.summary) for peer in scope.peers),
        memory_index=await scope.memory.merged(memory_tokens, text, today.isoformat()),
        memory_folders=scope.memory.folders,
        shared_workspaces=scope.shared_workspaces,
        role=scope.profile.role.strip(),
        identity=documents.read_optional(scope.identity_file),
        project_context=documents.read_optional(scope.context_file) if scope.context_file else "",
        from_agent="".join(scope.path[-2:-1]),
        today=today.isoformat(),
        small_model=small,
    )
