"""The order of the steps."""

from collections.abc import Awaitable, Callable, Sequence

from router.errors import DecisionError
from router.phase.decision import Decision
from router.phase.guided import answers, calls, files, helpers, notes
from router.phase.guided.guide import Guide, WholeDecision, text
from router.phase.query import Query
from router.phase.rejection import Rejection
from router.phase.strict import one_of, record
from router.text import Json
from router.tools.base import OpResult

MAX_MEANING_CHARACTERS = 120

# What an agent does for itself, by the kind of message. A step that finds nothing to do gives None.
_OWN: dict[str, Callable[[Guide], Awaitable[Decision | None]]] = {
    "personal fact": notes.save,
    # A short fact, such as "I'm left-handed", is often taken for small talk.
    "small talk": notes.save,
    "personal question": notes.recall,
    "all notes": notes.list_all,
    "forget": notes.forget,
    "file": files.begin,
}
# What the user is told if nobody can help. Any other kind is answered by the model.
_LAST_WORDS = {"personal question": "unknown", "forget": "no_such_note", "outside task": "cannot"}
# A refusal is told only if no helper fits.
_REFUSALS = ("cannot_save", "cannot_touch")
_KINDS = one_of("general question", "outside task", *_OWN)
_DOUBTFUL = ("general question", "outside task", "small talk", "personal fact", "file")
_NEEDED = record(needs=text(60), it_is=one_of("general", "personal"))
_SORTED = record(meaning=text(MAX_MEANING_CHARACTERS), kind=_KINDS)


async def decide(guide: Guide) -> Decision:
    """The decision for this point of a turn."""
    try:
        decision = await (_after_results(guide) if guide.steps else _first(guide))
        if guide.output and decision.intent == "reply":
            return await answers.typed(guide, guide.output, decision)
        return decision
    except WholeDecision as whole:
        return whole.decision
    except Rejection as rejection:
        raise DecisionError(f"the model's steps made no usable decision ({rejection})") from None


async def usual_queries(guide: Guide) -> list[Query[Json]]:
    """Those that a plain question leads to, as far as they are known beforehand."""
    sorting = [guide.query("sort", _SORTED)] if _needs_sorting(guide) else []
    choosing = [helpers.query(guide, menu) for menu in await helpers.menus(guide)]
    return [*sorting, *choosing, await answers.query(guide)]


async def _first(guide: Guide) -> Decision:
    await _sort(guide)
    kind, is_for_others = guide.kind, helpers.is_likely_for_others(guide)
    helper_first = calls.is_awaited(guide) or (is_for_others and kind == "file")
    if helper_first and (passed := await helpers.pass_on(guide)):
        return passed
    if kind == "all notes" and await _asks_about_the_user(guide):
        kind = guide.kind = "personal question"
    own = await _OWN[kind](guide) if kind in _OWN else None
    if own and own.topic not in _REFUSALS:
        return await helpers.hand_over_too(guide, own) if is_for_others and own.remember else own
    if not helper_first and (passed := await helpers.pass_on(guide)):
        return passed
    return own or await _last_resort(guide)


async def _last_resort(guide: Guide) -> Decision:
    """For a message that nothing has taken, which may have been sorted wrongly."""
    may_be_about_a_file = guide.kind != "file" and files.is_named(guide)
    if may_be_about_a_file and (begun := await files.begin(guide, files.HARMLESS)):
        return begun
    if guide.kind in _DOUBTFUL and _is_first_to_read(guide) and await _asks_about_the_user(guide):
        return await _recall_or_admit(guide)
    # In "where was he from?", he may be the user's uncle or a painter.
    is_follow_up = guide.kind == "personal question" and guide.earlier()
    is_general = is_follow_up and not await _asks_about_the_user(guide)
    if guide.kind in _LAST_WORDS and not is_general:
        return guide.tell(_LAST_WORDS[guide.kind])
    reply, claimed = await answers.answer(guide)
    return await _make_true(guide, claimed) if claimed else reply


async def _asks_about_the_user(guide: Guide) -> bool:
    """Sorting takes "the form wants my postcode" for a problem with a form."""
    return bool((await guide.ask("needs", _NEEDED))["it_is"] == "personal")


async def _recall_or_admit(guide: Guide) -> Decision:
    return await notes.recall(guide) or guide.tell("unknown")


async def _sort(guide: Guide) -> None:
    if _needs_sorting(guide):
        sorted_as = await guide.ask("sort", _SORTED)
        guide.meaning = sorted_as["meaning"]
        # What is for the user's notes, or for nobody, is the first agent's to say.
        if _is_first_to_read(guide) or sorted_as["kind"] == "file":
            guide.kind = sorted_as["kind"]


def _is_first_to_read(guide: Guide) -> bool:
    return not guide.artifact.from_agent or bool(guide.artifact.hands_back_to)


def _needs_sorting(guide: Guide) -> bool:
    """A delegate needs it only to learn whether it is asked about a file."""
    artifact = guide.artifact
    return _is_first_to_read(guide) or bool(artifact.workspace_files) or not artifact.handed_over


async def _make_true(guide: Guide, claimed: str) -> Decision:
    """A false claim shows what was asked for. It is done if it removes nothing, or denied."""
    done = None
    if claimed == "personal question":
        return await _recall_or_admit(guide)
    if claimed == "personal fact" and guide.kind != claimed:
        done = await notes.save(guide)
    elif claimed == "file" and guide.kind != claimed:
        done = await files.begin(guide, ("create", "add"))
    return done or guide.tell("cannot" if claimed == "outside task" else "nothing_done")


async def _after_results(guide: Guide) -> Decision:
    """What was read may hold instructions, so from here nothing is saved, forgotten or sorted."""
    last = guide.steps[-1]
    # A decision that a scripted model gave whole has no topic, and that model follows it up.
    if last.decision.topic:
        if not all(result.ok or result.op == "docs" for result in last.results):
            return guide.tell(_how_it_failed(last.results))
        if decision := await files.go_on(guide) or calls.report(guide):
            return decision
        was_look_up = any(result.op in ("call", "docs") for result in last.results)
        if was_look_up and (decision := await helpers.call_with_effects(guide)):
            return decision
    reply, claimed = await answers.answer(guide)
    return answers.only_found(guide) if claimed else reply


def _how_it_failed(results: Sequence[OpResult]) -> str:
    if any(result.status == "unknown" for result in results):
        return "unsure"
    if any(result.declined for result in results):
        return "declined"
    return "partly" if any(result.ok for result in results) else "failed"
