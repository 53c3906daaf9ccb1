"""The steps that answer in the model's own words, and check that those claim no deed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import jiter
from msgspec import Struct
from msgspec.structs import replace

from router.journal.history import PastMessage
from router.models.base import Message, TextSink
from router.phase.decision import Decision
from router.phase.guided import documents, notes
from router.phase.guided.guide import Guide, text
from router.phase.output import Output
from router.phase.prompts import Outcome, described
from router.phase.query import Query
from router.phase.rejection import Rejection
from router.phase.strict import one_of, record
from router.phase.transcript import from_user
from router.text import Json, compact_json, one_line, shortened

# A reply up to this long is held back until it has been checked. A longer one streams.
HELD_CHARACTERS = 400
MAX_CHECKED_TOKENS = 150
MAX_NOTES = 5
_STOCK_REPLIES = ("saved", "forgot", "unknown", "no_such_note", "cannot", "nothing_done")
_LABEL = re.compile(r"^(?:> )*\[[\w-]+\]\s", re.MULTILINE)
_SOURCE = re.compile(r"^\[.*\]\n", re.MULTILINE)
_ABOUT_THE_USER = "personal question"
# What a reply may claim, and the kind of message that would have asked for it.
_CLAIMS = {
    "answer": "",
    "refusal": "",
    "personal detail": _ABOUT_THE_USER,
    "promise to remember": "personal fact",
    "promise to forget": "forget",
    "file saved": "file",
    "action taken": "outside task",
}


class _LongReply(Struct):
    """A filter that takes an answer's JSON in pieces, and passes on its text once that is long."""

    show: TextSink
    received: str = ""
    shown: str = ""

    def feed(self, piece: str) -> None:
        self.received += piece
        if len(so_far := _reply_so_far(self.received)) > max(HELD_CHARACTERS, len(self.shown)):
            self.show(so_far[len(self.shown) :])
            self.shown = so_far


async def answer(guide: Guide) -> tuple[Decision, str]:
    """The reply; and if it must not be shown, the kind of message that its false claim answers."""
    stream = partial(_LongReply, guide.show) if guide.show else None
    reply = (await guide.send(await query(guide), stream))["reply"]
    claimed = "" if _has_acted(guide) else await _claim(guide, reply)
    is_held = len(reply) <= HELD_CHARACTERS
    if claimed == _ABOUT_THE_USER and (guide.steps or not is_held or await _is_known(guide, reply)):
        claimed = ""
    if claimed and not is_held:
        reply, claimed = f"{reply}\n\n{guide.words('nothing_done')}", ""
    return Decision(intent="reply", reply_text=reply), claimed


async def query(guide: Guide) -> Query[Json]:
    """The phase's own prompt, the conversation, and the message with what is known about it."""
    messages = list(guide.composed.messages)
    messages += _conversation(guide.artifact.history)
    outcomes = [_outcome(step, guide.result_tokens) for step in guide.steps]
    variables = guide.composed.variables | {"notes": await _notes(guide), "outcomes": outcomes}
    messages += guide.composed.prefaces
    messages.append(Message("user", guide.prompts.render("small/known.j2", variables)))
    messages.append(from_user(guide.message))
    schema = record(reply=text())
    return Query(messages, schema, partial(guide.read, schema), read_cut=partial(_cut_short, guide))


async def typed(guide: Guide, output: Output, reply: Decision) -> Decision:
    """The same decision, with its reply in the form that the application asked for."""
    asked = guide.prompts.render("small/output.j2", guide.composed.variables)
    said = Message("assistant", compact_json({"reply": reply.reply_text}))
    messages = [*(await query(guide)).messages, said, Message("user", asked)]
    assert guide.asker
    data = await guide.asker.ask(
        Query(messages, output.schema or {"type": "object"}, output.checked)
    )
    return replace(reply, reply_text=data)


async def _notes(guide: Guide) -> list[str]:
    return [note.text for note in await notes.nearest(guide, guide.search_text, MAX_NOTES)]


async def _is_known(guide: Guide, reply: str) -> bool:
    """Whether what a reply tells the user about themselves comes from somewhere."""
    said = [*guide.earlier(MAX_CHECKED_TOKENS), shortened(guide.message, MAX_CHECKED_TOKENS)]
    known = [*await _notes(guide), *notes.other_lines(guide), *map(one_line, said)]
    schema = record(it_is=one_of("known", "made up"))
    return bool((await guide.ask("support", schema, known=known, reply=reply))["it_is"] == "known")


def _conversation(history: Sequence[PastMessage]) -> list[Message]:
    """A model imitates its history. So that has no stock replies, and no delegates' labels."""
    messages: list[Message] = []
    for past in history:
        if past.role == "user":
            messages.append(from_user(past.text))
        elif past.decision.get("topic") in _STOCK_REPLIES:
            del messages[-1:]
        else:
            said = _LABEL.sub("", past.text)
            messages.append(Message("assistant", compact_json({"reply": said})))
    return messages


def _outcome(step: Outcome, tokens: int) -> Json:
    outcome = described(step, tokens)
    for result in outcome["results"]:
        if result["op"] == "docs":
            result["content"] = documents.best_passages(result["content"])
    return outcome | {"calls": [op for op in step.decision.ops if op.op == "call"]}


def _cut_short(guide: Guide, output: str) -> Json:
    """A reply that was too long, or began to repeat itself, says that it is not whole."""
    if not (reply := _reply_so_far(output)):
        raise Rejection("not_json")
    return {"reply": f"{reply}\n\n{guide.words('cut_short')}"}


def _reply_so_far(output: str) -> str:
    with suppress(ValueError, KeyError, TypeError):
        reply = jiter.from_json(output.encode(), partial_mode="trailing-strings")["reply"]
        return reply if isinstance(reply, str) else ""
    return ""


def only_found(guide: Guide) -> Decision:
    """In place of a reply that claims more than the reading which this turn did."""
    results = [result for step in guide.steps for result in step.results if result.ok]
    texts = [documents.best_passages(r.content) if r.op == "docs" else r.content for r in results]
    if guide.scope.access != "write":
        texts = [_SOURCE.sub("", text) for text in texts]
    return guide.tell("only_found", found=texts) if texts else guide.tell("nothing_done")


def _has_acted(guide: Guide) -> bool:
    """Whether this turn did something that its reply may rightly tell of."""
    results = (result for step in guide.steps for result in step.results)
    consulted = any(step.answers for step in guide.steps)
    return consulted or any(result.ok and not result.read_only for result in results)


async def _claim(guide: Guide, reply: str) -> str:
    schema = record(it_is=one_of(*_CLAIMS))
    found = await guide.ask("claim", schema, reply=shortened(reply, MAX_CHECKED_TOKENS))
    return _CLAIMS[found["it_is"]]
