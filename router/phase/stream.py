"""Shows a reply while the model writes it, once that is known to be safe."""

import jiter

from router.models.base import TextSink


class ReplyStream:
    """A filter that takes a decision's JSON in pieces, and passes on a reply that has no effects.

    `must_precede` are the keys that could still follow `reply_text` with something to save, run
    or send. Each must have been seen, empty, before it.
    """

    def __init__(self, on_text: TextSink, must_precede: frozenset[str]) -> None:
        self.shown = ""
        self._on_text = on_text
        self._must_precede = must_precede
        self._received = b""
        self._given_up = False

    def feed(self, piece: str) -> None:
        if self._given_up:
            return
        self._received += piece.encode()
        if b'"reply_text"' not in self._received:
            return
        try:
            fields = jiter.from_json(self._received, partial_mode="trailing-strings")
        except ValueError:
            self._given_up = True
            return
        text = fields.get("reply_text") if isinstance(fields, dict) else None
        if not isinstance(text, str) or not text.strip():
            return
        before = list(fields)[: list(fields).index("reply_text")]
        self._given_up = (
            fields.get("intent") != "reply"
            or not self._must_precede.issubset(before)
            or any(value and isinstance(value, list | dict) for value in fields.values())
        )
        if not self._given_up and len(text) > len(self.shown):
            self._on_text(text[len(self.shown) :])
            self.shown = text
