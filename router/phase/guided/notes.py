"""The steps that save, correct, forget and recall facts."""

from itertools import count, pairwise
from typing import NamedTuple

from router.memory.entry import Entry, name_key
from router.phase.decision import Decision
from router.phase.guided.guide import Guide, some, text
from router.phase.strict import NULL, one_of, record
from router.search.text_index import TextIndex
from router.text import Json, one_line, shortened

MAX_FACTS = 8
MAX_NEAREST = 8
MAX_LISTED = 30
MAX_NOTE_TOKENS = 80
MAX_MESSAGE_TOKENS = 1000
MAX_OTHER_LINES = 3
_FACTS = record(facts=some(record(about=text(60), fact=text(400)), MAX_FACTS))
_THINGS = record(erase=some(text(100), MAX_FACTS, 1), new_value={"anyOf": [text(100), NULL]})


class Note(NamedTuple):
    """A saved fact, as a step is shown it."""

    text: str
    layer: str
    entry: Entry


async def nearest(guide: Guide, query: str, limit: int = MAX_NEAREST) -> list[Note]:
    notes = []
    for layer, entry in await guide.scope.memory.nearest(query, limit):
        file = guide.grants.resolve(guide.scope.memory.path(layer, entry))
        known = entry.description if guide.grants.refusal("read", file) else entry.gist()
        notes.append(Note(guide.excerpt(one_line(known), MAX_NOTE_TOKENS), layer, entry))
    return notes


async def save(guide: Guide) -> Decision | None:
    """Each fact in the message, in place of the entry that it outdates."""
    message = shortened(guide.message, MAX_MESSAGE_TOKENS)
    if not (found := (await guide.ask("facts", _FACTS, message=message))["facts"]):
        return None
    if "write" not in guide.ops:
        return guide.tell("cannot_save")
    facts: list[Json] = []
    for fact, about in {one_line(f["fact"]): one_line(f["about"]) for f in found}.items():
        taken = {name_key(other["name"]) for other in facts}
        if old := await _outdated(guide, fact, about, taken):
            facts.append(_correction(old, fact))
        else:
            facts.append({"name": _free_name(guide, about or fact, taken), "description": fact})
    return guide.tell("saved", remember=facts, facts=[fact["description"] for fact in facts])


async def forget(guide: Guide) -> Decision | None:
    if "delete" not in guide.ops:
        return guide.tell("cannot_save")
    if not await nearest(guide, "", 1):
        return None
    wanted = await guide.ask("forget", _THINGS)
    if wanted["new_value"] and (corrected := await save(guide)):
        return corrected
    gone: list[Note] = []
    for thing in dict.fromkeys(wanted["erase"]):
        notes = [note for note in _own(await nearest(guide, thing)) if note not in gone]
        note = await _closest(guide, "note", notes, "same subject", "other subject", thing=thing)
        gone += [note] if note else []
    if not gone:
        return None
    ops = [{"op": "delete", "path": guide.scope.memory.path(n.layer, n.entry)} for n in gone]
    return guide.tell("forgot", ops, names=[note.entry.name for note in gone])


async def recall(guide: Guide) -> Decision | None:
    """The notes that answer the question, quoted. So no answer can be made up."""
    saved = [note.text for note in await nearest(guide, guide.search_text)]
    if not (texts := list(dict.fromkeys([*saved, *other_lines(guide)]))):
        return None
    schema = record(closest=some(one_of(*texts), 3, 1), answer={"anyOf": [text(100), NULL]})
    found = await guide.ask("recall", schema, notes=texts)
    if not found["answer"]:
        return None
    closest = list(dict.fromkeys(found["closest"]))
    # The model often copies a note too many: one that has no word of its answer.
    telling = TextIndex(enumerate(("", note) for note in closest)).ranked(found["answer"], 3)
    quoted = [closest[number] for number in sorted(telling)] or closest[:1]
    return guide.tell("recalled", notes=quoted, are_saved=set(quoted) <= set(saved))


async def list_all(guide: Guide) -> Decision:
    notes = await nearest(guide, "", MAX_LISTED + 1)
    texts = [note.text for note in notes]
    return guide.tell("listed", notes=texts[:MAX_LISTED], more=len(texts) > MAX_LISTED)


async def _outdated(guide: Guide, fact: str, about: str, taken: set[str]) -> Note | None:
    notes = _own(await nearest(guide, f"{about} {fact} {guide.search_text}"))
    notes = [note for note in notes if name_key(note.entry.name) not in taken]
    if same := next((note for note in notes if note.entry.description == fact), None):
        return same
    # The model names like facts alike, and judges one note better than it picks among many.
    namesakes = [note for note in notes if name_key(note.entry.name).startswith(name_key(about))]
    for group in (namesakes, [note for note in notes if note not in namesakes]):
        if old := await _closest(guide, "outdated", group, "outdated", "still true", fact=fact):
            return old
    return None


async def _closest(
    guide: Guide, step: str, notes: list[Note], yes: str, no: str, **variables: object
) -> Note | None:
    """The note that the model picks, if it then says `yes` of it."""
    if not (by_text := {note.text: note for note in notes}):
        return None
    schema = record(closest=one_of(*by_text), it_is=one_of(no, yes))
    found = await guide.ask(step, schema, notes=list(by_text), **variables)
    return by_text[found["closest"]] if found["it_is"] == yes else None


def _correction(old: Note, fact: str) -> Json:
    entry = old.entry
    placed = {"layer": old.layer, "type": entry.type, "name": entry.name}
    if entry.body in ("", entry.description):
        return placed | {"description": fact}
    # Only a body that differs from the description is put above the entry's old details.
    return placed | {"description": fact.rstrip("."), "body": f"{fact.rstrip('.')}."}


def _own(notes: list[Note]) -> list[Note]:
    """Without those that another agent lends."""
    return [note for note in notes if note.layer in ("shared", "agent")]


def _free_name(guide: Guide, wanted: str, taken: set[str]) -> str:
    """A fact saved under an entry's name would replace that entry."""
    layer = guide.scope.memory.layers["shared"]
    taken = taken | {name_key(entry.name) for entry in layer.entries.all}
    names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
    return next(name for name in names if name_key(name) not in taken)


def other_lines(guide: Guide) -> list[str]:
    """What the user said earlier, or the project's context holds, that matches the question."""
    artifact = guide.artifact
    said: list[str] = []
    for message, answer in pairwise(artifact.history):
        topic = answer.decision.get("topic")
        if topic == "forgot":
            said.clear()
        # What was saved may since have been corrected, and a question tells nothing.
        elif message.role == "user" and topic not in ("saved", "unknown", "recalled"):
            said.append(message.text)
    whole = [artifact.identity, artifact.project_context, artifact.summary]
    lines = [line for part in (*whole, *said) for line in part.splitlines() if line.strip()]
    if not lines:
        return []
    index = TextIndex(enumerate(("", line) for line in lines))
    best = index.ranked(guide.search_text, MAX_OTHER_LINES)
    return [guide.excerpt(one_line(lines[number]), MAX_NOTE_TOKENS) for number in best]
