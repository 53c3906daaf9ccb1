"""A conversation's earlier messages as a model reads them: as they happened.

A model imitates its history. So its own side holds only decisions that it made and could make
again, and all else is a note from the runtime.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date

from router.journal.history import PastMessage
from router.models.base import Message
from router.phase.schema import conformed
from router.text import Json, compact_json

# How the bundled templates start a note or a section on the user's side.
_LIKE_THE_RUNTIME = re.compile(
    r"(?<![^\n\r\x85\u2028\u2029])[ \t]*(?:"
    r"\(\s*(?:From the runtime|Earlier, on |Today:\)|Summary of the conversation)"
    r"|# (?:Memory Index|Your workspace|Similar messages,|What the user wrote|The request of ))",
    re.IGNORECASE,
)
_NOTHING: Json = {"day": "", "said": "", "results": (), "answers": (), "heard": (), "failures": ()}


def transcript(
    history: Sequence[PastMessage], today: str, schema: Json | None, note: Callable[[Json], str]
) -> Iterator[Message]:
    """`note` words a note. With no `schema`, decisions are shown as they were made."""
    day, reply = today, conformed({"intent": "reply"}, schema) if schema else {"intent": "reply"}
    for message in (*history, PastMessage("user", "", day=today)):
        if message.day and message.day != day:
            with suppress(ValueError):
                named = f"{date.fromisoformat(day := message.day):%A} {day}"
                yield Message("user", note(_NOTHING | {"day": named, "is_today": day == today}))
        if message.role == "user":
            yield from_user(message.text)
        elif not message.steps:
            yield Message("assistant", compact_json({**reply, "reply_text": message.text}))
        for step in message.steps:
            told = {key: value for key, value in step.items() if key != "decision"}
            if decision := step.get("decision"):
                if said := as_said(decision, schema):
                    yield said
                elif decision.get("reply_text") and decision["intent"] != "act":
                    told["said"] = decision["reply_text"]
            if told:
                yield Message("user", note(_NOTHING | told))


def from_user(text: str) -> Message:
    """A user's text, with any line that could pass for the runtime's made a quotation."""
    return Message("user", _LIKE_THE_RUNTIME.sub(r"> \g<0>", text))


def as_said(decision: Json, schema: Json | None) -> Message | None:
    """None if the schema no longer allows it."""
    with suppress(ValueError):
        return Message(
            "assistant", compact_json(conformed(decision, schema) if schema else decision)
        )
    return None
