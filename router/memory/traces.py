"""The traces of a fact: where else its text may stand, once it has been said."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from router.text import words

MIN_TELLING_LETTERS = 6
# Records keep ids and choices under these keys, and nobody's words.
_NOT_TEXT = {
    *("type", "timestamp", "ts", "day", "role", "source", "key", "keeper", "expires"),
    *("agent", "to", "to_agent", "from_agent", "chain_id", "turn_id", "parent_turn_id", "id"),
    *("intent", "op", "kind", "family", "layer", "status", "action", "phase", "model", "tool"),
    *("conversation", "channel", "sender", "person", "finish_reason"),
}


class Traces:
    """Finds the lines of some facts, each a name and a text, and their telling words.

    Of "The user's sister Mo is a cardiologist in Leeds", those are Mo, cardiologist and Leeds if
    the entry is named "Sister".
    """

    def __init__(self, facts: Iterable[tuple[str, str]]) -> None:
        lines = [(name, line) for name, text in facts for line in text.splitlines()]
        whole = [line.strip(" .") for _, line in lines if len(words(line)) > 1]
        self.words = list(dict.fromkeys(w for name, line in lines for w in _telling(name, line)))
        self._any = _any_of([*whole, *self.words])
        self._sure = _any_of([*whole, *(w for _, line in lines for w in _names_and_numbers(line))])

    def are_in(self, text: str) -> bool:
        return bool(self._any.search(text))

    def are_surely_in(self, text: str) -> bool:
        """Whether it has a whole line, a name or a number. Another word may be there by chance."""
        return bool(self._sure.search(text))

    def hidden(self, value: Any, *, is_all_text: bool = False) -> Any:
        """A text or plain data, with a star in place of each character of a trace."""
        if isinstance(value, str):
            return self._any.sub(lambda found: "*" * len(found[0]), value)
        if isinstance(value, list | tuple):
            return [self.hidden(item, is_all_text=is_all_text) for item in value]
        if not isinstance(value, dict):
            return value
        texts = (key for key in value if is_all_text or key not in _NOT_TEXT)
        return value | {
            key: self.hidden(value[key], is_all_text=is_all_text or key == "arguments")
            for key in texts
        }


def _telling(name: str, line: str) -> list[str]:
    """Its names, numbers, long words and last word. The fact's subject counts only if it is all."""
    said, subject = words(line), set(words(name.casefold()))
    rare = [word for word in said if len(word) >= MIN_TELLING_LETTERS]
    rare += [word for word in said[-1:] if len(word) > 2]
    return [*_names_and_numbers(line), *(w for w in rare if w.casefold() not in subject)] or rare


def _names_and_numbers(line: str) -> Iterator[str]:
    for place, word in enumerate(words(line)):
        if len(word) > 1 and (any(map(str.isdigit, word)) or (place and word[0].isupper())):
            yield word


def _any_of(texts: list[str]) -> re.Pattern[str]:
    """A model's output is logged as it was written, perhaps with JSON's escapes."""
    forms = {form for text in texts for form in (text, json.dumps(text)[1:-1])}
    patterns = map(_pattern, sorted(forms, key=len, reverse=True))
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def _pattern(text: str) -> str:
    """A short word counts only by itself, or after an escaped line break."""
    if len(text) >= MIN_TELLING_LETTERS or not text.isascii():
        return re.escape(text)
    return rf"(?:(?<![^\W_])|(?<=\\n)){re.escape(text)}(?![^\W_])"
