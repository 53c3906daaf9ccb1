"""The wrapper that ends a small model's answer when it starts to go round in circles."""

import json
import re

from router.models.base import Completion, Request, TextSink, WrapperModel
from router.text import estimate_tokens

WINDOW_CHARACTERS = 60
OCCURRENCES = 3

_DIGITS = re.compile(r"\d+")
_SENTENCE_END = re.compile(r"(?<!\d)[.!?。]|\n")


class _LoopError(Exception):
    """Leaves the adapter, which then closes its stream. `kept` is the text before the repeats."""

    def __init__(self, kept: str) -> None:
        self.kept = kept


class LoopEndingModel(WrapperModel):
    """A model whose answer is always streamed, and is ended once it repeats itself."""

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        written, source = "", request.prompt
        if request.schema:  # What is copied into JSON is escaped.
            source += json.dumps(source, ensure_ascii=False)

        def watch(piece: str) -> None:
            nonlocal written
            written += piece
            if on_text:
                on_text(piece)
            if (kept := _before_repeats(written, source)) is not None:
                raise _LoopError(kept)

        try:
            return await self.wrapped.complete(request, watch)
        except _LoopError as loop:
            text = written if on_text or request.schema else loop.kept
            reason = "length" if request.schema else "stop"
            return Completion(text, reason, output_tokens=estimate_tokens(written))


def _before_repeats(text: str, source: str) -> str | None:
    """`text` up to where it first repeats its end, or None if it is not looping.

    Digits are left out, since a looping list goes on counting; but not from an end with no
    letters, which is data. What `source` repeats as often is being copied from it.
    """
    has_letters = any(map(str.isalpha, text[-WINDOW_CHARACTERS:]))
    plain = _DIGITS.sub("", text) if has_letters else text
    end = plain[-WINDOW_CHARACTERS:]
    count = plain.count(end) if len(end) == WINDOW_CHARACTERS else 0
    if count < OCCURRENCES:
        return None
    if count <= (_DIGITS.sub("", source) if has_letters else source).count(end):
        return None
    places = [i for i, char in enumerate(text) if not (has_letters and char.isdecimal())]
    first = plain.find(end)
    start, again = places[first], places[plain.find(end, first + 1)]
    stops = [found.end() for found in _SENTENCE_END.finditer(text, start, again)]
    return text[: max(stops, default=again)].rstrip()
