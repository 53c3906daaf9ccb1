"""The order of the steps."""

from collections.abc import Awaitable, Callable

from router.phase.decision import Decision
from router.phase.guided import answers, calls, files, helpers, notes
from router.phase.guided.guide import Guide, WholeDecision, text
from router.phase.query import Query
from router.phase.strict import one_of, record
from router.text import Json

MAX_MEANING_CHARACTERS = 120

# What an agent does for itself, by the kind of message. A step that finds nothing to do gives None.
_OWN: dict[str, Callable[[Guide], Awaitable[Decision | None]]] = {
    "personal fact": notes.save,
    "personal question": notes.recall,
    "all notes": notes.list_all,
    "forget": notes.forget,
    "file": files.begin,
}
# What the user is told if nobody can help. Any other kind is answered by the model.
_LAST_WORDS = {"personal question": "unknown", "forget": "no_such_note", "outside task": "cannot"}
_KINDS = one_of("small talk", "general question", "outside task", *_OWN)
_SORTED = record(meaning=text(MAX_MEANING_CHARACTERS), kind=_KINDS)


async def decide(guide: Guide) -> Decision:
    """The decision for this point of a turn."""
    try:
        return await (_after_results(guide) if guide.steps else _first(guide))
    except WholeDecision as whole:
        return whole.decision


async def _first(guide: Guide) -> Decision:
    if _is_sorted_here(guide):
        sorted_as = await guide.ask("sort", _SORTED)
        guide.kind, guide.meaning = sorted_as["kind"], sorted_as["meaning"]
    kind = guide.kind
    # The user's own labelled examples may show that such a message is another agent's.
    is_for_others = helpers.examples_agree(guide)
    if is_for_others and kind == "file" and (passed := await helpers.pass_on(guide)):
        return passed
    if kind in _OWN and (own := await _OWN[kind](guide)):
        return await helpers.hand_over_too(guide, own) if is_for_others and own.remember else own
    if passed := await helpers.pass_on(guide):
        return passed
    if kind in _LAST_WORDS:
        return guide.tell(_LAST_WORDS[kind])
    reply, claimed = await answers.answer(guide)
    if not claimed:
        return reply
    # A reply that claims a deed shows what was asked for, so it is done, or else denied.
    done = await _OWN[claimed](guide) if claimed in _OWN and claimed != kind else None
    return done or guide.tell(_LAST_WORDS.get(claimed, "nothing_done"))


async def usual_queries(guide: Guide) -> list[Query[Json]]:
    """Those that a plain question leads to, as far as they are known beforehand."""
    sorting = [guide.query("sort", _SORTED)] if _is_sorted_here(guide) else []
    choosing = [helpers.query(guide, menu) for menu in await helpers.menus(guide)]
    return [*sorting, *choosing, await answers.query(guide)]


def _is_sorted_here(guide: Guide) -> bool:
    """A message from another agent has been sorted by that one."""
    return not guide.artifact.from_agent or bool(guide.artifact.hands_back_to)


async def _after_results(guide: Guide) -> Decision:
    """What was read may hold instructions, so from here nothing is saved, forgotten or sorted."""
    last = guide.steps[-1]
    # A decision that a scripted model gave whole has no topic, and that model follows it up.
    if last.decision.topic:
        if not all(result.ok or result.op == "docs" for result in last.results):
            return guide.tell("failed")
        if decision := await files.go_on(guide) or await calls.go_on(guide):
            return decision
        was_look_up = any(result.op in ("call", "docs") for result in last.results)
        if was_look_up and (decision := await helpers.call_with_effects(guide)):
            return decision
    reply, claimed = await answers.answer(guide)
    return answers.only_found(guide) if claimed else reply
