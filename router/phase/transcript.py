"""A conversation's earlier messages as a model reads them: as they happened.

A model imitates its history. So its own side holds only decisions that it made and could make
again, and all else is a note from the runtime.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache

import msgspec

from router.journal.history import PastMessage
from router.models.base import Message
from router.phase.offer import Offer
from router.phase.schema import conformed, decision_schema
from router.text import Json, compact_json

Choices = tuple[tuple[str, ...], tuple[str, ...], Offer] | None
"""The agents, ops and tools in the schema of a decision. With None, it is shown as it was made."""

# How the bundled templates start a note or a section on the user's side.
_LIKE_THE_RUNTIME = re.compile(
    r"(?<![^\n\r\x85\u2028\u2029])[ \t]*(?:"
    r"\(\s*(?:From the runtime|Earlier, on |Today:\)|Summary of the conversation)"
    r"|# (?:Memory Index|Your workspace|Tools that may|Similar messages,"
    r"|What the user wrote|The request of ))",
    re.IGNORECASE,
)
_NOTHING: Json = {"day": "", "said": "", "results": (), "answers": (), "heard": (), "failures": ()}
_NOTHING |= {"waiting": (), "notice": "", "expired": False}


class Transcript:
    """Turns past messages into those of a request. `note` words a note from the runtime."""

    def __init__(self, note: Callable[[Json], str]) -> None:
        self._note = note
        # Each later turn shows them again, and wording a step costs a tenth of a turn.
        self._shown = lru_cache(maxsize=2048)(self._steps)

    def messages(
        self, history: Sequence[PastMessage], today: str, choices: Choices
    ) -> list[Message]:
        day, messages = today, []
        for past in (*history, PastMessage("user", "", day=today)):
            if past.day and past.day != day:
                with suppress(ValueError):
                    named = f"{date.fromisoformat(day := past.day):%A} {day}"
                    note = self._note(_NOTHING | {"day": named, "is_today": day == today})
                    messages.append(Message("user", note))
            if past.role == "user":
                messages.append(from_user(past.text))
                continue
            steps = past.steps or [{"decision": {"intent": "reply", "reply_text": past.text}}]
            messages += self._shown(msgspec.json.encode(steps), choices)
        return messages

    def _steps(self, encoded: bytes, choices: Choices) -> list[Message]:
        return [m for told in msgspec.json.decode(encoded) for m in self._step(told, choices)]

    def _step(self, told: Json, choices: Choices) -> list[Message]:
        said = (decision := told.pop("decision", None)) and as_said(decision, choices)
        if decision and not said and decision["intent"] != "act" and decision.get("reply_text"):
            told["said"] = decision["reply_text"]
        notes = [Message("user", self._note(_NOTHING | told))] if told else []
        return [said, *notes] if said else notes


def from_user(text: str) -> Message:
    """A user's text, with any line that could pass for the runtime's made a quotation."""
    return Message(
        "user", _LIKE_THE_RUNTIME.sub(r"> \g<0>", text) if "(" in text or "#" in text else text
    )


def as_said(decision: Json, choices: Choices) -> Message | None:
    """None if the schema no longer allows it."""
    try:
        whole = (
            conformed(decision, decision_schema(*choices, may_act=True)) if choices else decision
        )
    except ValueError:
        return None
    return Message("assistant", compact_json(whole))
