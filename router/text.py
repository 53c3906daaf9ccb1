"""Measuring, shortening and encoding text."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import msgspec

Json = dict[str, Any]

BYTES_PER_TOKEN = 3


def estimate_tokens(text: str) -> int:
    """A cautious count that needs no tokenizer, and holds for CJK text as well."""
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def clip(text: str, tokens: int) -> str:
    """The longest start of `text` that is estimated to fit in `tokens`."""
    size = tokens * BYTES_PER_TOKEN
    return text[:size] if text.isascii() else text[:size].encode()[:size].decode(errors="ignore")


def shortened(text: str, tokens: int) -> str:
    """`text` if it fits in `tokens`; or else its start and its end, which often holds the point."""
    if clip(text, tokens) == text:
        return text
    start, end = clip(text, tokens // 2), clip(text[::-1], tokens // 2)[::-1]
    return f"{start}[… {len(text) - len(start) - len(end):,} characters are left out …]{end}"


def compact_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def one_line(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return " ".join(text.split())


def words(text: str) -> list[str]:
    """The runs of letters, digits and marks. Unlike `\\w`, this keeps a Hindi word whole."""
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()


def quote(value: object) -> str:
    """Text as a JSON string on one line, so that nothing in it can pass for what is around it."""
    return _on_one_line(compact_json(value))


def as_data(text: str) -> str:
    """Like `quote`, but a JSON object or list stays one, which saves a second layer of escapes."""
    if text.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            return _on_one_line(msgspec.json.format(text, indent=-1))
    return quote(text)


def _on_one_line(json: str) -> str:
    return re.sub("[\x85\u2028\u2029]", lambda end: f"\\u{ord(end[0]):04x}", json)


def printable_name(name: str) -> str:
    """A file's name, with any line break or other control character as an escape."""
    return (
        name
        if name.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
    )
