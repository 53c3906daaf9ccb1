"""Shows a reply while the model writes it, once that is known to be safe."""

import jiter
from msgspec import Struct

from router.models.base import TextSink


class ReplyStream(Struct):
    """A filter that takes a decision's JSON in pieces, and passes on a reply that has no effects.

    `must_precede` are the keys that could still follow `reply_text` with something to save, run
    or send. Each must have been seen, empty, before it.
    """

    on_text: TextSink
    must_precede: frozenset[str]
    shown: str = ""
    received: bytes = b""
    given_up: bool = False

    def feed(self, piece: str) -> None:
        if self.given_up:
            return
        self.received += piece.encode()
        if b'"reply_text"' not in self.received:
            return
        try:
            fields = jiter.from_json(self.received, partial_mode="trailing-strings")
        except ValueError:
            self.given_up = True
            return
        text = fields.get("reply_text") if isinstance(fields, dict) else None
        if not isinstance(text, str) or not text.strip():
            return
        before = list(fields)[: list(fields).index("reply_text")]
        self.given_up = (
            fields.get("intent") != "reply"
            or not self.must_precede.issubset(before)
            or any(value and isinstance(value, list | dict) for value in fields.values())
        )
        if not self.given_up and len(text) > len(self.shown):
            self.on_text(text[len(self.shown) :])
            self.shown = text
