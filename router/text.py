"""Measuring, shortening and encoding text."""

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


def compact_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def one_line(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return " ".join(text.split())
