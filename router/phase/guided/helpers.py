"""The step that picks who or what can help: another agent, a tool or the documents."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from router.phase.decision import Decision
from router.phase.guided import calls, documents
from router.phase.guided.guide import Guide
from router.phase.query import Query
from router.phase.strict import one_of, record
from router.text import Json, one_line, printable_name, shortened

MAX_DESCRIPTION_TOKENS = 60
MAX_TOOLS = 8
DECISIVE_EXAMPLES = 4
_NOBODY, _PRIVATE, _ITSELF = "none", "private", "itself"


class Helper(NamedTuple):
    """One line of the menu. `label` is its name, unless another line has that."""

    kind: str
    name: str
    description: str
    label: str = ""


async def pass_on(guide: Guide) -> Decision | None:
    """A hand-over, a call or a search, if one fits."""
    for menu in await menus(guide):
        if decision := await _choose(guide, menu):
            return decision
    return None


async def hand_over_too(guide: Guide, saving: Decision) -> Decision:
    """The save, and a hand-over beside it if an agent fits."""
    if not (passed := await _choose(guide, _labelled(guide, _agents(guide)))):
        return saving
    return replace(passed, remember=saving.remember, reply_text=saving.reply_text)


async def call_with_effects(guide: Guide) -> Decision | None:
    """After a look-up, the deed that the user asked for, if they did.

    The model is shown no result, so none can talk it into a call.
    """
    lines = [line for line in _tools(guide) if not guide.tools[line.name].read_only]
    if not (menu := {helper.label: helper for helper in _labelled(guide, lines)}):
        return None
    schema = record(action=one_of(*menu, _NOBODY))
    label = (await guide.ask("deed", schema, menu=list(menu.values())))["action"]
    return await calls.begin(guide, guide.tools[menu[label].name]) if label in menu else None


async def menus(guide: Guide) -> list[list[Helper]]:
    """Documents touch on every subject, so they are offered only after any agents.

    An agent that keeps the conversation is asked last whether to hand it back, against its role.
    """
    agents, tools = _agents(guide), _tools(guide)
    back = [line for line in agents if line.kind == "back"]
    agents = [line for line in agents if line not in back]
    sentence = await documents.best_sentence(guide)
    handbook = [Helper("documents", "documents", sentence)] if sentence else []
    is_front = any(line.kind == "agent" for line in agents)
    rounds = [agents + tools, handbook] if is_front else [agents + tools + handbook]
    if back:
        rounds.append([Helper(_ITSELF, guide.scope.agent, guide.scope.profile.summary), *back])
    return [_labelled(guide, lines) for lines in rounds if lines]


def query(guide: Guide, menu: list[Helper]) -> Query[Json]:
    labels = {helper.name: helper.label for helper in menu if helper.kind == "agent"}
    examples = guide.artifact.examples if labels else ()
    similar = [(near.message, labels.get(near.route, _NOBODY)) for near in examples]
    far = _far_agents(guide)
    likely = (helper.label for helper in menu if helper.kind != "agent" or helper.name not in far)
    schema = record(helper=one_of(*likely, _NOBODY))
    return guide.query("helper", schema, menu=menu, similar=similar)


def is_likely_for_others(guide: Guide) -> bool:
    """Whether the user's labelled examples say so, or the message before was handed over."""
    return _examples_agree(guide) or guide.last_decision.get("intent") == "delegate"


def _far_agents(guide: Guide) -> set[str]:
    """Those that have labelled examples, but none near the message, or only one against four."""
    votes = Counter(near.route for near in guide.artifact.examples)
    if not (votes and guide.scope.tuning.examples):
        return set()
    least = 2 if max(votes.values()) >= DECISIVE_EXAMPLES else 1
    return {route for route in guide.scope.tuning.examples.routes if votes[route] < least}


def _examples_agree(guide: Guide) -> bool:
    """Whether most of the nearest labelled examples belong to other agents."""
    routes = [near.route for near in guide.artifact.examples]
    return 2 * routes.count(guide.artifact.chat_id) < len(routes)


async def _choose(guide: Guide, menu: list[Helper]) -> Decision | None:
    label = (await guide.send(query(guide, menu)))["helper"] if menu else _NOBODY
    helper = next((helper for helper in menu if helper.label == label), None)
    if not helper or helper.kind in (_PRIVATE, _ITSELF):
        return None
    if helper.kind == "tool":
        return await calls.begin(guide, guide.tools[helper.name])
    if helper.kind == "documents":
        return documents.search(guide)
    return guide.decision(helper.name, "delegate", messages_to_agents=[{"to": helper.name}])


def _agents(guide: Guide) -> list[Helper]:
    artifact = guide.artifact
    return [
        Helper("back" if peer.name == artifact.hands_back_to else "agent", peer.name, peer.role)
        for peer in artifact.available_agents
        if peer.name not in artifact.handed_back
    ]


def _tools(guide: Guide) -> list[Helper]:
    tools = list(guide.tools.values()) if guide.may_act else []
    if len(tools) > MAX_TOOLS:
        tools = guide.tools.search(guide.search_text, MAX_TOOLS)
    return [Helper("tool", tool.name, tool.description) for tool in tools]


def _labelled(guide: Guide, lines: list[Helper]) -> list[Helper]:
    names = [_NOBODY, _PRIVATE, *(line.name for line in lines)]
    menu = []
    for kind, name, description, _ in lines:
        label = printable_name(name if names.count(name) == 1 else f"{name} ({kind})")
        short = shortened(one_line(description), MAX_DESCRIPTION_TOKENS)
        menu.append(Helper(kind, name, short, label))
    # Without this line, a question about the user's life goes to whoever is listed first.
    if menu and guide.kind == "personal question" and not _examples_agree(guide):
        menu.append(Helper(_PRIVATE, _PRIVATE, "", _PRIVATE))
    return menu
